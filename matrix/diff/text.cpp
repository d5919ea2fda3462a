// diff_text.
#include <fmt/format.h>

#include "base/text.hpp"
#include "matrix/diff/diff.hpp"
#include "matrix/records/pair_count.hpp"

namespace pairqual {
namespace {

constexpr std::size_t max_pairs = 20;

std::string pair_of(const CaseChange& change) {
  return change.case_name == device_check_case ? change.initiator : pair_name(change);
}

// A pair's cases that changed alike share a line, which gives the detail of the first.
std::string section(std::string_view heading, std::span<const CaseChange> changes) {
  if (changes.empty()) return {};
  std::string text = fmt::format("\n{} ({})\n", heading, changes.size());
  std::string pair;
  for (std::size_t pairs = 0; !changes.empty();) {
    const CaseChange& first = changes.front();
    if (pair != pair_of(first)) {
      if (++pairs > max_pairs) {
        return text + fmt::format("  and {} more, which --format json lists\n", changes.size());
      }
      pair = pair_of(first);
      text += fmt::format("  {}\n", pair);
    }
    std::vector<std::string> cases;
    while (!changes.empty() && pair_of(changes[0]) == pair && changes[0].before == first.before &&
           changes[0].after == first.after) {
      cases.push_back(changes[0].case_name);
      changes = changes.subspan(1);
    }
    text +=
        fmt::format("    {}: was {}, now {}\n", list_in_words(cases, 4), first.before, first.after);
    if (!first.detail.empty()) text += fmt::format("      {}\n", first.detail);
  }
  return text;
}

// A change that many hosts or devices share takes one line.
std::string section(std::string_view heading, const std::vector<FactChange>& changes) {
  if (changes.empty()) return fmt::format("\n{}: no differences\n", heading);
  std::map<std::string, std::vector<std::string>> subjects;
  for (const FactChange& change : changes) {
    auto& own = subjects[change.what == "boot_id" ? "rebooted"
                                                  : fmt::format("{}: was {}, now {}", change.what,
                                                                change.before, change.after)];
    if (!change.subject.empty()) own.push_back(change.subject);
  }
  std::string text = fmt::format("\n{}\n", heading);
  for (const auto& [change, where] : subjects) {
    text +=
        fmt::format("  {}{}\n", change, where.empty() ? "" : " (" + list_in_words(where, 4) + ")");
  }
  return text;
}

std::string verdict_line(const RunDiff& diff) {
  std::vector<std::string> counts;
  for (const auto& [changes, words] : {std::pair{&diff.newly_failing, "newly failing"},
                                       {&diff.slower, "slower"},
                                       {&diff.lost, "no longer tested"},
                                       {&diff.still_failing, "still failing"},
                                       {&diff.newly_passing, "newly passing"},
                                       {&diff.faster, "faster"}}) {
    if (!changes->empty()) counts.push_back(fmt::format("{} {}", changes->size(), words));
  }
  counts.push_back(count_of(diff.compared, "result") + " compared");
  constexpr auto headings = names("REGRESSION", "LOST COVERAGE", "NO REGRESSION");
  return fmt::format("\n{}  {}\n", headings[static_cast<std::size_t>(diff.verdict)],
                     join(counts, ", "));
}

}  // namespace

std::string diff_text(const RunDiff& diff) {
  std::string text = fmt::format("Before  {}\nAfter   {}\n", diff.before, diff.after);
  for (const std::string& note : diff.notes) text += fmt::format("Note    {}\n", note);
  text += section("Newly failing", diff.newly_failing);
  text += section(fmt::format("Slower by more than {:g}%", 100 * diff.tolerance), diff.slower);
  text += section("No longer tested", diff.lost);
  text += section("Still failing", diff.still_failing);
  text += section("Newly passing", diff.newly_passing);
  text += section("Faster", diff.faster);
  text += section("Versions", diff.versions);
  text += section("Settings", diff.settings);
  return printable(text + verdict_line(diff));
}

}  // namespace pairqual
