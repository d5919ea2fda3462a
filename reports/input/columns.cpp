#include "reports/input/columns.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/sorted.hpp"
#include "base/text.hpp"
#include "matrix/topology/name_patterns.hpp"
#include "reports/input/re2_text.hpp"
#include "reports/input/spellings.hpp"

namespace pairqual {
namespace {

constexpr std::string_view one_device_headings =
    "device,hca,nic,rdma device,ib device,ib dev,dev,device name,nic name,hca name,card,adapter,"
    "设备,网卡";
constexpr std::string_view device_list_headings = "devices,cards,pair,nics,hcas";

// Each of `ends` before or after each of `words`: "src host", "host src".
ColumnNames combined(const ColumnNames& ends, const ColumnNames& words) {
  ColumnNames all;
  for (const std::string& end : ends) {
    for (const std::string& word : words) {
      all.push_back(end + word);
      all.push_back(word + end);
    }
  }
  return all;
}

// Headings that tell the two ends apart.
struct EndWords {
  PerEnd<std::string_view> words;
  bool have_roles = true;
  bool first_may_be_plain = false;  // as in host,nic,peer host,peer nic
  bool name_hosts = false;          // by themselves, unless a cell looks like a device
};

constexpr std::array<EndWords, 4> end_words{{
    {{"initiator,from,src,source,sender,源", "target,to,dst,destination,dest,receiver,目标"}},
    {{"client", "server"}, true, false, true},
    {{"local", "remote,peer"}, true, true, true},
    {{"a,1", "b,2"}, false},
}};

// A cell that narrows nothing, whatever its column.
bool is_no_limit(std::string_view cell) {
  static const RE2 no_limit{R"((?i)\*|any|all|https?://\S+)"};
  return means_nothing(cell) || RE2::FullMatch(for_re2(cell), no_limit);
}

// A number, a full name, or what a driver or udev calls a device.
bool looks_like_device(std::string_view cell) {
  static const RE2 name{R"((?i).*/.*|(?:mlx\d_|mthca|bnxt_re|hfi1_|qib|irdma|i40iw|rxe|siw|efa_)"
                        R"(|erdma_|hns_|ionic_|mana_|qedr|cxgb4_|sim)(?:bond_?)?[\d*?\[].*)"
                        R"(|(?:roce|ib|iw|op|rdma)(?:P\d+)?p\d+s\d.*)"};
  return read_decimal(cell) || RE2::FullMatch(for_re2(cell), name);
}

// "addedBy", "Added-by?" and "added_by" are "added by".
std::string words_of(std::string heading) {
  static const RE2 camel_case{"([a-z])([A-Z])"};
  static const RE2 marks{"[[:punct:][:space:]]+"};
  RE2::GlobalReplace(&heading, camel_case, R"(\1 \2)");
  RE2::GlobalReplace(&heading, marks, " ");
  return lower_case(trim(heading));
}

// Every word counts: "issue date" is a remark, and "issue host" is not.
bool is_remark(const std::string& words) {
  constexpr std::string_view word =
      "(?:note|comment|remark|description|summary|title|detail|reason|why|cause|root|workaround"
      "|ticket|issue|bug|jira|rma|url|ref|reference|doc|owner|author|by|who|assignee|assigned"
      "|reporter|approver|approval|contact|e ?mail|team|responsible|priority|severity|created|added"
      "|opened|reported|filed|updated|modified|changed|reviewed|released|id|no|nr|number|row|index"
      "|date|备注|说明|负责人)s?";
  static const RE2 remark{fmt::format(
      R"((?:note|comment|remark)s?\b.*|unnamed 0|release (?:date|notes?)|approved (?:on|at|by))"
      R"(|(?:(?:known|first|last|internal|vendor) )?{0}(?: (?:{0}|on|at|to|key|name|link|text|\d))*)",
      word)};
  return RE2::FullMatch(words, remark);
}

bool is_status(const std::string& words) {
  static const RE2 status{"(?:(.*) )?(?:status|state)"};
  std::string owner;
  return RE2::FullMatch(words, status, &owner) &&
         (owner.empty() || (is_remark(owner) && !owner.starts_with("note")));
}

bool is_yes_or_no(const std::string& words) {
  static const RE2 question{"(?:is )?(?:approved|approval|active|enabled)(?: y n| yes no)?"};
  return RE2::FullMatch(words, question);
}

bool is_live_status(std::string_view cell) {
  static const RE2 live{R"((?i)open|reopened|new|active|known|confirmed|tracked|triaged|assigned)"
                        R"(|accepted|ongoing|in.progress|investigating|waiting.*|approved|current)"
                        R"(|supported|qualified|ok|yes|y|true|1)"};
  return RE2::FullMatch(for_re2(cell), live);
}

std::optional<bool> read_directed(std::string_view cell) {
  const std::string word = lower_case(cell);
  if (word.empty()) return std::nullopt;
  if (word == "true" || word == "yes" || word == "1") return true;
  if (word == "false" || word == "no" || word == "0") return false;
  throw InputError(fmt::format("'directed' is '{}', not true or false", excerpt(cell)));
}

}  // namespace

ColumnNames headings(Heading heading) {
  const auto list = [](std::string_view first, std::string_view rest = {}) {
    return split(fmt::format("{}{}{}", first, rest.empty() ? "" : ",", rest), ',');
  };
  switch (heading) {
    case Heading::host:
      return list(
          "host,hostname,node,hosts,nodes,node name,hostnames,host list,node list,fqdn,"
          "server,主机,主机名,节点");
    case Heading::device: return list(one_device_headings, device_list_headings);
    case Heading::devices: return list(device_list_headings, one_device_headings);
    case Heading::case_name:
      return list("case,test,test case,test name,case name,cases,tests,用例");
    case Heading::outcome: return list("outcome,result,status,verdict,结果");
    case Heading::date: return list("date,日期");
    case Heading::time: return list("time,timestamp,date time,start time,started,时间");
    case Heading::run: return list("run,run id,job,job id");
    case Heading::boot: return list("boot,boot id");
    case Heading::reason: return list("reason,message");
    case Heading::rail: return list("rail,rail id,plane");
    case Heading::leaf_switch: return list("switch,leaf,leaf switch,switch name,tor,交换机");
    case Heading::expires:
      return list(
          "expires,expiry,until,expiry date,expiration,expiration date,expires on,"
          "valid until");
    case Heading::note: return list("note,notes,reason,ticket,comment,message,备注");
    case Heading::component: return list("component,name");
    case Heading::version: return list("version,approved,expected,approved version,版本");
    case Heading::board: break;
  }
  return list("board,board id,psid");
}

CsvColumn host_column(CsvTable& table) {
  const CsvColumn found = table.find(headings(Heading::host));
  if (!found) return found;
  const bool counts =
      lower_case(table.header()[found]).ends_with('s') && !table.any_row([&](const CsvRow& row) {
        return !row[found].empty() && !read_decimal(row[found]);
      });
  return counts ? std::nullopt : table.take(found);
}

DeviceColumns::DeviceColumns(CsvTable& table) : devices_{table.find(headings(Heading::devices))} {
  const bool ends_are_certain = find_ends(table);
  const CsvColumn host = table.find(headings(Heading::host));
  if (host != ends_.target.whole && host != ends_.target.host && host != ends_.initiator.host)
    host_ = host_column(table);
  if (!ends_are_certain && host_ && ends_have_only_hosts() && host_overrules_ends(table))
    ends_ = {};
  for (const End end : both_ends) {
    if (!ends_[end].host || !ends_[end].device) table.take(ends_[end].whole);
    table.take(ends_[end].host);
    table.take(ends_[end].device);
  }
  directed_ = table.column({"directed"});
  if (host_) first_host_ = table.first_line([&](const CsvRow& row) { return !row[host_].empty(); });
  if (!devices_) return;
  if (ends_.initiator.any()) {
    first_shared_ = table.first_line(
        [&](const CsvRow& row) { return shares_devices(row) && !row[devices_].empty(); });
  }
  if (table.any_row([&](const CsvRow& row) { return !has_ends(row) || shares_devices(row); }))
    table.take(devices_);
}

bool DeviceColumns::find_ends(const CsvTable& table) {
  for (const EndWords& pair : end_words) {
    const bool is_first = &pair == end_words.data();
    PerEnd<EndColumns> found;
    for (const End end : both_ends) {
      const ColumnNames words = split(pair.words[end], ',');
      EndColumns& own = found[end];
      own.host = table.find(combined(words, headings(Heading::host)));
      own.device = table.find(combined(words, headings(Heading::device)));
      if (pair.have_roles) own.whole = table.find(words);
      if (!is_first && devices_ && !own.host) std::swap(own.whole, own.host);
    }
    if (pair.first_may_be_plain && !found.initiator.any() && found.target.host) {
      found.initiator.host = table.find(headings(Heading::host));
      if (found.target.device) found.initiator.device = devices_;
    }
    // A lone `source` or `target` is about something else, such as a build.
    if (!found.initiator.any() || !found.target.any()) continue;
    ends_ = found;
    ends_have_roles_ = pair.have_roles;
    ends_name_hosts_ = pair.name_hosts;
    return is_first;
  }
  return false;
}

// Beside the host of two devices, `node1` and `client` may be a NUMA node and a program.
bool DeviceColumns::host_overrules_ends(const CsvTable& table) const {
  return table.any_row([&](const CsvRow& row) { return !may_be_on_other_hosts(row); }) &&
         !table.any_row(
             [&](const CsvRow& row) { return read_device_list(row[devices_]).size() == 1; });
}

bool DeviceColumns::may_be_on_other_hosts(const CsvRow& row) const {
  return means_nothing(row[host_]) || std::ranges::any_of(both_ends, [&](End end) {
           const CsvColumn column = ends_[end].host ? ends_[end].host : ends_[end].whole;
           return host_matches(std::string{row[host_]}, std::string{row[column]});
         });
}

// Whether `src` and `dst` are hosts, and `nic` is the device on each.
bool DeviceColumns::shares_devices(const CsvRow& row) const {
  if (!has_ends(row)) return false;
  if (ends_have_only_hosts()) return true;
  const std::string_view shared = row[devices_];
  return !means_nothing(shared) && shared.find_first_of(" ,;/<>-") == std::string_view::npos &&
         std::ranges::all_of(both_ends, [&](End end) {
           return !ends_[end].device && may_be_host(row, end) && row[ends_[end].whole] != shared;
         });
}

bool DeviceColumns::may_be_host(const CsvRow& row, End end) const {
  const EndColumns& columns = ends_[end];
  return columns.whole && !columns.host && !looks_like_device(row[columns.whole]) &&
         may_be_on_other_hosts(row);
}

bool DeviceColumns::has_ends(const CsvRow& row) const {
  return std::ranges::any_of(both_ends, [&](End end) {
    return !row[ends_[end].whole].empty() || !row[ends_[end].host].empty() ||
           !row[ends_[end].device].empty();
  });
}

bool DeviceColumns::says_directed(const CsvRow& row) const {
  return read_directed(row[directed_]).value_or(false);
}

// `device` is what a column for both ends says, or else the stand-in.
std::string DeviceColumns::read_end(const CsvRow& row, End end, std::string device) const {
  const EndColumns& columns = ends_[end];
  const std::string_view role = name_of(end);
  const std::string_view whole = row[columns.whole];
  const bool whole_is_host =
      may_be_host(row, end) &&
      (ends_name_hosts_ || !row[columns.device].empty() || shares_devices(row));
  const std::string_view host = whole_is_host ? whole : row[columns.host];
  if (columns.whole && !whole_is_host && (!columns.host || !columns.device)) {
    device = read_device(role, whole);
  } else if (columns.device) {
    device = read_device(role, row[columns.device]);
  } else if (host.find('/') != std::string_view::npos) {
    return read_device(role, host);
  }
  if (device.find('/') != std::string::npos) return device;
  if (!means_nothing(host)) return fmt::format("{}/{}", host, device);
  // Merged cells are saved as empty ones.
  if ((columns.host || whole_is_host) && means_nothing(row[host_]))
    throw InputError(fmt::format("no {} host", role));
  return device;
}

Circumstances DeviceColumns::read(const CsvRow& row, const PerEnd<std::string>& unnamed) const {
  Circumstances where;
  if (!means_nothing(row[host_])) where.host = row[host_];
  if (!has_ends(row) || shares_devices(row)) where.devices = read_device_list(row[devices_]);
  if (!has_ends(row)) return where;
  if (where.devices.size() > 2) throw InputError("more than two devices");
  const PerEnd<std::string> shared =
      where.devices.empty() ? unnamed
                            : PerEnd<std::string>{where.devices.front(), where.devices.back()};
  where.devices = {read_end(row, End::initiator, shared.initiator),
                   read_end(row, End::target, shared.target)};
  where.directed = read_directed(row[directed_]).value_or(ends_have_roles_);
  return where;
}

CsvColumn DeviceColumns::lost_limit(const CsvRow& row, const Circumstances& where) const {
  const auto has_no_host = [](const std::string& device) {
    return DeviceName::parse(device).host.empty();
  };
  if (row[host_].empty() && row.line > first_host_ &&
      std::ranges::any_of(where.devices, has_no_host))
    return host_;
  if (!has_ends(row)) return std::nullopt;
  for (const End end : both_ends) {
    const std::string hosts{row[ends_[end].host]};
    const std::string kept = DeviceName::parse(where.devices[end == End::target ? 1 : 0]).host;
    if (!is_no_limit(hosts) && hosts.find('/') == std::string::npos && !host_matches(hosts, kept))
      return ends_[end].host;
  }
  if (devices_ == ends_.initiator.device) return std::nullopt;
  const std::string_view shared = row[devices_];
  if (shared.empty()) return row.line > first_shared_ ? devices_ : std::nullopt;
  const bool is_read = shares_devices(row) && !means_nothing(shared);
  return is_read || shared == "-" || shared == "*" ? std::nullopt : devices_;
}

bool DeviceColumns::host_is_unknown(const CsvRow& row) const {
  return means_nothing(row[host_]) && !row[host_].empty() && row[host_] != "-";
}

void refuse_table_without_devices(const CsvTable& table) {
  throw LineError(table.header().line,
                  "no columns 'initiator' and 'target', and no column 'devices'");
}

std::optional<DateOrder> date_order_of(const CsvTable& table,
                                       const std::function<std::string(const CsvRow&)>& date_of) {
  std::optional<DateOrder> order;
  table.for_each_row([&](const CsvRow& row) {
    if (!order) order = date_order_shown_by(date_of(row));
  });
  return order;
}

UnreadLimits::UnreadLimits(const CsvTable& table) {
  for (const std::size_t position : table.unread_columns()) {
    const std::string& heading = table.header().cells[position];
    const std::string words = words_of(heading);
    Unread column{position, table.name_of(position), is_status(words) || is_yes_or_no(words)};
    const auto has_text = [&](const CsvRow& row) { return !row[position].empty(); };
    column.may_be_blank = !is_yes_or_no(words) && !(column.is_status && table.any_row(has_text));
    const auto is_no_number = [](const CsvRow& row) { return !to_number(row[0]); };
    const bool numbers_rows =
        words.empty() && (!heading.empty() || (position == 0 && !table.any_row(is_no_number)));
    if (column.is_status || !(numbers_rows || is_remark(words))) columns_.push_back(column);
  }
}

std::string UnreadLimits::of(const CsvRow& row) const {
  for (const Unread& column : columns_) {
    const std::string_view cell = row[column.position];
    const bool in_force = column.is_status
                              ? is_live_status(cell) || (cell.empty() && column.may_be_blank)
                              : is_no_limit(cell);
    if (!in_force) return column.heading;
  }
  return {};
}

std::string lines_phrase(std::vector<std::size_t> lines) {
  sort_unique(lines);
  const auto numbers = texts_of(lines, [](std::size_t line) { return std::to_string(line); });
  return fmt::format("line{} {}", lines.size() == 1 ? "" : "s", list_in_words(numbers, 8));
}

}  // namespace pairqual
