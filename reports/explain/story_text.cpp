#include <fmt/core.h>

#include "base/text.hpp"
#include "reports/explain/explain.hpp"
#include "reports/render/text_layout.hpp"
#include "reports/render/wording.hpp"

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

std::string queues(const QueueComparison& comparison) {
  std::vector<std::vector<std::string>> rows{{"", "initiator", "target", "source"}};
  for (const Comparison& row : comparison.rows) {
    rows.push_back({row.what, row.values.initiator, row.values.target, row.source});
  }
  return one_line(comparison.title) + "\n" + aligned_rows("  ", rows);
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
  for (const QueueComparison& comparison : story.queues) parts.push_back(queues(comparison));
  for (const Passage& detail : story.details) parts.push_back(passage(detail, width));
  parts.push_back(passage({"What it means", story.meaning}, width));
  parts.push_back(passage({"What that rules out", story.ruled_out}, width));
  parts.push_back(passage({"What to do next", story.next_steps}, width));
  std::erase(parts, "");
  return join(parts, "\n");
}

}  // namespace pairqual
