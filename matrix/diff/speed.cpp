#include "matrix/diff/speed.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/sorted.hpp"
#include "base/statistics.hpp"
#include "base/text.hpp"

namespace pairqual::diffing {
namespace {

// Of a false alarm about a pair, about a device, and about all pairs: each in a whole diff.
constexpr double false_alarm_chance = 0.01;
constexpr double largest_figure = 1e12;  // so that no ratio of two overflows
constexpr std::size_t max_runs_shown = 40;
constexpr std::size_t max_doubts = 5;

// Retests and controls run alone, and are faster for it.
std::optional<double> sample_of(const Attempt& attempt, DiffMeasure measure) {
  if (attempt.purpose != Purpose::planned || attempt.outcome != Outcome::pass) return std::nullopt;
  if (measure == DiffMeasure::bandwidth) return attempt.gbps;
  return attempt.latency ? std::optional{attempt.latency->p50_us} : std::nullopt;
}

struct SideSamples {
  SideSamples(const Cell& cell, DiffMeasure measure) {
    std::vector<double> of_run;
    for (std::size_t index = 0; index < cell.rows.size(); ++index) {
      const Row& row = cell.rows[index];
      if (const auto sample = sample_of(*row.attempt, measure))
        of_run.push_back(std::clamp(*sample, 0.0, largest_figure));
      if (of_run.empty() || (index + 1 < cell.rows.size() && cell.rows[index + 1].run == row.run))
        continue;
      std::ranges::sort(of_run);
      count += of_run.size();
      spread = std::max(spread, spread_of(of_run));
      medians.push_back({row.run, median_of(of_run).value_or(0)});
      of_run.clear();
    }
  }

  // As a Series holds them.
  [[nodiscard]] std::vector<RunValue> deviations(double was) && {
    double mean = 0;
    for (RunValue& one : medians) {
      one.value = std::log(std::max(one.value / was, least_ratio));
      mean += one.value / static_cast<double>(medians.size());
    }
    for (RunValue& one : medians) one.value -= mean;
    return std::move(medians);
  }

  std::vector<RunValue> medians;
  std::uint64_t count = 0;
  double spread = 0;
};

// What the variants of a case, or the rows of a program's table, have in common. Else empty.
std::string sweep_of(const std::string& case_name) {
  const std::size_t slash = case_name.rfind('/');
  if (slash != std::string::npos && to_number(case_name.substr(slash + 1)))
    return case_name.substr(0, slash + 1);
  const std::size_t open = case_name.find('[');
  const std::size_t close = case_name.rfind(']');
  if (open == std::string::npos || close == std::string::npos) return "";
  return case_name.substr(0, open) + case_name.substr(close);
}

struct SweptFigure {
  Measured* figure = nullptr;
  const std::string* case_name = nullptr;
};

// Of one pair's variants, in their order. A real change is alike in neighbours, so the steps
// between them are noise. That becomes the spread of each change that its neighbours do not share.
// Returns those that are beyond the tolerance, but within the noise.
std::vector<SweptFigure> excuse_lone_changes(std::span<const SweptFigure> curve, double tolerance) {
  constexpr std::size_t fewest_variants = 8;
  constexpr std::size_t window = 5;
  if (curve.size() < fewest_variants) return {};
  const std::vector<double> changes = transformed(curve, [](const SweptFigure& one) {
    return std::log(std::max(one.figure->is / one.figure->was, least_ratio));
  });
  std::vector<double> steps;
  for (std::size_t at = 1; at < changes.size(); ++at)
    steps.push_back(std::abs(changes[at] - changes[at - 1]));
  const auto count = static_cast<double>(curve.size());
  const double deviation = 1.4826 * median_of(std::move(steps)).value_or(0) / std::numbers::sqrt2;
  const double noise = critical_t(false_alarm_chance / count, count) * deviation;
  std::vector<SweptFigure> excused;
  for (std::size_t at = 0; at < changes.size(); ++at) {
    const std::size_t first = std::min(at - std::min(at, window / 2), changes.size() - window);
    const auto near = std::span{changes}.subspan(first, window);
    const double around = median_of(std::vector<double>(near.begin(), near.end())).value_or(0);
    const bool shared = around * changes[at] > 0 && std::abs(std::expm1(around)) > tolerance;
    if (shared || std::abs(changes[at]) > noise) continue;
    Measured& one = *curve[at].figure;
    const double spread = one.was * std::abs(std::expm1(std::copysign(noise, changes[at])));
    const double move = std::abs(one.is - one.was);
    if (move > std::max(tolerance * one.was, one.spread.value_or(0))) excused.push_back(curve[at]);
    one.spread = std::max(one.spread.value_or(0), spread);
  }
  return excused;
}

// Puts the shifts of one family into the diff.
class FamilyReport {
 public:
  FamilyReport(const Family& family, DiffSpeed names, double chance, RunDiff& diff, Groups& groups)
      : family_{family},
        noise_{family, chance},
        names_{std::move(names)},
        diff_{diff},
        groups_{groups},
        // One run on each side cannot show how far a whole run or device moves by chance. So only a
        // pair's own figures count there, unless the user asks for a closer look.
        pools_pairs_{diff.has_sets() || diff.tolerance < default_tolerance} {}

