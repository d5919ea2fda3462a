// One file that works offline: the page's assets, with the report in them as JSON.
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/fields.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "matrix/findings/commands.hpp"
#include "reports/render/formats.hpp"
#include "reports/render/page_parts.hpp"
#include "reports/render/page_sign_off.hpp"
#include "reports/render/page_sweeps.hpp"
#include "reports/render/pair_findings.hpp"
#include "reports/render/standings.hpp"
#include "reports/text/escape.hpp"
#include "reports/text/text_layout.hpp"
#include "reports/text/versions.hpp"
#include "reports/text/wording.hpp"

namespace pairqual {
namespace {

constexpr std::size_t max_page_findings = 200;
constexpr std::size_t max_page_history_pairs = 8;
constexpr std::size_t max_linked_names = 64;

// page/data.d.ts declares these shapes for the script.
struct PageFinding {
  std::string heading;
  std::string tone;  // the status whose look it takes
  FindingKind kind = FindingKind::path;
  std::string summary;
  std::vector<std::string> devices;  // the first of them
  std::vector<std::string> cases;    // likewise
  bool one_pair = false;
  std::vector<Observation> lines;

  void fields(auto& field) {
    BY_NAME(field, heading, tone, kind, summary, devices, cases, one_pair, lines);
  }
};

struct PageHistoryPair {
  PairHistory pair;
  std::string alike;

  void fields(auto& field) { BY_NAME(field, pair, alike); }
};

struct PageHistory {
  std::vector<std::string> opening;
  std::vector<PageHistoryPair> pairs;
  std::vector<std::string> closing;

  void fields(auto& field) { BY_NAME(field, opening, pairs, closing); }
};

struct Page {
  Verdict verdict = Verdict::incomplete;
  std::string verdict_detail;
  std::string synthetic_notice;
  std::string runs;
  std::vector<Observation> about;
  std::vector<std::string> devices;
  std::vector<Placement> topology;
  std::vector<std::string> cases;
  std::vector<std::string> program_tests;  // the cases that are part of another one
  std::vector<PageFinding> findings;
  std::uint64_t findings_left_out = 0;
  std::vector<Observation> remarks;
  std::optional<PageHistory> history;
  std::vector<Trend> trends;
  std::uint64_t trends_left_out = 0;
  std::vector<VersionRow> versions;
  PackedMatrix matrix;
  PageSignOff sign_off;
  std::vector<PageSweep> sweeps;

  void fields(auto& field) {
    BY_NAME(field, verdict, verdict_detail, synthetic_notice, runs, about, devices, topology, cases,
            program_tests, findings, findings_left_out, remarks, history, versions, matrix);
    BY_NAME(field, sign_off, sweeps, trends, trends_left_out);
  }
};

std::vector<Observation> with_pasteable_commands(std::vector<Observation> lines) {
  for (Observation& line : lines) line.command = pasteable(line.command);
  return lines;
}

PageFinding page_finding(const Finding& finding) {
  const auto first_of = [](std::vector<std::string> names) {
    names.resize(std::min(names.size(), max_linked_names));
    return names;
  };
  return {.heading = heading_of(finding),
          .tone = std::string{name_of(tone_of(finding))},
          .kind = finding.kind,
          .summary = finding.summary,
          .devices = first_of(finding.devices),
          .cases = first_of(finding.cases),
          .one_pair = names_one_pair(finding),
          .lines = with_pasteable_commands(finding.lines())};
}

PageHistory page_history(const Summary& summary) {
  HistoryOutline outline = outline_of(summary, max_page_history_pairs);
  PageHistory shown{.opening = std::move(outline.opening), .closing = std::move(outline.closing)};
  for (const auto& [pair, alike] : outline.pairs) {
    shown.pairs.push_back({*pair, alike});
    shown.pairs.back().pair.epochs.clear();
  }
  return shown;
}

std::vector<Observation> about(Runs runs) {
  if (runs.size() != 1) return {};
  const RunRecord& record = runs.front().record;
  std::vector<Observation> facts;
  if (!record.command.empty())
    facts.push_back({"command", "", pasteable(command_line(record.command))});
  // An import's times are those of its results, and a resumed run's hold its pauses.
  if (record.started && record.ended && !record.is_imported()) {
    if (record.inventories.size() > 1) {
      facts.push_back({"ran", describe_span(record.started, record.ended)});
    } else {
      facts.push_back({"took", format_duration(*record.ended - *record.started)});
    }
  }
  if (record.seed != 0) facts.push_back({"seed", std::to_string(record.seed)});
  for (const auto& [name, value] : record.labels) facts.push_back({"label " + name, value});
  return facts;
}

Page page_of(const Summary& summary, Runs runs) {
  Page page{.verdict = summary.verdict,
            .verdict_detail = verdict_detail(summary),
            .synthetic_notice = std::string{summary.synthetic ? synthetic_notice : ""},
            .runs = describe_runs(runs),
            .about = about(runs),
            .devices = summary.devices,
            .topology = summary.topology,
            .cases = summary.cases,
            .remarks = with_pasteable_commands(remarks_of(summary, runs)),
            .versions = version_rows(runs),
            .matrix = pack_matrix(summary)};
  for (const Finding& finding : summary.findings) {
    if (page.findings.size() < max_page_findings) page.findings.push_back(page_finding(finding));
  }
  page.findings_left_out = summary.findings.size() - page.findings.size();
  page.sign_off = page_sign_off(summary, runs);
  page.sweeps = page_sweeps(summary);
  const ProgramTests tests{summary};
  std::ranges::copy_if(summary.cases, std::back_inserter(page.program_tests),
                       [&](const std::string& name) { return tests.contains(name); });
  if (summary.history) {
    page.history = page_history(summary);
    page.trends = summary.history->trends;
    page.trends_left_out = summary.history->trends_left_out;
  }
  return page;
}

// With no '<' in it, JSON can neither end its script element nor open a comment there.
std::string for_script_element(const std::string& json) {
  return join(split(json, '<'), "\\u003c");
}

// Replaces each {{name}} of the page in one pass, so that the parts themselves are never searched.
std::string fill_page(const std::map<std::string_view, std::string>& parts) {
  std::string filled;
  std::string_view rest = page_html;
  for (std::size_t open = rest.find("{{"); open != std::string_view::npos; open = rest.find("{{")) {
    const std::size_t close = rest.find("}}", open);
    filled.append(rest.substr(0, open)).append(parts.at(rest.substr(open + 2, close - open - 2)));
    rest.remove_prefix(close + 2);
  }
  return filled.append(rest);
}

}  // namespace

std::string render_html(const Summary& summary, Runs runs) {
  std::map<std::string_view, std::string> parts;
  parts["title"] = html_text(fmt::format("{}{}: pairqual {}", summary.synthetic ? "SYNTHETIC " : "",
                                         heading_of(summary.verdict), describe_runs(runs)));
  parts["style"] = page_css;
  parts["script"] = page_script;
  // For viewers that run no script, as some CI servers show their artifacts.
  parts["plain"] = html_text(render_table(summary, runs, {.width = 100}));
  parts["report"] = for_script_element(to_json_line(page_of(summary, runs)));
  parts["pairs"] = for_script_element(pair_details_json(summary, runs));
  return fill_page(parts);
}

}  // namespace pairqual
