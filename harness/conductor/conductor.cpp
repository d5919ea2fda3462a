#include "harness/conductor/conductor.hpp"

#include <fmt/format.h>

#include "base/free_memory.hpp"
#include "matrix/findings/next_tests.hpp"
#include "matrix/records/pair_count.hpp"

namespace pairqual {
namespace {

// A command's sub-case is run by running the command.
std::optional<std::size_t> case_that_runs(const PlanOptions& options, const std::string& name) {
  for (std::size_t index = 0; options.command && index < options.cases.size(); ++index) {
    if (name.starts_with(options.cases[index].name + "/")) return index;
  }
  return options.index_of_case(name);
}

}  // namespace

Conductor::Conductor(const RunnerContext& context, Runner& runner, Progress& progress,
                     std::vector<Pair> order)
    : cluster_{context.cluster},
      options_{context.plan},
      journal_{context.journal},
      dispatcher_{context, runner, progress},
      sweeps_{context.fleet, options_, dispatcher_, journal_, progress, std::move(order)},
      load_{options_, dispatcher_, journal_} {}

std::optional<std::string> Conductor::run(const PairSet& allowed) {
  const Seconds began = cluster_.elapsed();
  Plan& plan = journal_.record().plan;
  std::uint32_t repetition = 0;
  while (repetition < plan.repeat && run_repetition(repetition)) ++repetition;
  const bool cut_short = dispatcher_.left_out_for_time();
  if (options_.duration) {
    // These repetitions join the plan only once whole, so that the last one's rest is not missed.
    dispatcher_.stop_starting_at(began + *options_.duration);
    while (repetition == plan.repeat && run_repetition(repetition)) plan.repeat = ++repetition;
    dispatcher_.stop_starting_at(std::nullopt);
  }
  give_back_free_memory();
  if (options_.retests > 0) {
    load_.run_follow_ups();
    run_follow_ups(allowed);
  }
  dispatcher_.close_devices();
  if (std::string reason = dispatcher_.what_cut_it_short(); !reason.empty()) return reason;
  if (!cut_short && !dispatcher_.cut_one_off()) return std::nullopt;
  // Load rounds are the same in every job, so what is left of them is no later job's plan.
  if (sweeps_.follows_history() && !dispatcher_.cut_one_off() && plan.load.empty()) {
    keep_only_finished_pairs();
    if (plan.pairs.size() > 0) return std::nullopt;
  }
  return fmt::format("--time-limit {} ended it", format_duration(*options_.time_limit));
}

std::vector<DeviceIndex> Conductor::run_round(const PairSet& allowed, Seconds turns) {
  dispatcher_.stop_taking_pairs_at(cluster_.elapsed() + turns);
  sweeps_.run(0);
  dispatcher_.stop_taking_pairs_at(std::nullopt);
  if (options_.retests > 0) run_follow_ups(allowed);
  dispatcher_.close_devices();
  journal_.record().plan.pairs = sweeps_.finished_pairs(0);
  return dispatcher_.devices_in_use();
}

bool Conductor::run_repetition(std::uint32_t repetition) {
  return (options_.pair_cases().empty() || sweeps_.run(repetition)) && load_.run(repetition);
}

// With --history, what one short job leaves is the next one's plan, and no gap in this one's.
void Conductor::keep_only_finished_pairs() {
  RunRecord& record = journal_.record();
  const std::size_t planned = record.plan.pairs.size();
  record.plan.pairs = sweeps_.finished_pairs(record.plan.repeat - 1);
  record.warnings.push_back(fmt::format(
      "the time limit allowed {} of {}; later jobs with the same --history test the rest",
      record.plan.pairs.size(), count_pairs(planned, !options_.pairs.undirected)));
}

void Conductor::run_follow_ups(const PairSet& allowed) {
  for (int wave = 0; wave < max_follow_up_waves && !dispatcher_.stopping(); ++wave) {
    std::map<Pair, std::deque<Task>> together;
    std::vector<Task> alone;
    for (const FollowUp& follow_up : next_tests(journal_.run(), dispatcher_.usable_of(allowed))) {
      const auto index = case_that_runs(options_, follow_up.case_name);
      if (!index) continue;
      Task task{follow_up.pair, *index, follow_up.purpose, 0, follow_up.alone, true};
      task.in_host_memory = follow_up.in_host_memory;
      task.alone ? alone.push_back(task) : together[task.pair].push_back(task);
    }
    const std::size_t before = journal_.attempts();
    run_tasks(together);
    for (const Task& task : alone) run_tasks({{task.pair, {task}}});
    if (journal_.attempts() == before) return;
  }
}

void Conductor::run_tasks(const std::map<Pair, std::deque<Task>>& tasks) {
  PairSet pairs{journal_.record().plan.devices.size()};
  for (const auto& entry : tasks) pairs.insert(entry.first);
  PairFeed feed{pairs};
  dispatcher_.run(feed, [&](Pair pair) -> Dispatcher::TaskSource {
    return [&list = tasks.at(pair), next = std::size_t{0}](const Attempt* /*last*/) mutable {
      return next < list.size() ? std::optional{list[next++]} : std::nullopt;
    };
  });
  dispatcher_.wait_for_all();
}

}  // namespace pairqual
