// A diff as one page that works offline, and needs no script. It takes the report's colours.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "reports/diff/diff_formats.hpp"
#include "reports/diff/diff_words.hpp"
#include "reports/render/page_parts.hpp"
#include "reports/text/escape.hpp"
#include "reports/text/wording.hpp"

namespace pairqual {
namespace {

constexpr std::size_t max_html_groups = 50;

constexpr std::string_view diff_page_head = R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
<link rel="icon" href="data:,">
)";

constexpr std::string_view diff_css = R"(
main.diff { max-width: 1200px; }
.diff > h2 { margin-top: 16px; }
.diff > section {
  margin-top: 16px; padding: 12px 14px;
  background: var(--card); border: 1px solid var(--line); border-radius: 6px;
}
.diff h3 { margin: 0 0 4px; font-size: 16px; }
.diff .change { display: flex; flex-wrap: wrap; align-items: center; gap: 0 20px; margin: 6px 0; }
.diff .change strong { min-width: 100px; font-size: 24px; }
.diff .change p { flex: 1 1 320px; margin: 3px 0; }
.diff .change small { display: block; color: var(--quiet); }
.diff .figures td, .diff .figures th { white-space: nowrap; vertical-align: middle; }
.diff .strip { display: block; width: 360px; max-width: 100%; height: auto; }
.diff td .strip { max-width: none; }
.strip rect { fill: var(--line); opacity: .55; }
.strip line { stroke: var(--quiet); }
.strip text { fill: var(--quiet); font-size: 11px; }
.strip .was { fill: none; stroke: var(--ink); }
.strip .is { fill: var(--link); }
.strip .is.worse { fill: var(--fail); }
)";

// Each run as a dot, on a scale of percent of the earlier figure. All strips of a page share it.
class Strips {
 public:
  explicit Strips(const RunDiff& diff) : tolerance_{diff.tolerance} {
    double reach = std::max(1.5 * tolerance_, 0.1);
    const auto widen = [&](const DiffSpeed& speed) {
      reach = std::max(reach, 1.25 * std::abs(speed.change));
    };
    std::ranges::for_each(diff.speeds, widen);
    for (const DiffGroup& group : diff.groups) std::ranges::for_each(group.speeds, widen);
    reach_ = std::min(1.0, std::ceil(reach * 10) / 10);
  }

  [[nodiscard]] std::string of(const DiffSpeed& speed, bool worse) const {
    std::string svg = fmt::format(
        R"(<svg class="strip" viewBox="0 0 360 48" role="img" aria-label="Each run, before and )"
        R"(after"><rect x="{:.1f}" width="{:.1f}" height="34"/><line x1="{}" x2="{}" y2="34"/>)"
        R"(<text y="13">before</text><text y="29">after</text>)",
        place(-tolerance_), place(tolerance_) - place(-tolerance_), middle, middle);
    for (const double tick : {-reach_, 0.0, reach_}) {
      svg += fmt::format(R"(<text x="{:.1f}" y="46" text-anchor="middle">{}{:.0f}%</text>)",
                         place(tick), tick > 0 ? "+" : "", 100 * tick);
    }
    const auto add_dots = [&](const DiffFigure& figure, std::string_view look, int height) {
      for (const double value : figure.by_run) {
        svg += fmt::format(
            R"(<circle class="{}" cx="{:.1f}" cy="{}" r="4"><title>{}</title></circle>)", look,
            place(value / speed.before.value - 1), height, diff_words::figure(speed, value));
      }
    };
    add_dots(speed.before, "was", 9);
    add_dots(speed.after, worse ? "is worse" : "is", 25);
    return svg + "</svg>";
  }

 private:
  static constexpr double middle = 195;
  static constexpr double half_width = 140;

  [[nodiscard]] double place(double change) const {
    return middle + half_width * std::clamp(change / reach_, -1.0, 1.0);
  }

  double tolerance_;
  double reach_ = 1;
};

std::string html_element(std::string_view tag, std::string_view text, std::string_view look = "") {
  if (text.empty()) return {};
  return fmt::format("<{0}{1}>{2}</{0}>", tag,
                     look.empty() ? "" : fmt::format(R"( class="{}")", look), html_text(text));
}

