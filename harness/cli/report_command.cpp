// pairqual report: the health of one run or many.
#include <fmt/format.h>
#include <unistd.h>

#include "base/sorted.hpp"
#include "base/text.hpp"
#include "harness/cli/command.hpp"
#include "harness/cli/drain_lists.hpp"
#include "harness/cli/finding_lines.hpp"
#include "harness/cli/report_devices.hpp"
#include "matrix/topology/name_patterns.hpp"
#include "reports/input/events_file.hpp"
#include "reports/input/known_issues_file.hpp"
#include "reports/render/device_table.hpp"
#include "reports/render/render.hpp"
#include "reports/store/stored_history.hpp"
#include "reports/text/text_layout.hpp"
#include "reports/text/wording.hpp"

namespace pairqual {
namespace {

enum class ReportList : std::uint8_t { bad, stale, findings, devices, hosts };
constexpr auto names_of(ReportList) {
  return names("bad", "stale", "findings", "devices", "hosts");
}

enum class ReportRows : std::uint8_t { pair, device };
constexpr auto names_of(ReportRows) {
  return names("pair", "device");
}

struct ReportRequest {
  std::vector<std::string> paths;
  std::optional<Format> format;
  ReportRows rows = ReportRows::pair;
  std::string output;
  bool check = false;
  bool allow_unreadable = false;
  std::optional<ReportList> list;
  std::string devices;
  std::size_t pick = 0;
  HistoryOptions history;
};

void add_globs(Flags& flags, std::string names, std::string help, std::vector<std::string>& into) {
  const auto set = [&into](const std::string& given) {
    if (trim(given).empty()) throw InputError("the value is empty");
    for (const std::string& glob : split_list(given)) into.emplace_back(trim(glob));
  };
  flags.values(std::move(names), "GLOB,...", std::move(help), set);
}

ReportRequest parse_report_request(Arguments arguments) {
  ReportRequest request;
  HistoryOptions& history = request.history;
  Flags flags{"report", "The health of one run, or of a history of them."};
  flags.list("PATH", "", "A run directory, or a folder of them", request.paths).required = true;
  flags.value("--format", "F", join(names_of(Format{}), ", ") + " (default: table)",
              enum_into<Format>(request.format, "format"));
  flags.value("--by", "pair|device",
              "With device: only the whole table of devices, as table, markdown or csv",
              enum_into<ReportRows>(request.rows, "kind of row"));
  flags.text("-o,--output", "FILE", "Write to this file, replacing it in one step", request.output);
  flags.toggle("--check", "Exit with the verdict's code: 0 pass, 1 fail, 3 incomplete",
               request.check);
  flags.toggle("--strict", "A slowdown or a degraded pair makes the verdict fail", history.strict);
  flags.toggle("--allow-unreadable", "Runs that cannot be read do not make the verdict incomplete",
               request.allow_unreadable);
  flags.value("--list", "WHAT",
              "Print one a line: bad (pairs to avoid), stale (pairs to test next), findings, or "
              "the devices or hosts that findings name",
              enum_into<ReportList>(request.list, "list"));

  flags.value("--pick", "N",
              "Print N of --devices, or of the job's grant, with no bad pair between them",
              number_into(request.pick, 1, 4096));

  flags.group("History");
  // Flags are set in this order, and an age counts back from --now.
  flags.value("--now", "TIME", "Use this as the current time for ages and expiry dates",
              [&](const std::string& text) { history.now = parse_moment(text, history.now); });
  flags.value(
      "--since", "TIME|AGE", "Only attempts since this time: 2026-11-03, or 30d",
      [&](const std::string& text) { history.filter.since = parse_moment(text, history.now); });
  add_globs(flags, "--host", "Only pairs with an end on these hosts", history.filter.hosts);
  flags.values("-d,--devices,--device", "LIST",
               "Only the pairs among these devices; each must have a result",
               [&](const std::string& text) {
                 if (trim(text).empty()) throw InputError("the list is empty");
                 request.devices += (request.devices.empty() ? "" : ",") + text;
               });
  add_globs(flags, "--case,--cases", "Only these cases", history.filter.cases);
  flags.named_values("--label", "Only runs with this label", history.filter.labels);
  flags.toggle("--synthetic", "Only simulated and injected runs, instead of the real ones",
               history.filter.synthetic);
  flags.value("--clear-after", "N",
              "Passes in a row that clear a failed case (default: 10, or more after a relapse)",
              [&](const std::string& text) {
                history.passes_to_clear = parse_number(text, 1, UINT32_MAX);
                history.relapses_need_more = false;
              });
  flags.value("--stale-after", "T", "A pair untested for this long is stale (default: 7d)",
              duration_into(history.stale_after));
  flags.value("--known-issues", "FILE", "A table of known faults, with expiry dates",
              [&](const std::string& path) {
                TableNotes notes;
                history.known_issues = read_known_issues(path, &notes);
                std::ranges::for_each(notes, print_notice);
              });
  flags.value("--events", "FILE",
              "A table of time, host and event: a reboot, a version or a repair",
              [&](const std::string& path) {
                TableNotes notes;
                history.events = read_events(path, &notes);
                std::ranges::for_each(notes, print_notice);
              });
  flags.parse(arguments);
  if (request.pick > 0 && (request.list || request.format || request.check))
    throw InputError("--pick prints only the devices; leave out --list, --format and --check");
  if (request.list && request.format)
    throw InputError("--list has only one format; leave out --format");
  if (request.rows == ReportRows::device) {
    if (request.list || request.pick > 0)
      throw InputError("--by device prints a table; leave out --list and --pick");
    if (!contains(std::array{Format::table, Format::markdown, Format::csv},
                  request.format.value_or(Format::table)))
      throw InputError(
          "--by device is for table, markdown and csv; json, html, junit and prometheus always "
          "hold all devices");
  }
  return request;
}

// In the form that `--pairs @FILE` reads.
std::string pair_lines(const auto& pairs) {
  std::string lines;
  for (const auto& pair : pairs) {
    lines += printable(
        fmt::format("{} {} {}\n", pair.initiator, pair.directed ? "->" : "<->", pair.target));
  }
  return lines;
}

// A history may be empty still, since the first job picks before it runs.
ExitCode pick(const ReportRequest& request) {
  FoundRuns found =
      read_runs(request.paths, request.history.filter, JoinRules::of(request.history));
  for (const UnreadableRun& run : found.unreadable)
    print_notice(fmt::format("passed over {}: {}", run.path, run.reason));
  const std::string cards = picked_cards(std::move(found.runs), request.history,
                                         listed_cards(request.devices), request.pick);
  deliver(request.output, [&](const TextSink& sink) { sink(cards); });
  return cards.empty() ? ExitCode::fail : ExitCode::pass;
}

std::string table_of_devices(Format format, const Summary& summary, const RenderOptions& options) {
  if (format == Format::csv) return devices_csv(summary);
  const std::string verdict =
      fmt::format("Verdict: {}{}", heading_of(summary.verdict),
                  summary.synthetic ? fmt::format(". {}", synthetic_notice) : "");
  return (format == Format::markdown ? devices_markdown(summary, DeviceRowsShown::all)
                                     : devices_text(summary, DeviceRowsShown::all, options)) +
         "\n" + paragraph("", verdict, options.width);
}

// Only the lists of pairs do without the summary.
std::string list_lines(const ReportRequest& request, const std::optional<Summary>& summary,
                       const HistorySelection& selection) {
  if (request.list == ReportList::bad) return pair_lines(bad_pairs(selection, request.history));
  if (request.list == ReportList::stale) return pair_lines(stale_pairs(selection, request.history));
  if (request.list == ReportList::findings) return finding_lines(summary.value(), selection.runs);
  const DrainList list = request.list == ReportList::devices ? device_list(summary.value())
                                                             : host_list(summary.value());
  std::ranges::for_each(list.notices, print_notice);
  return list.lines;
}

// Whether the report of a lone run would be that run's own summary, which can use folded passes.
bool takes_all_as_it_is(const ReportRequest& request) {
  const HistoryFilter& filter = request.history.filter;
  return !filter.since && filter.hosts.empty() && filter.cases.empty() && request.devices.empty() &&
         request.history.known_issues.empty() && request.list != ReportList::bad &&
         request.list != ReportList::stale;
}

ExitCode report(Arguments arguments) {
  ReportRequest request = parse_report_request(arguments);
  if (request.pick > 0) return pick(request);
  const Format format = request.format.value_or(Format::table);
  // --devices becomes a filter only once the runs are known.
  const auto rules = request.devices.empty()
                         ? JoinRules::of(request.history, latest_attempts_shown(format))
                         : std::nullopt;
  auto lone = takes_all_as_it_is(request) ? read_lone_run(request.paths) : std::nullopt;
  FoundRuns found =
      lone ? std::move(*lone) : require_runs(request.paths, request.history.filter, rules);
  if (!request.devices.empty()) choose_cards(request.devices, found.runs, request.history);
  StoredHistory stored{std::move(found), request.history, request.allow_unreadable};
  const HistorySelection& selection = stored.selection();
  std::optional<Summary> summary;
  if (request.check || (request.list != ReportList::bad && request.list != ReportList::stale))
    summary = stored.review();
  ExitCode code = stored.any_readable() ? ExitCode::pass : ExitCode::bad_input;
  if (request.check) code = exit_code_of(summary->verdict);

  return finish_with(code, [&] {
    // Only the table on standard output is sure to be read by a person.
    if (request.list || format != Format::table || !request.output.empty() ||
        request.rows == ReportRows::device || !stored.any_readable()) {
      for (const std::string& note : selection.notes) print_notice(note);
    }
    const RenderOptions options =
        request.output.empty() ? terminal_options(STDOUT_FILENO) : RenderOptions{};
    deliver(request.output, [&](const TextSink& sink) {
      if (request.list) return sink(list_lines(request, summary, selection));
      if (request.rows == ReportRows::device)
        return sink(table_of_devices(format, *summary, options));
      render(format, *summary, selection.runs, options, sink);
    });
  });
}

const Command report_command{"report", report, "The health of one run, or of a history of them"};

}  // namespace
}  // namespace pairqual
