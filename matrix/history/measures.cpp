#include "matrix/history/measures.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "base/sorted.hpp"
#include "base/statistics.hpp"
#include "base/text.hpp"
#include "matrix/outcomes/alike_runs.hpp"
#include "matrix/topology/topology.hpp"

namespace pairqual::diagnosis {
namespace {

using trends::RunNumber;

// What becomes one Measure.
struct Measurements {
  MeasuredAs as;
  TrendFigure figure = TrendFigure::gbps;
  std::vector<Measurement> all;  // by track
};

struct MeasuringJob {
  Timestamp first = Timestamp::max();
  Timestamp last = Timestamp::min();
  bool is_one_row = false;               // of a table that names no job
  std::span<const Timestamp> like_jobs;  // the first time of each job that it stands for
};

// `some` are of one pair in one run. Adds its sample, and those of the runs that it stands for.
void add_samples(const AttemptTable& table, std::span<const Measurement> some, Measure& measure) {
  const Row& last = *some.back().row;
  measure.rows.push_back({measure.samples.size(), &last});
  for (std::uint32_t later = 0; later < last.attempt->weight; ++later) {
    const auto speed_of = [&](const Measurement& one) -> double {
      if (later == 0) return one.speed;
      const AlikeRuns::Others& others = *others_like(table.runs()[one.row->run], *one.row->attempt);
      const std::vector<float>& speeds =
          measure.figure == TrendFigure::gbps ? others.of_gbps : others.of_latency;
      return speeds[later - 1];
    };
    const double speed =
        some.size() == 1 ? speed_of(some[0]) : median_of(transformed(some, speed_of)).value_or(0);
    measure.samples.push_back({some[0].job + later, static_cast<float>(speed)});
  }
}

class MeasureBuilder {
 public:
  MeasureBuilder(const AttemptTable& table, const Chronology& order)
      : table_{table}, order_{order}, by_case_(table.cases().size()) {}

  // The figures of a replaced card only tell when their jobs ran.
  void add(const Cell& cell, bool replaced) {
    const std::set<std::size_t> dated = partly_dated_runs(cell);
    for (const Row& row : cell.rows) {
      const Attempt& attempt = *row.attempt;
      if (!has_planned_figure(attempt) || !attempt.has_result() || order_.is_future(row) ||
          order_.when(row) == Timestamp::max() || (!attempt.time && dated.contains(row.run))) {
        continue;
      }
      for (const TrendFigure figure : {TrendFigure::gbps, TrendFigure::latency_us}) {
        const std::optional<double> speed = trend_speed(attempt, figure);
        if (!speed || !std::isfinite(*speed)) continue;
        const std::uint32_t job = job_of(row);
        if (!replaced)
          add(cell, figure, {.row = &row, .job = job, .speed = static_cast<float>(*speed)});
      }
    }
  }

  std::deque<Measure> finish() {
    std::deque<Measure> measures;
    for (std::vector<Measurements>& of_case : by_case_) {
      const bool several = std::ranges::any_of(
          of_case, [&](const Measurements& one) { return one.as != of_case.front().as; });
      for (Measurements& one : of_case) {
        std::vector<Timestamp> times = number_the_runs(one.all);
        if (times.size() < 2) continue;
        Measure& measure = measures.emplace_back();
        const Row& example = *one.all.front().row;
        measure.workload = example.workload;
        measure.figure = one.figure;
        measure.title = table_.cases()[example.workload];
        if (several) measure.title += fmt::format(" ({})", workload_words(example, one.as));
        measure.times = std::move(times);
        measure.measurements = std::move(one.all);
      }
    }
    return measures;
  }

