#include "reports/store/earlier_runs.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "base/json.hpp"
#include "base/sorted.hpp"
#include "base/text.hpp"
#include "reports/store/run_directory.hpp"

namespace pairqual {
namespace {

// Where the quoted key first is, or npos. Two of its letters rule out 16 places at a time, which is
// twice as fast as memmem() for a short key.
std::size_t find_key(std::string_view text, std::string_view key) {
  using Letters = char __attribute__((vector_size(16)));
  const std::size_t other = key.size() - 3;
  std::size_t at = 0;
  for (; at + key.size() + sizeof(Letters) <= text.size(); at += sizeof(Letters)) {
    Letters firsts{};
    Letters others{};
    std::memcpy(&firsts, &text[at + 1], sizeof(Letters));
    std::memcpy(&others, &text[at + other], sizeof(Letters));
    const auto hits = (firsts == key[1]) & (others == key[other]);
    std::array<std::uint64_t, 2> halves{};
    std::memcpy(halves.data(), &hits, sizeof(halves));
    if ((halves[0] | halves[1]) == 0) continue;
    for (std::size_t next = 0; next < sizeof(Letters); ++next) {
      if (hits[next] != 0 && text.substr(at + next).starts_with(key)) return at + next;
    }
  }
  return text.find(key, at);
}

// Whether `holds` is true of the text that follows each occurrence of the key.
bool holds_after_each(std::string_view text, std::string_view key, const auto& holds) {
  for (std::size_t at = find_key(text, key); at != std::string_view::npos;
       at = find_key(text, key)) {
    text.remove_prefix(at + key.size());
    while (text.starts_with(':') || text.starts_with(' ')) text.remove_prefix(1);
    if (!holds(text)) return false;
  }
  return true;
}

// A clock that was set back leaves attempts that are dated after their run's end, and those count.
// Times in pairqual's own form sort as text. Any other form leaves the question to the parser.
class JournalScan {
 public:
  JournalScan(Timestamp since, bool synthetic)
      : limit_{fmt::format("\"{:.{}}", format_time(since - leap_second), quoted_seconds - 1)},
        kind_{synthetic ? "true" : "false"} {}

  [[nodiscard]] bool passes(std::string_view lines) const {
    const auto is_earlier = [&](std::string_view value) {
      std::size_t end = quoted_seconds;
      while (end < value.size() && (value[end] == '.' || (value[end] >= '0' && value[end] <= '9')))
        ++end;
      return end < value.size() && value.substr(end, 2) == "Z\"" && value[0] == '"' &&
             value[11] == 'T' && value.substr(0, quoted_seconds) < limit_;
    };
    const auto is_of_kind = [&](std::string_view value) { return value.starts_with(kind_); };
    // A key could be spelt with an escape.
    return lines.find("\\u") == std::string_view::npos &&
           holds_after_each(lines, "\"time\"", is_earlier) &&
           holds_after_each(lines, "\"synthetic\"", is_of_kind);
  }

 private:
  static constexpr std::chrono::seconds leap_second{1};
  static constexpr std::size_t quoted_seconds = std::string_view{"\"2026-11-03T08:30:00"}.size();

