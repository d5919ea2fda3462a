#include "reports/diff/diff_words.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "base/sorted.hpp"
#include "base/text.hpp"
#include "matrix/records/pair_count.hpp"
#include "reports/text/wording.hpp"

namespace pairqual::diff_words {
namespace {

constexpr std::size_t max_lines_of_a_group = 12;
constexpr std::size_t max_speed_rows = 64;
constexpr std::size_t max_fact_lines = 60;
constexpr std::size_t max_remarks = 40;

constexpr std::array all_kinds{DiffKind::newly_failing, DiffKind::slower,        DiffKind::lost,
                               DiffKind::still_failing, DiffKind::newly_passing, DiffKind::faster,
                               DiffKind::added};

std::string_view title_of(DiffKind kind) {
  constexpr auto titles = names("Newly failing", "Slower", "No longer tested", "Still failing",
                                "Newly passing", "Faster", "Not tested before");
  return titles.at(static_cast<std::size_t>(kind));
}

std::string more_in_json(std::uint64_t count) {
  return fmt::format("and {} more, which --format json lists", grouped(count));
}

Texts at_most(std::size_t most, Texts texts) {
  if (const std::size_t count = texts.size(); count > most + 1) {
    texts.resize(most);
    texts.push_back(more_in_json(count - most));
  }
  return texts;
}

// In their own order.
std::vector<const DiffSpeed*> largest_moves(const std::vector<DiffSpeed>& speeds,
                                            std::size_t most) {
  auto chosen = transformed(speeds, [](const DiffSpeed& speed) { return &speed; });
  std::ranges::stable_sort(chosen, {}, [](const DiffSpeed* one) { return -std::abs(one->change); });
  chosen.resize(std::min(chosen.size(), most));
  std::ranges::sort(chosen);
  return chosen;
}

std::string sentence_of(const DiffGroup& group) {
  if (group.kind == DiffKind::slower) {
    const DiffSpeed& worst = *largest_moves(group.speeds, 1).front();
    return fmt::format(
        "{}: {:.0f}% {} in {}{}", group.subject, 100 * std::abs(worst.change),
        worst.measure == DiffMeasure::bandwidth ? "less bandwidth" : "more latency", name(worst),
        group.speeds.size() > 1 ? fmt::format(" (worst of {})", group.speeds.size()) : "");
  }
  return fmt::format("{}: {}", group.subject, lower_case(title_of(group.kind)));
}

std::string of_both(std::uint64_t before, std::uint64_t after) {
  return grouped(before) + " / " + grouped(after);
}

}  // namespace

std::string_view heading(DiffVerdict verdict) {
  constexpr auto headings = names("REGRESSION", "LOST COVERAGE", "NO REGRESSION");
  return headings.at(static_cast<std::size_t>(verdict));
}

std::string headline(const RunDiff& diff) {
  if (diff.verdict == DiffVerdict::no_regression) {
    return fmt::format(
        "Nothing newly fails{}{}",
        diff.speeds.empty() ? ", and no speed was measured on both sides"
                            : fmt::format(", and nothing is clearly slower by more than {:g}%",
                                          100 * diff.tolerance),
        diff.still_failing.empty() ? "" : ". Some of what failed before still fails");
  }
  const bool regression = diff.verdict == DiffVerdict::regression;
  Texts parts = regression ? Texts{} : diff.incomplete_reasons;
  for (const DiffGroup& group : diff.groups) {
    if (regression ? group.kind <= DiffKind::slower : group.kind == DiffKind::lost)
      parts.push_back(sentence_of(group));
  }
  if (parts.size() > 3) {
    parts.resize(2);
    parts.emplace_back("and more");
  }
  return join(parts, "; ");
}

std::string counts(const RunDiff& diff) {
  Texts parts;
  for (const DiffKind kind : all_kinds) {
    if (const std::size_t count = diff.changes(kind).size(); count > 0)
      parts.push_back(fmt::format("{} {}", count, lower_case(title_of(kind))));
  }
  parts.push_back(count_of(diff.compared, "result") + " compared");
  return join(parts, ", ");
}

std::string side(const std::string& name, std::span<const std::string> runs) {
  if (runs.size() == 1 && runs.front() == name) return name;
  return fmt::format("{} ({})", name, count_of(runs.size(), "run"));
}

Texts remarks(const RunDiff& diff) {
  Texts all = diff.incomplete_reasons;
  for (const std::string& note : diff.notes) add_once(all, note);
  return at_most(max_remarks, std::move(all));
}

std::vector<Section> sections(const RunDiff& diff, std::size_t most_groups) {
  std::vector<Section> all;
  for (const DiffKind kind : all_kinds) {
    std::uint64_t left = diff.changes(kind).size();
    if (left == 0) continue;
    const std::string limit =
        kind == DiffKind::slower ? fmt::format(" by more than {:g}%", 100 * diff.tolerance) : "";
    Section& section = all.emplace_back(
        Section{kind, fmt::format("{}{} ({})", title_of(kind), limit, grouped(left))});
    for (const DiffGroup& group : diff.groups) {
      if (group.kind != kind || section.groups.size() == most_groups) continue;
      section.groups.push_back(&group);
      left -= group.results;
    }
    if (left > 0) section.more = more_in_json(left);
  }
  return all;
}

std::string subject(const DiffGroup& group) {
  if (group.scope == DiffScope::pair || group.pairs == 0) return group.subject;
  if (group.scope == DiffScope::all) return fmt::format("all {} pairs", grouped(group.pairs));
  if (group.scope == DiffScope::most) return fmt::format("most pairs ({})", grouped(group.pairs));
  return fmt::format("{} ({})", group.subject, count_of(group.pairs, "pair"));
}

std::vector<Line> lines(const DiffGroup& group) {
  std::vector<Line> all;
  for (const DiffSpeed* speed : largest_moves(group.speeds, max_lines_of_a_group)) {
    const bool once = speed->before.samples + speed->after.samples == 2;
    all.push_back(
        {fmt::format("{}: was {}, now {} ({})", name(*speed), figure(*speed, speed->before.value),
                     figure(*speed, speed->after.value), percent(speed->change)),
         once ? "measured once, so confirm it with --repeat" : basis(*speed), speed});
  }
  for (const DiffOutcome& outcome : group.outcomes) {
    if (all.size() == max_lines_of_a_group) break;
    all.push_back({fmt::format("{}: was {}, now {}", list_in_words(outcome.cases, 4),
                               outcome.before, outcome.after),
                   outcome.detail});
  }
  if (const std::size_t left = group.speeds.size() + group.outcomes.size() - all.size(); left > 0)
    all.push_back({more_in_json(left)});
  return all;
}

std::string name(const DiffSpeed& speed) {
  return speed.workload.empty() ? speed.case_name
                                : fmt::format("{} ({})", speed.case_name, speed.workload);
}

std::string figure(const DiffSpeed& speed, double value) {
  return readable_figure(value) + (speed.measure == DiffMeasure::bandwidth ? " Gb/s" : " us");
}

std::string percent(double change) {
  return std::abs(change) < 0.0005 ? "0.0%" : fmt::format("{:+.1f}%", 100 * change);
}

std::string basis(const DiffSpeed& speed) {
  const auto words = [](const DiffFigure& one) {
    return fmt::format("{} in {}", count_of(one.samples, "sample"), count_of(one.runs, "run"));
  };
  const std::string before = words(speed.before);
  const std::string after = words(speed.after);
  return before == after ? before + " on each side"
                         : fmt::format("{} before, {} after", before, after);
}

SpeedTable speed_table(const RunDiff& diff) {
  SpeedTable table{
      .head = {"Case", "Before", "After", "Change", "Noise", "Pairs", "Runs", "Samples"},
      .speeds = largest_moves(diff.speeds, max_speed_rows)};
  for (const DiffSpeed* speed : table.speeds) {
    table.rows.push_back({name(*speed), figure(*speed, speed->before.value),
                          figure(*speed, speed->after.value), percent(speed->change),
                          speed->noise ? fmt::format("{:.0f}%", 100 * *speed->noise) : "unknown",
                          grouped(speed->pairs), of_both(speed->before.runs, speed->after.runs),
                          of_both(speed->before.samples, speed->after.samples)});
  }
  if (table.rows.size() < diff.speeds.size())
    table.more = more_in_json(diff.speeds.size() - table.rows.size());
  return table;
}

Texts fact_lines(std::span<const FactChange> changes) {
  std::map<std::string, Texts> subjects;
  for (const FactChange& change : changes) {
    auto& own = subjects[change.what == "boot_id" ? "rebooted"
                                                  : fmt::format("{}: was {}, now {}", change.what,
                                                                change.before, change.after)];
    if (!change.subject.empty()) own.push_back(change.subject);
  }
  // A new GUID or address on each device must not crowd out the one new firmware.
  auto order = transformed(subjects, [](const auto& entry) { return &entry; });
  if (order.size() > max_fact_lines)
    std::ranges::stable_sort(order, {},
                             [](const auto* entry) { return -std::ssize(entry->second); });
  return at_most(max_fact_lines, texts_of(order, [](const auto* entry) {
                   return entry->second.empty() ? entry->first
                                                : fmt::format("{} ({})", entry->first,
                                                              list_in_words(entry->second, 4));
                 }));
}

}  // namespace pairqual::diff_words