 private:
  void add(const Cell& cell, TrendFigure figure, Measurement measurement) {
    const MeasuredAs as{table_, *measurement.row};
    std::vector<Measurements>& of_case = by_case_[cell.workload];
    auto own = std::find_if(of_case.rbegin(), of_case.rend(), [&](const Measurements& one) {
      return one.figure == figure && one.as == as;
    });
    std::vector<Measurement>& all =
        (own == of_case.rend() ? of_case.emplace_back(Measurements{as, figure}) : *own).all;
    measurement.track =
        all.empty() ? 0 : all.back().track + (all.back().row < cell.rows.data() ? 1 : 0);
    all.push_back(measurement);
  }

  std::uint32_t job_of(const Row& row) {
    const bool of_many = order_.is_import(row) && row.attempt->time;
    const ImportedJob within = of_many ? imported_job_of(*row.attempt) : ImportedJob{0, -1};
    const auto [entry, is_new] = job_numbers_.try_emplace({row.run, within}, jobs_.size());
    if (is_new) {
      const StoredRun& run = table_.runs()[row.run];
      jobs_.push_back(
          {.is_one_row = of_many && !run.record.jobs.contains(std::to_string(within.first))});
      if (run.alike) jobs_.back().like_jobs = run.alike->first_figures;
    }
    MeasuringJob& job = jobs_[entry->second];
    job.first = std::min(job.first, order_.when(row));
    job.last = std::max(job.last, order_.when(row));
    return entry->second;
  }

  // Turns each `job` into the number of its run, and gives the runs' times. A busy night must be
  // one run, however many jobs or rows it has. So a run ends only at a pause, or when a pair comes
  // again.
  std::vector<Timestamp> number_the_runs(std::vector<Measurement>& all) const {
    std::vector<Measurement*> in_order = transformed(all, [](Measurement& one) { return &one; });
    const auto place = [&](const Measurement* one) {
      return std::pair{jobs_[one->job].first, one->job};
    };
    std::ranges::stable_sort(in_order, {}, place);
    using Duration = Timestamp::duration;
    const Duration moment =
        std::min<Duration>((place(in_order.back()).first - place(in_order.front()).first) / 100,
                           std::chrono::hours{6});
    const Duration pause = std::max<Duration>(moment, std::chrono::minutes{30});
    std::vector<Timestamp> times;
    std::vector<std::size_t> runs_at_last_visit(all.back().track + 1, SIZE_MAX);
    Timestamp busy_until;
    for (auto first = in_order.begin(), end = first; first != in_order.end(); first = end) {
      const std::uint32_t number = (*first)->job;
      end = std::find_if(first, in_order.end(),
                         [&](const Measurement* one) { return one->job != number; });
      const MeasuringJob& job = jobs_[number];
      const bool repeats = std::any_of(first, end, [&](const Measurement* one) {
        return runs_at_last_visit[one->track] == times.size();
      });
      if (times.empty() || job.first - busy_until > pause ||
          (repeats && (!job.is_one_row || job.first - times.back() > moment))) {
        times.push_back(job.first);
        busy_until = job.last;
      }
      busy_until = std::max(busy_until, job.last);
      const auto run = static_cast<RunNumber>(times.size() - 1);
      // Each of them has the same pairs again.
      times.insert(times.end(), job.like_jobs.begin(), job.like_jobs.end());
      for (Measurement* one : std::span{first, end}) {
        runs_at_last_visit[one->track] = times.size();
        one->job = run;
      }
    }
    return times;
  }

  [[nodiscard]] std::string workload_words(const Row& row, const MeasuredAs& as) const {
    constexpr std::size_t longest = 40;
    if (as.bytes > 0) return format_size(as.bytes);
    const std::vector<Workload>& workloads = table_.runs()[row.run].record.workloads;
    const auto own = std::ranges::find(workloads, as.workload, &Workload::digest);
    if (own != workloads.end()) {
      std::string parts = join(
          texts_of(own->parts, [](const auto& part) { return part.first + "=" + part.second; }),
          ", ");
      if (!parts.empty() && parts.size() <= longest) return parts;
    }
    return "workload " + as.workload.str().substr(0, 8);
  }