  std::string limit_;
  std::string_view kind_;
};

// Only a journal that holds something, and can be read to its end, passes.
bool whole_journal_passes(const std::filesystem::path& path, const JournalScan& scan) {
  thread_local std::vector<char> block(64_KiB);
  const FileDescriptor file{open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
  struct stat status {};
  if (!file || fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode)) return false;
  bool any = false;
  for (off_t offset = 0; offset < status.st_size;) {
    const ssize_t count = pread(file.get(), block.data(), block.size(), offset);
    std::string_view lines{block.data(), static_cast<std::size_t>(std::max<ssize_t>(count, 0))};
    lines = lines.substr(0, lines.rfind('\n') + 1);
    if (lines.empty() || !scan.passes(lines)) return false;
    any = any || lines.find('{') != std::string_view::npos;
    offset += std::ssize(lines);
  }
  return any;
}

// An import's attempts can stand for those of another, and evidence can hold one. A
// report also says which cases of --case no run has, of whatever date.
bool may_be_earlier(const std::filesystem::path& path, const RunRecord& record,
                    const HistoryFilter& filter) {
  const auto is_planned = [&](const std::string& name) {
    return has_wildcard(name) || contains(record.plan.cases, name);
  };
  return record.started && std::max(record.started, record.ended) < filter.since &&
         !record.is_imported() && std::ranges::all_of(filter.cases, is_planned) &&
         evidence_files(path).empty();
}

void keep_only_names(std::vector<HostInventory>& hosts) {
  for (HostInventory& host : hosts) {
    HostInventory named{.name = host.name};
    named.devices.reserve(host.devices.size());
    for (const DeviceInventory& device : host.devices)
      named.devices.push_back(
          {.name = device.name, .guid = device.guid, .software = device.software});
    host = std::move(named);
  }
}

std::optional<RunRecord> skim_names(std::string_view text) {
  std::optional<RunRecord> record = skim_record(text);
  if (!record) return std::nullopt;
  record->settings.clear();
  record->workloads = std::vector<Workload>{};
  for (Inventory& inventory : record->inventories) keep_only_names(inventory.hosts.edit());
  return record;
}

// The list of hosts is most of a record, and often the same text as in the run before. So it is
// parsed apart, and only when it has changed.
class RecordSkimmer {
 public:
  // The same as skim_names(), whatever the layout of the text.
  std::optional<RunRecord> skim(std::string_view text) {
    const std::size_t key = text.find(hosts_key);
    if (key == std::string_view::npos) return skim_names(text);
    const std::size_t start = key + hosts_key.size();
    if (!take_hosts(text.substr(start))) return skim_names(text);
    std::optional<RunRecord> record =
        skim_names(fmt::format(R"({}[{{"name": "{}"}}]{})", text.substr(0, start), mark,
                               text.substr(start + hosts_text_.size())));
    // The mark shows that the list was that of the first inventory.
    if (!record || record->inventories.empty() ||
        !contains(record->inventories[0].hosts, mark, &HostInventory::name))
      return skim_names(text);
    record->inventories[0].hosts = hosts_;
    return record;
  }

 private:
  // As pairqual indents them.
  static constexpr std::string_view hosts_key = "\n      \"hosts\": ";
  static constexpr std::string_view end_of_hosts = "\n      ]";
  static constexpr std::string_view mark = "(parsed apart)";

  // Whether the text starts with a list of hosts. The members then hold that one.
  bool take_hosts(std::string_view text) {
    if (!hosts_text_.empty() && text.starts_with(hosts_text_)) return true;
    const std::size_t end = text.find(end_of_hosts);
    if (end == std::string_view::npos) return false;
    text = text.substr(0, end + end_of_hosts.size());
    try {
      hosts_ = from_json_line<std::vector<HostInventory>>(text);
    } catch (const InputError&) {
      return false;
    }
    keep_only_names(hosts_);
    hosts_text_ = text;
    return true;
  }

  std::string hosts_text_;
  std::vector<HostInventory> hosts_;
};

std::optional<RunRecord> names_in_record(const std::filesystem::path& file) {
  thread_local RecordSkimmer skimmer;
  std::error_code error;
  const auto text =
      std::filesystem::is_regular_file(file, error) ? try_read_file(file) : std::nullopt;
  return text ? skimmer.skim(*text) : std::nullopt;
}

}  // namespace

std::optional<StoredRun> read_if_earlier(const std::filesystem::path& path,
                                         const HistoryFilter& filter) {
  if (!filter.since) return std::nullopt;
  std::optional<RunRecord> record = names_in_record(path / record_file);
  if (!record || !may_be_earlier(path, *record, filter) ||
      !whole_journal_passes(path / journal_file, {*filter.since, record->synthetic}))
    return std::nullopt;
  return StoredRun{.path = path.string(), .record = std::move(*record)};
}

}  // namespace pairqual
