#include "reports/input/known_issues_file.hpp"

#include <fmt/format.h>

#include <map>

#include "base/text.hpp"
#include "matrix/records/inventory.hpp"
#include "matrix/topology/name_patterns.hpp"
#include "reports/input/columns.hpp"
#include "reports/input/test_results.hpp"

namespace pairqual {
namespace {

// A date alone holds through that day.
Timestamp read_expiry(std::string_view cell, const DateStyle& style) {
  if (cell.empty()) throw InputError("no expiry date; every known issue needs one");
  try {
    const WrittenTime written = read_time(cell, style);
    if (written.has_clock) return written.time;
    return written.time + std::chrono::days{1} - std::chrono::microseconds{1};
  } catch (const InputError&) {
    throw InputError(fmt::format("'{}' is not a date, or could mean two dates; write YYYY-MM-DD",
                                 excerpt(cell)));
  }
}

std::vector<KnownIssue> issues_in(std::string_view text, TableNotes& notes) {
  if (trim(text).empty()) return {};

  CsvTable table{text, {headings(Heading::expires)}};
  table.skip_commented_rows();
  const DeviceColumns devices{table};
  if (!devices.names_devices() && !devices.names_hosts()) refuse_table_without_devices(table);
  const CsvColumn expires = table.column(headings(Heading::expires));
  const CsvColumn cases = table.column(headings(Heading::case_name));
  const CsvColumn note = table.column(headings(Heading::note));
  const UnreadLimits limits{table};
  table.note_unread_columns(notes);
  const DateStyle dates{
      date_order_of(table, [&](const CsvRow& row) { return std::string{row[expires]}; })};

  std::vector<KnownIssue> issues;
  std::map<std::string, std::vector<std::size_t>> refused;  // lines, by the reason
  table.for_each_row([&](const CsvRow& row) {
    Circumstances where = devices.read(row, {"*", "*"});
    if (devices.host_is_unknown(row)) where.host = unknown_fact;
    if (!devices.names_devices() && !where.host.empty()) where.devices = {"*"};
    if (where.devices.empty() || where.devices.size() > 2) {
      throw InputError("name one device or two; write * for any device");
    }
    check_pattern(where.host);
    for (const std::string& device : where.devices) check_pattern(device);
    const CsvColumn lost = devices.lost_limit(row, where);
    KnownIssue issue{.devices = std::move(where.devices),
                     .directed = where.directed || devices.says_directed(row),
                     .host = std::move(where.host),
                     .cases = std::string{row[cases]},
                     .expires = read_expiry(row[expires], dates),
                     .note = message_line(row[note])};
    if (const std::string limit = limits.of(row); !limit.empty()) {
      refused[fmt::format("the column '{}' may limit it. {}", limit, unread_limit_advice)]
          .push_back(row.line);
    } else if (lost) {
      refused[fmt::format("its '{}' is blank or not known, or does not agree with its other cells. "
                          "Write a name, or * for any",
                          table.name_of(*lost))]
          .push_back(row.line);
    } else {
      issues.push_back(std::move(issue));
    }
  });
  for (const auto& [reason, lines] : refused) {
    notes.push_back(
        fmt::format("nothing is excused by {}, because {}", lines_phrase(lines), reason));
  }
  return issues;
}

}  // namespace

std::vector<KnownIssue> read_known_issues(const std::string& path, TableNotes* notes) {
  return parse_table_file(path, issues_in, notes);
}

}  // namespace pairqual