  const AttemptTable& table_;
  const Chronology& order_;
  std::vector<std::vector<Measurements>> by_case_;
  std::map<std::pair<std::size_t, ImportedJob>, std::uint32_t> job_numbers_;
  std::vector<MeasuringJob> jobs_;
};

}  // namespace

std::optional<double> trend_speed(const Attempt& attempt, TrendFigure figure) {
  if (figure == TrendFigure::gbps)
    return attempt.gbps ? std::optional{std::log(*attempt.gbps)} : std::nullopt;
  return attempt.latency ? std::optional{-std::log(attempt.latency->p50_us)} : std::nullopt;
}

void Measure::take_samples(const AttemptTable& table) {
  std::vector<Measurement> all = std::move(measurements);
  const auto place = [](const Measurement& one) { return std::pair{one.track, one.job}; };
  if (!std::ranges::is_sorted(all, {}, place)) std::ranges::stable_sort(all, {}, place);
  speeds.runs = static_cast<RunNumber>(times.size());
  std::size_t most = 0;
  for (const Measurement& one : all) most += one.row->attempt->weight;
  samples.reserve(most);  // the tracks refer to them
  rows.reserve(all.size());
  std::vector<trends::Track>& tracks = speeds.tracks;
  for (auto first = all.begin(), end = first; first != all.end(); first = end) {
    end = std::find_if(first, all.end(),
                       [&](const Measurement& one) { return place(one) != place(*first); });
    if (first->track == tracks.size()) {
      const Link link = first->row->link();
      tracks.push_back({link.pair, link.undirected, std::span{samples}.last(0)});
    }
    add_samples(table, {first, end}, *this);
    tracks.back().samples = {tracks.back().samples.data(), &samples.back() + 1};
  }
}

void Measure::drop_samples() {
  speeds = {};
  samples = std::vector<trends::Sample>{};
  rows = std::vector<SampledRow>{};
}

const Row& Measure::row_of(const trends::Sample& sample) const {
  const auto position = static_cast<std::size_t>(&sample - samples.data());
  if (rows.size() == samples.size()) return *rows[position].row;
  return *std::prev(std::ranges::upper_bound(rows, position, {}, &SampledRow::first_sample))->row;
}

double Measure::figure_of(double speed) const {
  const double value = std::exp(figure == TrendFigure::gbps ? speed : -speed);
  const double unit = std::pow(10, 4 - std::floor(std::log10(value)));
  return std::isnormal(unit) ? std::round(value * unit) / unit : 0;
}

std::deque<Measure> measures_of(const AttemptTable& table, const Chronology& order,
                                const Standings& standings) {
  if (table.runs().size() == 1 && !table.runs()[0].record.is_imported()) return {};
  MeasureBuilder builder{table, order};
  for (const Cell& cell : Prefetched{table.cells()}) {
    const Pair pair = cell.link.pair;
    if (table.is_load_case(cell.workload)) continue;
    builder.add(cell, standings.is_replaced(pair.initiator) || standings.is_replaced(pair.target));
  }
  return builder.finish();
}

std::vector<trends::DeviceTraits> traits_of(const AttemptTable& table) {
  std::map<std::string, std::uint32_t> numbers;
  const auto number_of = [&](const std::string& name) {
    if (name.empty() || name == unknown_fact) return trends::DeviceTraits::unknown;
    return numbers.try_emplace(name, numbers.size()).first->second;
  };
  std::vector<trends::DeviceTraits> traits;
  for (DeviceIndex device = 0; device < table.devices().size(); ++device) {
    const DeviceInventory* facts = table.inventory(device);
    const Placement& place = table.placements()[device];
    traits.push_back({.host = number_of(table.hosts()[table.host_of(device)]),
                      .model = number_of(facts == nullptr ? "" : model_of(*facts)),
                      .leaf_switch = number_of(place.leaf_switch),
                      .rail = number_of(rail_of(place))});
  }
  return traits;
}

}  // namespace pairqual::diagnosis
