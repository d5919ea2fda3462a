// The report for a terminal or a log. The findings and the verdict come last, where the eye lands.
#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "reports/render/device_table.hpp"
#include "reports/render/formats.hpp"
#include "reports/render/standings.hpp"
#include "reports/render/sweep_view.hpp"
#include "reports/render/table_parts.hpp"
#include "reports/render/trend_text.hpp"
#include "reports/text/text_layout.hpp"
#include "reports/text/wording.hpp"

namespace pairqual {
namespace {

constexpr std::size_t max_findings = 20;
constexpr std::size_t max_history_pairs = 10;

std::string header(const Summary& summary, Runs runs, const RenderOptions& options) {
  std::string text = paragraph("", "pairqual: " + describe_runs(runs), options.width);
  if (summary.synthetic) text += paragraph("", synthetic_notice, options.width);
  return text;
}

std::string remarks(const Summary& summary, Runs runs, const RenderOptions& options) {
  std::string text;
  for (const Observation& remark : remarks_of(summary, runs)) {
    text +=
        text_and_command(pad_right(remark.label, 12), remark.text, remark.command, options.width);
  }
  return text;
}

std::string pair_history(const PairHistory& pair, std::size_t width) {
  std::string text = paragraph("  ", pair.headline, width);
  constexpr std::ptrdiff_t told_first = 4;
  constexpr std::ptrdiff_t told_last = 20;
  std::vector<std::string> story = pair.story;
  if (const std::ptrdiff_t more = std::ssize(story) - told_first - told_last; more > 1) {
    story.erase(story.begin() + told_first + 1, story.end() - told_last);
    story[told_first] = fmt::format("{} changes are left out here; --format json has them.", more);
  }
  for (const std::string& sentence : story) text += paragraph("    - ", sentence, width);
  if (pair.epochs.size() < 2) return text;
  const std::span<const Epoch> epochs = latest_epochs(pair);
  if (epochs.size() < pair.epochs.size()) {
    text += fmt::format("    after {}:\n",
                        count_of(pair.epochs.size() - epochs.size(), "earlier period"));
  }
  for (const Epoch& epoch : epochs) {
    const std::string since = epoch.first ? readable_time(*epoch.first).substr(0, 16) : "undated";
    text += paragraph(
        fmt::format("    {:16}  {:3} passed {:3} failed  ", since, epoch.passed, epoch.failed),
        epoch.began_with.empty() ? "at first" : "after " + epoch.began_with, width);
  }
  return text;
}

Status colour_of(Verdict verdict) {
  if (verdict == Verdict::pass) return Status::pass;
  return verdict == Verdict::fail ? Status::fail : Status::incomplete;
}

}  // namespace

std::string findings_text(const Summary& summary, const RenderOptions& options) {
  std::vector<std::string> parts;
  for (std::size_t index = 0; index < std::min(summary.findings.size(), max_findings); ++index) {
    parts.push_back(finding_text(summary.findings[index], options));
  }
  if (summary.findings.size() > max_findings) {
    parts.push_back(fmt::format("and {}; --format json lists all\n",
                                count_of(summary.findings.size() - max_findings, "more finding")));
  }
  return join(parts, "\n");
}

std::string history_text(const Summary& summary, const RenderOptions& options) {
  if (!summary.history) return "";
  const HistoryOutline outline = outline_of(summary, max_history_pairs);
  std::string text = "History.\n";
  for (const std::string& sentence : outline.opening) {
    text += paragraph("  ", sentence, options.width);
  }
  for (const auto& [pair, alike] : outline.pairs) {
    text += "\n" + pair_history(*pair, options.width);
    if (!alike.empty()) text += paragraph("  ", alike, options.width);
  }
  if (!outline.pairs.empty() && !outline.closing.empty()) text += "\n";
  for (const std::string& sentence : outline.closing) {
    text += paragraph("  ", sentence, options.width);
  }
  return text;
}

std::string render_table(const Summary& summary, Runs runs, const RenderOptions& options) {
  std::vector<std::string> parts{header(summary, runs, options),
                                 matrix_text(summary, options),
                                 cases_text(summary, options),
                                 speed_text(summary, options),
                                 sweeps_text(summary, options),
                                 trend_text(summary, options),
                                 devices_text(summary, DeviceRowsShown::few, options),
                                 findings_text(summary, options),
                                 history_text(summary, options),
                                 remarks(summary, runs, options)};
  parts.push_back(headed("Verdict: " + heading_of(summary.verdict), colour_of(summary.verdict),
                         verdict_detail(summary), options));
  std::erase(parts, "");
  return join(parts, "\n");
}

}  // namespace pairqual
