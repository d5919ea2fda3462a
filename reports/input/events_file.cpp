#include "reports/input/events_file.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/regex.hpp"
#include "base/text.hpp"
#include "matrix/topology/name_patterns.hpp"
#include "reports/input/columns.hpp"
#include "reports/input/test_results.hpp"

namespace pairqual {
namespace {

constexpr std::size_t most_events = 10'000;

// "hcomm=9.3", "hcomm 9.3.0", "hcomm 9.2 -> 9.3". A bare number, as in "cable 5", is no version.
std::optional<HostEvent> version_in(const std::string& text) {
  static Regex form{
      R"(^(?:(?:[Vv]ersion|[Uu]pgraded?|[Uu]pdated?):? )?([\w.+-]+)(?: ?= ?(\S+)|:? (?:from )?(?:(v?\d+[.-]\S+) )?(?:(?:->|to) )?(v?\d+[.-]\S+))$)",
      Regex::Reading::ecmascript};
  const auto groups = form.find(text);
  if (!groups) return std::nullopt;
  return HostEvent{.kind = HostEvent::Kind::version,
                   .text = std::string{(*groups)[2]}.append((*groups)[4]),
                   .component = lower_case((*groups)[1]),
                   .before = std::string{(*groups)[3]}};
}

// Words that are not understood are quoted as they are, so nothing is lost and nothing is guessed.
HostEvent event_in(std::string_view what, std::string_view detail) {
  static const BuiltInRegex reboot{
      R"((?i)^(?:(?:host|node|cold|warm) )?(?:(?:re)?boot(?:ed)?|restart(?:ed)?|power[ -]?cycled?|重启)\.?$)"};
  if (reboot.matches(what)) return {.kind = HostEvent::Kind::reboot};
  const std::string both =
      message_line(what.empty() || detail.empty() ? fmt::format("{}{}", what, detail)
                                                  : fmt::format("{}: {}", what, detail));
  if (both.empty()) throw InputError("it does not say what happened");
  return version_in(both).value_or(version_in(std::string{what}).value_or(HostEvent{.text = both}));
}

std::vector<HostEvent> events_in(std::string_view text, TableNotes& notes) {
  if (trim(text).empty()) return {};
  ColumnNames when = headings(Heading::time);
  for (const std::string& name : headings(Heading::date)) when.push_back(name);
  when.emplace_back("when");
  CsvTable table{text, {when}};
  table.skip_commented_rows();
  const CsvColumn date = table.column(headings(Heading::date));
  const CsvColumn time = table.column(when);
  const CsvColumn host = host_column(table);
  const CsvColumn what =
      table.column(split("event,what,what happened,kind,type,action,change,事件", ','));
  const CsvColumn component = table.column(headings(Heading::component));
  const CsvColumn version = table.column(headings(Heading::version));
  const CsvColumn detail =
      table.column(split("detail,details,description,value,note,notes,comment,备注", ','));
  if (!what && !detail && !(component && version))
    throw InputError("it has no column 'event', which says what happened");
  table.note_unread_columns(notes);
  const auto time_of = [&](const CsvRow& row) {
    const bool in_two = date && date != time && row[time].find_first_of("-/") == std::string::npos;
    return std::string{trim(fmt::format("{} {}", in_two ? row[date] : "", row[time]))};
  };
  const DateStyle dates{date_order_of(table, time_of)};
  std::vector<HostEvent> events;
  table.for_each_row([&](const CsvRow& row) {
    if (events.size() == most_events)
      throw InputError(fmt::format("more than {} events", most_events));
    if (host && row[host].empty()) throw InputError("no host; write * for every host");
    check_pattern(row[host]);
    const auto add = [&](HostEvent event) {
      event.time = read_time(time_of(row), dates).time;
      event.hosts = host ? row[host] : "*";
      events.push_back(std::move(event));
    };
    if (row[component].empty() || row[version].empty())
      return add(event_in(
          row[what], trim(fmt::format("{} {} {}", row[component], row[version], row[detail]))));
    add({.kind = HostEvent::Kind::version,
         .text = message_line(row[version]),
         .component = lower_case(row[component])});
    if (!row[what].empty() && event_in(row[what], "").kind == HostEvent::Kind::reboot)
      add({.kind = HostEvent::Kind::reboot});
  });
  std::ranges::stable_sort(events, {}, &HostEvent::time);
  return events;
}

}  // namespace

std::vector<HostEvent> read_events(const std::string& path, TableNotes* notes) {
  return parse_table_file(path, events_in, notes);
}

}  // namespace pairqual
