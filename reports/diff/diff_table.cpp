// A diff for a terminal. The verdict comes last, where the eye is when the output ends.
#include <fmt/format.h>

#include "base/text.hpp"
#include "reports/diff/diff_formats.hpp"
#include "reports/diff/diff_words.hpp"
#include "reports/text/text_layout.hpp"

namespace pairqual {
namespace {

constexpr std::size_t max_table_groups = 20;

std::string indented(std::size_t spaces, std::string_view text) {
  return text.empty() ? "" : std::string(spaces, ' ') + one_line(text) + "\n";
}

std::string plain_section(const diff_words::Section& section) {
  std::string text = fmt::format("\n{}\n", section.title);
  for (const DiffGroup* group : section.groups) {
    text += indented(2, diff_words::subject(*group));
    for (const diff_words::Line& line : diff_words::lines(*group))
      text += indented(4, line.change) + indented(6, line.detail);
    if (!group->versions.empty()) text += indented(4, "versions: " + join(group->versions, "; "));
  }
  return text + indented(2, section.more);
}

std::string plain_speeds(const RunDiff& diff) {
  diff_words::SpeedTable table = diff_words::speed_table(diff);
  if (table.rows.empty()) return {};
  table.rows.insert(table.rows.begin(), table.head);
  return "\nSpeed\n" + aligned_rows("  ", table.rows) + indented(2, table.more) +
         indented(2, diff_words::speed_table_notice);
}

std::string plain_facts(std::string_view heading, std::span<const FactChange> changes) {
  if (changes.empty()) return fmt::format("\n{}: no differences\n", heading);
  std::string text = fmt::format("\n{}\n", heading);
  for (const std::string& line : diff_words::fact_lines(changes)) text += indented(2, line);
  return text;
}

}  // namespace

std::string diff_table(const RunDiff& diff) {
  std::string text = indented(0, "Before  " + diff_words::side(diff.before, diff.before_runs)) +
                     indented(0, "After   " + diff_words::side(diff.after, diff.after_runs));
  for (const std::string& remark : diff_words::remarks(diff))
    text += indented(0, "Note    " + remark);
  for (const auto& section : diff_words::sections(diff, max_table_groups))
    text += plain_section(section);
  text += plain_speeds(diff);
  text += plain_facts("Versions", diff.versions) + plain_facts("Settings", diff.settings);
  const std::string_view heading = diff_words::heading(diff.verdict);
  return text + fmt::format("\n{}\n{}  {}\n", one_line(diff_words::headline(diff)), heading,
                            diff_words::counts(diff));
}

}  // namespace pairqual
