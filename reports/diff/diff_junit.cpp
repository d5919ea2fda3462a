// A diff as JUnit XML, which is red exactly when the exit code is not 0.
#include <fmt/format.h>

#include "base/text.hpp"
#include "reports/diff/diff_formats.hpp"
#include "reports/diff/diff_words.hpp"
#include "reports/render/formats.hpp"

namespace pairqual {
namespace {

constexpr std::size_t max_junit_groups = 200;

// What still fails, or has nothing to be compared with, is neither a regression nor a pass.
JunitTest::Result junit_result(DiffKind kind) {
  switch (kind) {
    case DiffKind::newly_failing:
    case DiffKind::slower: return JunitTest::Result::failure;
    case DiffKind::lost: return JunitTest::Result::error;
    case DiffKind::still_failing:
    case DiffKind::added: return JunitTest::Result::skipped;
    case DiffKind::newly_passing:
    case DiffKind::faster: break;
  }
  return JunitTest::Result::pass;
}

JunitTest junit_verdict(const RunDiff& diff) {
  constexpr std::array results{JunitTest::Result::failure, JunitTest::Result::error,
                               JunitTest::Result::pass};
  return {"diff",
          "verdict",
          results.at(static_cast<std::size_t>(diff.verdict)),
          std::string{name_of(diff.verdict)},
          diff_words::headline(diff),
          diff_table(diff)};
}

JunitTest junit_group(const DiffGroup& group) {
  const std::vector<diff_words::Line> lines = diff_words::lines(group);
  const std::string kind{name_of(group.kind)};
  std::string details = diff_words::subject(group) + "\n";
  for (const diff_words::Line& line : lines)
    details += fmt::format("{}{}{}\n", line.change, line.detail.empty() ? "" : "; ", line.detail);
  if (!group.versions.empty()) details += "versions: " + join(group.versions, "; ") + "\n";
  return {group.subject, kind, junit_result(group.kind), kind, lines.front().change, details};
}

}  // namespace

std::string diff_junit(const RunDiff& diff) {
  JunitSuite suite{.name = "pairqual diff",
                   .synthetic = diff.synthetic,
                   .properties = {{"verdict", std::string{name_of(diff.verdict)}},
                                  {"before", diff_words::side(diff.before, diff.before_runs)},
                                  {"after", diff_words::side(diff.after, diff.after_runs)},
                                  {"tolerance", fmt::format("{:g}%", 100 * diff.tolerance)},
                                  {"synthetic", diff.synthetic ? "true" : "false"}},
                   .tests = {junit_verdict(diff)}};
  for (const auto& section : diff_words::sections(diff, max_junit_groups)) {
    for (const DiffGroup* group : section.groups) suite.tests.push_back(junit_group(*group));
    if (section.more.empty()) continue;
    const std::string kind{name_of(section.kind)};
    suite.tests.push_back({"other pairs", kind, junit_result(section.kind), kind, section.more});
  }
  return junit_text(suite);
}

}  // namespace pairqual