  void add(std::vector<std::string>& doubts) {
    diff_.speeds.push_back(speed_of(first_indexes(family_.pairs.size())));
    const bool latency = names_.measure == DiffMeasure::latency;
    const Shifts worse = find_shifts(family_, noise_, latency, diff_.tolerance);
    add(DiffKind::slower, worse, doubts);
    if (worse.in_doubt) doubts.push_back(doubt("all pairs", diff_.speeds.back()));
    add(DiffKind::faster, find_shifts(family_, noise_, !latency, diff_.tolerance), doubts);
  }

 private:
  [[nodiscard]] static std::string doubt(const std::string& subject, const DiffSpeed& speed) {
    return fmt::format("{} on {} ({:+.0f}%)", speed.case_name, subject, 100 * speed.change);
  }

  void add(DiffKind kind, const Shifts& found, std::vector<std::string>& doubts) {
    PairIndexes listed;
    for (const Shift& shift : found.shifts) {
      const std::size_t earlier = listed.size();
      for (const std::uint32_t pair : shift.pairs) {
        if (pools_pairs_ ? found.beyond[pair] : found.alone[pair]) listed.push_back(pair);
      }
      if (listed.size() == earlier) {
        if (kind == DiffKind::slower)
          doubts.push_back(
              doubt(groups_.subject(shift.scope, shift.devices), speed_of(shift.pairs)));
        continue;
      }
      const bool directed =
          shift.scope != DiffScope::pair || !family_.pairs[shift.pairs.front()].link.undirected;
      DiffGroup* const group = groups_.find(kind, shift.scope, shift.devices, directed);
      if (group == nullptr) continue;
      group->speeds.push_back(speed_of(shift.pairs));
      group->pairs = std::max<std::uint64_t>(group->pairs, shift.pairs.size());
      group->results += listed.size() - earlier;
    }
    std::ranges::sort(listed);
    for (const std::uint32_t pair : listed) diff_.changes(kind).push_back(change_of(pair));
  }

  [[nodiscard]] std::optional<double> noise_of(std::uint32_t pair) const {
    if (!noise_.within_runs.empty()) return noise_.within_runs[pair];
    const double move = noise_.pair_t * noise_.errors[pair];
    return names_.measure == DiffMeasure::latency ? std::expm1(std::min(move, 10.0))
                                                  : -std::expm1(-move);
  }

  [[nodiscard]] CaseChange change_of(std::uint32_t pair) const {
    const Measured& one = family_.pairs[pair];
    const std::string_view unit = names_.measure == DiffMeasure::bandwidth ? "Gb/s" : "us";
    std::string detail = fmt::format("{:+.0f}%", 100 * (one.is - one.was) / one.was);
    if (noise_.within_runs.empty()) {
      detail += fmt::format(
          "; {} and {} before, {} and {} after", count_of(family_.series[pair][0].size(), "run"),
          count_of(one.samples[0], "sample"), count_of(family_.series[pair][1].size(), "run"),
          count_of(one.samples[1], "sample"));
    } else {
      if (const auto noise = noise_of(pair))
        detail += fmt::format("; results within each run vary by {:.0f}%", 100 * *noise);
      if (!one.spread) detail += "; measured once, so confirm it with --repeat";
    }
    return {groups_.name(one.link.pair.initiator),
            groups_.name(one.link.pair.target),
            !one.link.undirected,
            names_.case_name,
            fmt::format("{:.2f} {}", one.was, unit),
            fmt::format("{:.2f} {}", one.is, unit),
            std::move(detail),
            names_.workload};
  }

