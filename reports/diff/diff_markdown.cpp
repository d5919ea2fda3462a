// A diff for a job summary or a merge request.
#include <fmt/format.h>

#include "base/text.hpp"
#include "reports/diff/diff_formats.hpp"
#include "reports/diff/diff_words.hpp"
#include "reports/text/escape.hpp"
#include "reports/text/wording.hpp"

namespace pairqual {
namespace {

constexpr std::size_t max_markdown_groups = 20;

std::string markdown_list(std::string_view heading, const diff_words::Texts& items) {
  std::string text = fmt::format("\n## {}\n\n", heading);
  for (const std::string& item : items) text += fmt::format("- {}\n", markdown_text(item));
  return items.empty() ? text + "No differences.\n" : text;
}

std::string markdown_paragraph(std::string_view text) {
  return text.empty() ? "" : fmt::format("\n{}\n", markdown_text(text));
}

std::string markdown_section(const diff_words::Section& section) {
  std::string text = fmt::format("\n## {}\n", section.title);
  for (const DiffGroup* group : section.groups) {
    text += fmt::format("\n### {}\n\n", markdown_text(diff_words::subject(*group)));
    for (const diff_words::Line& line : diff_words::lines(*group)) {
      text += fmt::format(
          "- {}\n", markdown_text(line.change + (line.detail.empty() ? "" : "; ") + line.detail));
    }
    if (!group->versions.empty())
      text += fmt::format("- **Versions:** {}\n", markdown_text(join(group->versions, "; ")));
  }
  return text + markdown_paragraph(section.more);
}

std::string markdown_speeds(const RunDiff& diff) {
  const diff_words::SpeedTable table = diff_words::speed_table(diff);
  if (table.rows.empty()) return {};
  std::string text = fmt::format("\n## Speed\n\n| {} |\n| {} |\n", join(table.head, " | "),
                                 join(diff_words::Texts(table.head.size(), "---"), " | "));
  for (const diff_words::Texts& row : table.rows)
    text += fmt::format("| {} |\n", join(texts_of(row, markdown_text), " | "));
  return text + markdown_paragraph(table.more) + markdown_paragraph(diff_words::speed_table_notice);
}

}  // namespace

std::string diff_markdown(const RunDiff& diff) {
  std::string text = fmt::format("# pairqual diff: {}\n", diff_words::heading(diff.verdict));
  if (diff.synthetic) text += fmt::format("\n> **{}**\n", synthetic_notice);
  text += markdown_paragraph(diff_words::headline(diff) + ".");
  text += fmt::format("\n- **Before:** {}\n- **After:** {}\n- **Results:** {}\n",
                      markdown_text(diff_words::side(diff.before, diff.before_runs)),
                      markdown_text(diff_words::side(diff.after, diff.after_runs)),
                      diff_words::counts(diff));
  if (const auto remarks = diff_words::remarks(diff); !remarks.empty())
    text += markdown_list("Notes", remarks);
  for (const auto& section : diff_words::sections(diff, max_markdown_groups))
    text += markdown_section(section);
  return text + markdown_speeds(diff) +
         markdown_list("Versions", diff_words::fact_lines(diff.versions)) +
         markdown_list("Settings", diff_words::fact_lines(diff.settings));
}

}  // namespace pairqual