std::string html_list(std::string_view heading, const diff_words::Texts& items) {
  std::string list;
  for (const std::string& item : items) list += html_element("li", item);
  return fmt::format("<section>{}{}</section>\n", html_element("h2", heading),
                     items.empty() ? "<p>No differences.</p>" : "<ul>" + list + "</ul>");
}

std::string html_group(const DiffGroup& group, const Strips& strips) {
  constexpr auto edges =
      names("fail", "fail", "incomplete", "degraded", "pass", "pass", "untested");
  std::string html = fmt::format(R"(<article class="card edge-{}">{})",
                                 edges.at(static_cast<std::size_t>(group.kind)),
                                 html_element("h3", diff_words::subject(group)));
  for (const diff_words::Line& line : diff_words::lines(group)) {
    html += fmt::format(
        R"(<div class="change">{}<p>{}{}</p>{}</div>)",
        html_element("strong",
                     line.speed != nullptr ? diff_words::percent(line.speed->change) : ""),
        html_text(line.change), html_element("small", line.detail),
        line.speed != nullptr ? strips.of(*line.speed, group.kind == DiffKind::slower) : "");
  }
  if (!group.versions.empty()) {
    const auto marked = [](const std::string& text) {
      return text.ends_with(only_here) ? html_element("mark", text) : html_text(text);
    };
    html += fmt::format(R"(<p class="quiet">Versions: {}</p>)",
                        join(texts_of(group.versions, marked), "; "));
  }
  return html + "</article>\n";
}

std::string html_speeds(const RunDiff& diff, const Strips& strips) {
  const diff_words::SpeedTable table = diff_words::speed_table(diff);
  if (table.rows.empty()) return {};
  std::string html = R"(<section><h2>Speed</h2><div class="scrolls"><table class="list figures">)";
  html += "<thead><tr>";
  for (const std::string& cell : table.head) html += html_element("th", cell);
  html += "<th>Each run</th></tr></thead><tbody>\n";
  for (std::size_t row = 0; row < table.rows.size(); ++row) {
    html += "<tr>";
    for (const std::string& cell : table.rows[row]) html += "<td>" + html_text(cell) + "</td>";
    html += fmt::format("<td>{}</td></tr>\n", strips.of(*table.speeds[row], false));
  }
  return html + "</tbody></table></div>" + html_element("p", table.more) +
         html_element("p",
                      fmt::format("{} Each dot is a run, and the band is the tolerance of {:g}%.",
                                  diff_words::speed_table_notice, 100 * diff.tolerance),
                      "quiet") +
         "</section>\n";
}

std::string html_banner(const RunDiff& diff) {
  constexpr auto looks = names("fail", "incomplete", "pass");
  const std::string sides =
      fmt::format("Before: {}. After: {}. {}.", diff_words::side(diff.before, diff.before_runs),
                  diff_words::side(diff.after, diff.after_runs), diff_words::counts(diff));
  return fmt::format(R"(<header>{}<div class="banner {}">{}<div>{}{}</div></div></header>)",
                     html_element("p", diff.synthetic ? synthetic_notice : "", "synthetic"),
                     looks.at(static_cast<std::size_t>(diff.verdict)),
                     html_element("h1", diff_words::heading(diff.verdict)),
                     html_element("p", diff_words::headline(diff)),
                     html_element("p", sides, "runs"));
}

}  // namespace

std::string diff_html(const RunDiff& diff) {
  const std::string title =
      fmt::format("{}{}: pairqual diff {} {}", diff.synthetic ? "SYNTHETIC " : "",
                  diff_words::heading(diff.verdict), diff.before, diff.after);
  std::string html = fmt::format(
      "{}{}\n<style>\n{}{}</style>\n</head>\n<body>\n{}\n<main class=\"diff\">\n", diff_page_head,
      html_element("title", title), page_css, diff_css, html_banner(diff));
  if (const auto remarks = diff_words::remarks(diff); !remarks.empty())
    html += html_list("Notes", remarks);
  const Strips strips{diff};
  for (const auto& section : diff_words::sections(diff, max_html_groups)) {
    html += html_element("h2", section.title);
    for (const DiffGroup* group : section.groups) html += html_group(*group, strips);
    html += html_element("p", section.more);
  }
  return html + html_speeds(diff, strips) +
         html_list("Versions", diff_words::fact_lines(diff.versions)) +
         html_list("Settings", diff_words::fact_lines(diff.settings)) +
         "</main>\n</body>\n</html>\n";
}

}  // namespace pairqual