  [[nodiscard]] DiffSpeed speed_of(const PairIndexes& pairs) const {
    DiffSpeed speed = names_;
    speed.pairs = pairs.size();
    std::vector<double> before;
    std::vector<double> ratios;
    std::vector<double> noises;
    for (const std::uint32_t pair : pairs) {
      const Measured& one = family_.pairs[pair];
      before.push_back(one.was);
      ratios.push_back(one.is / one.was);
      if (const auto noise = noise_of(pair)) noises.push_back(*noise);
      speed.before.samples += one.samples[0];
      speed.after.samples += one.samples[1];
    }
    const double ratio = median_of(std::move(ratios)).value_or(1);
    speed.before.value = median_of(std::move(before)).value_or(0);
    speed.after.value = speed.before.value * ratio;
    speed.change = ratio - 1;
    speed.noise = median_of(std::move(noises));
    const Series runs = combined(family_.series, pairs);
    set_runs(speed.before, runs[0]);
    set_runs(speed.after, runs[1]);
    return speed;
  }

  static void set_runs(DiffFigure& figure, const std::vector<RunValue>& runs) {
    figure.runs = runs.size();
    const double middle = median_value(runs);
    for (const RunValue& run : std::span{runs}.last(std::min(runs.size(), max_runs_shown)))
      figure.by_run.push_back(figure.value * std::exp(run.value - middle));
  }

  const Family& family_;
  const FamilyNoise noise_;
  const DiffSpeed names_;
  RunDiff& diff_;
  Groups& groups_;
  const bool pools_pairs_;
};

}  // namespace

void SpeedComparison::add(const Cell& before, const Cell& after, const CaseChange& names) {
  for (const DiffMeasure measure : {DiffMeasure::bandwidth, DiffMeasure::latency}) {
    SideSamples earlier{before, measure};
    SideSamples later{after, measure};
    const double was = median_value(earlier.medians);
    if (was < 1 / largest_figure || later.count == 0) continue;
    NamedFamily& named = families_[{after.workload, names.workload, measure}];
    named.case_name = names.case_name;
    Measured& one = named.family.pairs.emplace_back(
        Measured{after.link, was, median_value(later.medians), {earlier.count, later.count}});
    if (earlier.count + later.count > 2) one.spread = std::max(earlier.spread, later.spread);
    named.family.series.push_back(
        {std::move(earlier).deviations(was), std::move(later).deviations(was)});
  }
}

// A few pairs in one run on each side show no noise, and among dozens of variants one always moves
// by more than the tolerance. But the variants of a pair show it together.
void SpeedComparison::borrow_noise_in_sweeps(double tolerance, std::vector<std::string>& doubts) {
  constexpr std::size_t few_pairs = 8;
  std::map<std::tuple<std::string, DiffMeasure, Link>, std::vector<SweptFigure>> curves;
  for (auto& [key, named] : families_) {
    const std::string sweep = sweep_of(named.case_name);
    Family& family = named.family;
    if (sweep.empty() || family.pairs.size() >= few_pairs) continue;
    for (std::size_t pair = 0; pair < family.pairs.size(); ++pair) {
      if (family.series[pair][0].size() + family.series[pair][1].size() > 2) continue;
      curves[{sweep, std::get<DiffMeasure>(key), family.pairs[pair].link}].push_back(
          {&family.pairs[pair], &named.case_name});
    }
  }
  for (const auto& [key, curve] : curves) {
    for (const SweptFigure& one : excuse_lone_changes(curve, tolerance)) {
      const double change = one.figure->is / one.figure->was - 1;
      if ((change > 0) == (std::get<DiffMeasure>(key) == DiffMeasure::latency))
        doubts.push_back(fmt::format("{} on one pair ({:+.0f}%)", *one.case_name, 100 * change));
    }
  }
}

void SpeedComparison::report(RunDiff& diff, Groups& groups) {
  std::vector<std::string> doubts;
  borrow_noise_in_sweeps(diff.tolerance, doubts);
  for (const auto& [key, named] : families_) {
    const DiffSpeed names{named.case_name, std::get<std::string>(key), std::get<DiffMeasure>(key)};
    FamilyReport{named.family, names, false_alarm_chance / static_cast<double>(families_.size()),
                 diff, groups}
        .add(doubts);
  }
  if (doubts.empty()) return;
  diff.notes.push_back(
      fmt::format("these look slower, but that may be noise. More runs on each side would tell: {}",
                  short_list(doubts, max_doubts)));
}

}  // namespace pairqual::diffing
