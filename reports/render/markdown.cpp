// For a job summary or a bug report. Every list is bounded, because those have size limits.
#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "matrix/findings/commands.hpp"
#include "reports/explain/explain.hpp"
#include "reports/render/device_table.hpp"
#include "reports/render/formats.hpp"
#include "reports/render/pair_attempts.hpp"
#include "reports/render/standings.hpp"
#include "reports/render/sweep_view.hpp"
#include "reports/render/trend_text.hpp"
#include "reports/text/escape.hpp"
#include "reports/text/text_layout.hpp"
#include "reports/text/versions.hpp"
#include "reports/text/wording.hpp"

namespace pairqual {
namespace {

constexpr std::size_t max_markdown_findings = 20;
constexpr std::size_t max_rows = 64;
constexpr std::size_t max_markdown_history_pairs = 10;
constexpr std::size_t max_faults = 3;

using MarkdownRow = std::vector<std::string>;

std::string table_row(const MarkdownRow& cells) {
  return fmt::format("| {} |\n", join(cells, " | "));
}

std::string table_head(const MarkdownRow& cells) {
  return table_row(cells) + table_row(MarkdownRow(cells.size(), "---"));
}

std::string left_out(std::string_view what, std::string_view format) {
  return fmt::format("\n{} left out; `--format {}` lists all.\n", what, format);
}

std::string left_out(std::size_t total, std::size_t shown, std::string_view noun,
                     std::string_view format) {
  return total <= shown ? "" : left_out(count_of(total - shown, noun), format);
}

// The commands follow in one block, where nothing is escaped.
std::string bullets(const std::vector<Observation>& lines) {
  std::string text;
  std::string commands;
  for (const Observation& line : lines) {
    if (!line.text.empty())
      text += fmt::format("- **{}:** {}\n", markdown_text(line.label), markdown_text(line.text));
    if (!line.command.empty())
      commands += fmt::format("# {}\n{}\n", line.label, pasteable(line.command));
  }
  return commands.empty() ? text : text + "\n" + markdown_block(commands);
}

std::string markdown_header(const Summary& summary, Runs runs) {
  return fmt::format("# pairqual: {}\n\n{}{}\n\n{}\n", heading_of(summary.verdict),
                     summary.synthetic ? fmt::format("> **{}**\n\n", synthetic_notice) : "",
                     markdown_text(verdict_detail(summary)), markdown_text(describe_runs(runs)));
}

std::string findings(const Summary& summary) {
  if (summary.findings.empty()) return "";
  std::string text = "## Findings\n";
  for (std::size_t index = 0; index < std::min(summary.findings.size(), max_markdown_findings);
       ++index) {
    const Finding& finding = summary.findings[index];
    text += fmt::format("\n### {}: {}\n\n", markdown_text(heading_of(finding)),
                        markdown_text(finding.summary));
    text += bullets(finding.lines());
  }
  return text + left_out(summary.findings.size(), max_markdown_findings, "finding", "json");
}

std::string history(const Summary& summary) {
  if (!summary.history) return "";
  const HistoryOutline outline = outline_of(summary, max_markdown_history_pairs);
  std::string text = "## History\n";
  for (const std::string& sentence : outline.opening) text += "\n" + markdown_text(sentence) + "\n";
  for (const auto& [pair, alike] : outline.pairs) {
    text += fmt::format("\n### {}\n\n", markdown_text(pair->headline));
    if (!alike.empty()) text += markdown_text(alike) + "\n\n";
    for (const std::string& sentence : pair->story) text += "- " + markdown_text(sentence) + "\n";
    text += "\n" + table_head({"When", "Began with", "Passed", "Failed"});
    for (const Epoch& epoch : latest_epochs(*pair)) {
      text += table_row({describe_span(epoch.first, epoch.last), markdown_text(epoch.began_with),
                         std::to_string(epoch.passed), std::to_string(epoch.failed)});
    }
    text += left_out(pair->epochs.size(), latest_epochs(*pair).size(), "earlier period", "json");
  }
  for (const std::string& sentence : outline.closing) text += "\n" + markdown_text(sentence) + "\n";
  return text;
}

std::string pair_row(const PairHealth& pair) {
  const Speeds speeds = worst_speeds(pair);
  MarkdownRow remarks = pair.degraded;
  if (const MarkdownRow failed = failed_cases(pair); !failed.empty()) {
    remarks.insert(remarks.begin(), "failed: " + join(failed, ", "));
  }
  if (!pair.missing.empty()) remarks.push_back("missing: " + pair.missing);
  const Present now = present_of(pair);
  if (speeds.gbps) remarks.push_back(readable_figure(*speeds.gbps) + " Gb/s");
  if (speeds.latency_us) remarks.push_back(readable_figure(*speeds.latency_us) + " us");
  return table_row({markdown_text(pair_name(pair)),
                    fmt::format("{0}{1}{0}", now >= Present::replaced ? "" : "**", name_of(now)),
                    std::to_string(pair.passed), std::to_string(pair.failed),
                    std::to_string(pair.skipped), std::to_string(pair.errors),
                    markdown_text(join(remarks, "; "))});
}

std::string pairs(const Summary& summary) {
  if (summary.pairs.empty()) return "";
  std::vector<const PairHealth*> shown = all_pairs_worst_first(summary);
  const PairCount others = count_pairs(std::span{shown}.subspan(std::min(shown.size(), max_rows)));
  shown.resize(std::min(shown.size(), max_rows));
  std::ranges::stable_sort(shown, {}, [](const PairHealth* p) { return present_of(*p); });
  std::string text =
      "## Pairs\n\nWorst first. In `A -> B`, A posts the request; `A <-> B` is an undirected "
      "pair.\n\n" +
      table_head({"Pair", "Status", "Passed", "Failed", "Skipped", "Errors", "Remarks"});
  for (const PairHealth* pair : shown) text += pair_row(*pair);
  return others.total() == 0 ? text : text + left_out(others.text(), "csv");
}

std::string first_faults(const Summary& summary, Runs runs) {
  const NamePositions cases{summary.cases};
  std::vector<const PairHealth*> unhealthy = telling_pairs(summary);
  unhealthy.resize(std::min(unhealthy.size(), max_faults));
  std::string text;
  const auto attempts = attempts_of(unhealthy, runs);
  for (std::size_t index = 0; index < unhealthy.size(); ++index) {
    if (const RunAttempt* fault = first_fault_of(attempts[index], *unhealthy[index], cases)) {
      text += "\n" + markdown_block(story_text(tell_fault(*fault->run, *fault->attempt), 100));
    }
  }
  return text.empty() ? "" : "## First fault\n" + text;
}

std::string versions(Runs runs) {
  const std::vector<VersionRow> rows = version_rows(runs);
  if (rows.empty()) return "";
  std::string text = "## Versions\n\n" + table_head({"Component", "Version", "Where", "Remark"});
  for (std::size_t index = 0; index < std::min(rows.size(), max_rows); ++index) {
    const VersionRow& row = rows[index];
    text += table_row({markdown_text(row.component), markdown_text(row.value),
                       markdown_text(row.where), row.odd ? "**differs from others**" : ""});
  }
  return text + left_out(rows.size(), max_rows, "row", "html");
}

std::string notes(const Summary& summary, Runs runs) {
  const std::string text = bullets(remarks_of(summary, runs));
  return text.empty() ? "" : "## Notes\n\n" + text;
}

std::string command(Runs runs) {
  if (runs.size() != 1 || runs.front().record.command.empty()) return "";
  return "## Command\n\n" + markdown_block(pasteable(command_line(runs.front().record.command)));
}

}  // namespace

std::string render_markdown(const Summary& summary, Runs runs) {
  MarkdownRow parts{markdown_header(summary, runs),
                    findings(summary),
                    sweeps_markdown(summary),
                    trend_markdown(summary),
                    history(summary),
                    notes(summary, runs),
                    first_faults(summary, runs),
                    devices_markdown(summary, DeviceRowsShown::few),
                    pairs(summary),
                    versions(runs),
                    command(runs)};
  std::erase(parts, "");
  return join(parts, "\n");
}

}  // namespace pairqual
