#include "reports/input/columns.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>

#include "base/sorted.hpp"
#include "base/text.hpp"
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
};

constexpr std::array<EndWords, 4> end_words{{
    {{"initiator,from,src,source,sender,源", "target,to,dst,destination,dest,receiver,目标"}},
    {{"client", "server"}},
    {{"local", "remote,peer"}, true, true},
    {{"a,1", "b,2"}, false},
}};

// A cell that narrows nothing, whatever its column.
bool is_no_limit(std::string_view cell) {
  static const RE2 no_limit{R"((?i)\*|any|all|https?://\S+)"};
  return means_nothing(cell) || RE2::FullMatch(cell, no_limit);
}

bool is_remark_heading(const std::string& heading) {
  static const RE2 whole{R"((?i)\W*(?:id|no|nr|number|row|index|date|unnamed: \d+)?\W*)"};
  static const RE2 word{
      R"((?i)(?:^|[^a-z])(?:note|comment|remark|description|summary|title|detail|reason|why|cause)"
      R"(|workaround|ticket|issue|bug|jira|rma|url|ref|reference|doc|owner|author|by|who|assignee)"
      R"(|assigned|reporter|approver|contact|e-?mail|team|responsible|priority|severity|created|added)"
      R"(|opened|reported|filed|updated|modified|changed|reviewed|released|release date|approved on)"
      R"(|approval date|备注|说明|负责人)s?(?:[^a-z]|$))"};
  static const RE2 camel_case{"([a-z])([A-Z])"};
  std::string spaced = heading;
  RE2::GlobalReplace(&spaced, camel_case, R"(\1 \2)");
  return RE2::FullMatch(heading, whole) || RE2::PartialMatch(spaced, word);
}

bool is_status_heading(const std::string& heading) {
  static const RE2 status{R"((?i)(?:.*[^a-z])?(?:status|state)|approved|active|enabled)"};
  return RE2::FullMatch(heading, status);
}

bool is_live_status(std::string_view cell) {
  static const RE2 live{R"((?i)open|reopened|new|active|known|confirmed|tracked|triaged|assigned)"
                        R"(|accepted|ongoing|in.progress|investigating|waiting.*|approved|current)"
                        R"(|supported|qualified|ok|yes|true|1)"};
  return RE2::FullMatch(cell, live);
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
  bool counts = lower_case(table.header()[found]).ends_with('s');
  if (counts) {
    table.for_each_row([&](const CsvRow& row) {
      counts = counts && (row[found].empty() || read_decimal(row[found]));
    });
  }
  return counts ? std::nullopt : table.take(found);
}

DeviceColumns::DeviceColumns(CsvTable& table) : devices_{table.find(headings(Heading::devices))} {
  for (const EndWords& pair : end_words) {
    const bool may_be_devices = &pair == end_words.data() || !devices_;
    PerEnd<EndColumns> found;
    for (const End end : both_ends) {
      const ColumnNames words = split(pair.words[end], ',');
      EndColumns& own = found[end];
      own.host = table.find(combined(words, headings(Heading::host)));
      own.device = table.find(combined(words, headings(Heading::device)));
      if (pair.have_roles) own.whole = table.find(words);
      if (!may_be_devices && !own.host) std::swap(own.whole, own.host);
    }
    if (pair.first_may_be_plain && !found.initiator.any() && found.target.host) {
      found.initiator.host = table.find(headings(Heading::host));
      if (found.target.device) found.initiator.device = devices_;
    }
    // A lone `source` or `target` is about something else, such as a build.
    if (!found.initiator.any() || !found.target.any()) continue;
    ends_ = found;
    ends_have_roles_ = pair.have_roles;
    break;
  }
  for (const End end : both_ends) {
    if (!ends_[end].host || !ends_[end].device) table.take(ends_[end].whole);
    table.take(ends_[end].host);
    table.take(ends_[end].device);
  }
  directed_ = table.column({"directed"});
  const CsvColumn host = table.find(headings(Heading::host));
  if (host != ends_.target.whole && host != ends_.target.host && host != ends_.initiator.host)
    host_ = host_column(table);
  if (!devices_) return;
  bool needed = ends_have_only_hosts();
  if (!needed) table.for_each_row([&](const CsvRow& row) { needed = needed || !has_ends(row); });
  if (needed) table.take(devices_);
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
  std::string_view host = row[columns.host];
  const bool whole_is_host = !columns.host && !host_ && !row[columns.device].empty() &&
                             whole.find('/') == std::string_view::npos && !read_decimal(whole);
  if (whole_is_host) host = whole;
  if (columns.whole && !whole_is_host && (!columns.host || !columns.device)) {
    device = read_device(role, whole);
  } else if (columns.device) {
    device = read_device(role, row[columns.device]);
  }
  if (device.find('/') != std::string::npos) return device;
  if (!means_nothing(host)) return fmt::format("{}/{}", host, device);
  // Merged cells are saved as empty ones.
  if (columns.host && row[host_].empty()) throw InputError(fmt::format("no {} host", role));
  return device;
}

Circumstances DeviceColumns::read(const CsvRow& row, const PerEnd<std::string>& unnamed) const {
  Circumstances where;
  if (!means_nothing(row[host_])) where.host = row[host_];
  if (!has_ends(row) || ends_have_only_hosts()) where.devices = read_device_list(row[devices_]);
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
    const bool is_status = is_status_heading(heading) && !lower_case(heading).starts_with("note");
    if (is_status || !is_remark_heading(heading))
      columns_.push_back({position, excerpt(heading), is_status});
  }
}

std::string UnreadLimits::of(const CsvRow& row) const {
  for (const Unread& column : columns_) {
    const std::string_view cell = row[column.position];
    if (!is_no_limit(cell) && !(column.is_status && is_live_status(cell))) return column.heading;
  }
  return {};
}

std::string lines_phrase(std::vector<std::size_t> lines) {
  sort_unique(lines);
  const auto numbers = texts_of(lines, [](std::size_t line) { return std::to_string(line); });
  return fmt::format("line{} {}", lines.size() == 1 ? "" : "s", list_in_words(numbers, 8));
}

}  // namespace pairqual
