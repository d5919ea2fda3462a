// The report for a terminal or a log. The findings and the verdict come last, where the eye lands.
#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "reports/render/formats.hpp"
#include "reports/render/grid.hpp"
#include "reports/render/table_parts.hpp"
#include "reports/render/text_layout.hpp"
#include "reports/render/wording.hpp"

namespace pairqual {
namespace {

constexpr std::size_t most_findings = 20;
constexpr std::size_t most_remarks = 20;

// A paragraph behind a coloured word.
std::string headed(const std::string& word, Status status, std::string_view text,
                   const RenderOptions& options) {
  return coloured(word, status, options.colour) +
         paragraph(word + "  ", text, options.width).substr(word.size());
}

std::string header(const Summary& summary, Runs runs, const RenderOptions& options) {
  std::string text = paragraph("", "pairqual: " + describe_runs(runs), options.width);
  if (summary.synthetic) text += paragraph("", synthetic_notice, options.width);
  return text;
}

std::string remarks(std::string_view label, const std::vector<std::string>& texts,
                    const RenderOptions& options) {
  const std::string lead = pad_right(label, 12);
  std::string lines;
  for (std::size_t index = 0; index < std::min(texts.size(), most_remarks); ++index) {
    lines += paragraph(lead, texts[index], options.width);
  }
  if (texts.size() > most_remarks) {
    lines += fmt::format("{}and {} more\n", lead, texts.size() - most_remarks);
  }
  return lines;
}

std::string all_remarks(const Summary& summary, Runs runs, const RenderOptions& options) {
  std::vector<std::string> untested;
  untested.reserve(summary.untested_devices.size());
  for (const UntestedDevice& device : summary.untested_devices) {
    untested.push_back(fmt::format("{}: {}", device.device, device.reason));
  }
  std::vector<std::string> coverage{coverage_remark(summary)};
  std::erase(coverage, "");
  return remarks("untested", untested, options) +
         remarks("incomplete", summary.incomplete_reasons, options) +
         remarks("coverage", coverage, options) + remarks("note", summary.notes, options) +
         remarks("warning", warnings_of(runs), options);
}

Status colour_of(Verdict verdict) {
  if (verdict == Verdict::pass) return Status::pass;
  return verdict == Verdict::fail ? Status::fail : Status::incomplete;
}

}  // namespace

std::string finding_text(const Finding& finding, const RenderOptions& options) {
  const Status status = finding.severity == Severity::fail ? Status::fail : Status::degraded;
  std::string text = headed(heading_of(finding.severity), status, finding.summary, options);
  const std::vector<Observation> lines = finding.lines();
  std::size_t label_columns = 0;
  for (const Observation& line : lines) {
    label_columns = std::max(label_columns, columns_of(one_line(line.label)));
  }
  for (const Observation& line : lines) {
    const std::string lead = "      " + pad_right(one_line(line.label), label_columns + 2);
    const bool command = line.text == finding.reproduce || line.text == finding.evidence;
    text += (command ? command_paragraph : paragraph)(lead, line.text, options.width);
  }
  return text;
}

std::string render_table(const Summary& summary, Runs runs, const RenderOptions& options) {
  std::vector<std::string> parts{header(summary, runs, options), matrix_text(summary, options),
                                 cases_text(summary, options), speed_text(summary, options)};
  for (std::size_t index = 0; index < std::min(summary.findings.size(), most_findings); ++index) {
    parts.push_back(finding_text(summary.findings[index], options));
  }
  if (summary.findings.size() > most_findings) {
    parts.push_back(fmt::format("and {}; --format json lists all\n",
                                count_of(summary.findings.size() - most_findings, "more finding")));
  }
  parts.push_back(all_remarks(summary, runs, options));
  parts.push_back(headed("Verdict: " + heading_of(summary.verdict), colour_of(summary.verdict),
                         verdict_detail(summary), options));
  std::erase(parts, "");
  return join(parts, "\n");
}

}  // namespace pairqual
