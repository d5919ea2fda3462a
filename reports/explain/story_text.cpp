#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "reports/explain/explain.hpp"
#include "reports/text/text_layout.hpp"
#include "reports/text/wording.hpp"

namespace pairqual {
namespace {

std::string header(const FaultStory& story, std::size_t width) {
  std::string text = paragraph(
      "",
      fmt::format("{} {}: {}", story.case_name,
                  pair_name(story.devices.initiator, story.devices.target, story.directed),
                  story.kind),
      width);
  text += paragraph("",
                    fmt::format("attempt {}{}", story.attempt,
                                story.time ? ", started " + readable_time(*story.time) : ""),
                    width);
  if (story.synthetic) text += paragraph("", synthetic_notice, width);
  return text;
}

std::string observed(const FaultStory& story, std::size_t width) {
  std::string text = "What was observed\n" + paragraph("  ", story.observed, width);
  if (!story.data_landed.empty()) text += paragraph("  Data landed: ", story.data_landed, width);
  if (!story.missing_evidence.empty()) text += paragraph("  ", story.missing_evidence, width);
  return text;
}

std::string moments(std::string_view title, const std::vector<Moment>& list, std::size_t width) {
  if (list.empty()) return "";
  std::string text = fmt::format("{}\n", title);
  for (const Moment& moment : list) {
    text += paragraph(fmt::format("  {:+8.3f} s  ", moment.after_start.count()),
                      (moment.first_fault ? "FIRST FAULT: " : "") + moment.text, width);
  }
  return text;
}

std::string queues(const QueueComparison& comparison, std::size_t width) {
  constexpr std::size_t other_columns = 30;
  std::vector<std::vector<std::string>> rows{{"", "initiator", "target", "source"}};
  std::string too_wide;
  for (const EndComparison& row : comparison.rows) {
    const std::size_t longest = std::max(row.values.initiator.size(), row.values.target.size());
    if (other_columns + 2 * longest <= width) {
      rows.push_back({row.what, row.values.initiator, row.values.target, row.source});
      continue;
    }
    for (const End end : both_ends) {
      too_wide += paragraph(fmt::format("  {} at the {}: ", row.what, name_of(end)),
                            row.values[end], width);
    }
  }
  return one_line(comparison.title) + "\n" + aligned_rows("  ", rows) + too_wide;
}

std::string passage(const Passage& content, std::size_t width) {
  if (content.lines.empty()) return "";
  std::string text = paragraph("", content.title, width);
  for (const std::string& line : content.lines) {
    text +=
        content.verbatim ? fmt::format("  | {}\n", one_line(line)) : paragraph("  - ", line, width);
  }
  return text;
}

}  // namespace

std::string story_text(const FaultStory& story, std::size_t width) {
  std::vector<std::string> parts{header(story, width), observed(story, width),
                                 moments("Timeline", story.timeline, width),
                                 moments("Consequences, not causes", story.consequences, width)};
  for (const QueueComparison& comparison : story.queues) parts.push_back(queues(comparison, width));
  for (const Passage& detail : story.details) parts.push_back(passage(detail, width));
  parts.push_back(passage({"What it means", story.meaning}, width));
  parts.push_back(passage({"What that rules out", story.ruled_out}, width));
  parts.push_back(passage({"What to do next", story.next_steps}, width));
  for (const std::string& command : story.commands)
    parts.back() += command_paragraph("      ", command, width);
  std::erase(parts, "");
  return join(parts, "\n");
}

}  // namespace pairqual
