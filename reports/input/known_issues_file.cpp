#include "reports/input/known_issues_file.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "reports/input/circumstances.hpp"
#include "reports/input/test_results.hpp"

namespace pairqual {
namespace {

// A date alone holds through that day.
Timestamp read_expiry(std::string_view cell) {
  if (cell.empty()) throw InputError("no expiry date; every known issue needs one");
  try {
    const WrittenTime written = read_time(cell);
    if (written.has_clock) return written.time;
    return written.time + std::chrono::days{1} - std::chrono::microseconds{1};
  } catch (const InputError&) {
    throw InputError(fmt::format("'{}' is not a date, or could mean two dates; write YYYY-MM-DD",
                                 excerpt(cell)));
  }
}

std::vector<KnownIssue> issues_in(std::string_view text) {
  if (trim(text).empty()) return {};

  const ColumnNames expiry_names{"expires", "expiry", "until"};
  const CsvTable table{text, {expiry_names}};
  const DeviceColumns devices{table};
  devices.require(table);
  const CsvColumn expires = table.column(expiry_names);
  const CsvColumn cases = table.column({"case", "cases", "test"});
  const CsvColumn note = table.column({"note", "notes", "reason", "ticket", "comment"});
  std::vector<KnownIssue> issues;
  table.for_each_row([&](const CsvRow& row) {
    Circumstances where = devices.read(row);
    if (where.devices.empty() || where.devices.size() > 2) {
      throw InputError("name one device or two; write * for any device");
    }
    issues.push_back({.devices = std::move(where.devices),
                      .directed = where.directed,
                      .host = std::move(where.host),
                      .cases = std::string{row[cases]},
                      .expires = read_expiry(row[expires]),
                      .note = message_line(row[note])});
  });
  return issues;
}

}  // namespace

std::vector<KnownIssue> read_known_issues(const std::string& path) {
  return parse_table_file(path, issues_in);
}

}  // namespace pairqual
