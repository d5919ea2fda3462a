#include "harness/conductor/load_rounds.hpp"

#include <algorithm>

#include "matrix/speed/load_follow_ups.hpp"

namespace pairqual {
namespace {

constexpr int max_follow_up_turns = 16;

}  // namespace

LoadRounds::LoadRounds(const PlanOptions& options, Dispatcher& dispatcher, const Journal& journal)
    : options_{options},
      dispatcher_{dispatcher},
      run_{journal.run()},
      index_of_{run_.record.plan.devices},
      passed_{run_.record.plan.devices.size()},
      failing_{passed_} {}

bool LoadRounds::run(std::uint32_t repetition) {
  // With nothing that can run, --duration would repeat only the skips.
  bool worth_repeating = !options_.pair_cases().empty();
  for (const LoadRound& round : run_.record.plan.load) {
    if (dispatcher_.stopping() || dispatcher_.left_out_for_time()) return false;
    worth_repeating = run_round(round, Purpose::planned, repetition) || worth_repeating;
  }
  return worth_repeating && !dispatcher_.stopping() && !dispatcher_.left_out_for_time();
}

void LoadRounds::run_follow_ups() {
  for (int turn = 0; turn < max_follow_up_turns && !dispatcher_.stopping(); ++turn) {
    const std::size_t before = run_.attempts.size();
    const LoadFollowUps wanted = load_follow_ups(run_);
    for (const LoneCheck& lone : wanted.alone) {
      Task task = task_of(lone.pair, lone.case_name);
      task.purpose = Purpose::control;
      task.alone = true;
      if (dispatcher_.can_run(task.pair)) dispatcher_.run_together({task});
    }
    for (const std::uint32_t index : wanted.rounds)
      run_round(run_.record.plan.load[index], Purpose::retest, 0);
    if (run_.attempts.size() == before) return;
  }
}

bool LoadRounds::run_round(const LoadRound& round, Purpose purpose, std::uint32_t repetition) {
  read_journal();
  std::vector<Task> sending;
  std::vector<Task> left_out;
  std::map<DeviceIndex, std::uint32_t> senders_to;
  for (const NamedPair& pair : round.pairs) {
    Task task = task_of(pair, round.case_name);
    task.purpose = purpose;
    task.repetition = repetition;
    task.load_round = next_number_;
    task.workers.target = senders_to[task.pair.target]++;
    (dispatcher_.can_run(task.pair) && !is_dead(task.pair) ? sending : left_out).push_back(task);
  }
  const bool makes_a_load = sending.size() >= 2;
  if (!makes_a_load) std::ranges::move(std::exchange(sending, {}), std::back_inserter(left_out));
  const auto is_owed = [&](const Task& task) {
    return purpose != Purpose::planned || !has_result(task);
  };
  const bool runs = std::ranges::any_of(sending, is_owed);
  for (const Task& task : left_out) {
    // A target's figure counts only from a trial that has a record of each of its senders.
    const bool recorded = planned_outcomes_.contains({repetition, task.case_index, task.pair});
    if (runs || !recorded) leave_out(task, round);
  }
  if (runs) dispatcher_.run_together(sending);
  return makes_a_load;
}

void LoadRounds::leave_out(const Task& task, const LoadRound& round) {
  if (round.pairs.size() == 1) {
    const bool gathers = options_.cases[task.case_index].load == Load::many_to_one;
    dispatcher_.skip(task,
                     {.text = gathers ? "needs two devices that may send to a third"
                                      : "needs two pairs with no device in common",
                      .outcome = options_.cases_named ? Outcome::skip : Outcome::not_applicable});
  } else if (!dispatcher_.can_run(task.pair)) {
    dispatcher_.skip(task, {"one of its devices is no longer used in this run"});
  } else {
    dispatcher_.skip(
        task, {is_dead(task.pair) ? "nothing passed on this path with no load"
                                  : "too few pairs of its load round are working to make a load"});
  }
}

void LoadRounds::read_journal() {
  for (const Attempt& attempt : std::span{run_.attempts}.subspan(attempts_read_)) {
    const auto initiator = index_of_.find(attempt.initiator);
    const auto target = index_of_.find(attempt.target);
    if (!initiator || !target) continue;
    const Pair pair{*initiator, *target};
    if (attempt.load_round) {
      next_number_ = std::max(next_number_, *attempt.load_round + 1);
      const auto index = options_.index_of_case(attempt.case_name);
      if (!index || attempt.purpose != Purpose::planned) continue;
      Outcome& known =
          planned_outcomes_.try_emplace({attempt.repetition, *index, pair}, attempt.outcome)
              .first->second;
      if (attempt.outcome != Outcome::skip) known = attempt.outcome;
    } else if (attempt.outcome == Outcome::pass) {
      passed_.insert(pair);
    } else if (attempt.outcome == Outcome::fail || attempt.outcome == Outcome::skip) {
      failing_.insert(pair);
    }
  }
  attempts_read_ = run_.attempts.size();
}

Task LoadRounds::task_of(const NamedPair& pair, const std::string& case_name) const {
  return {.pair = {index_of_.at(pair.initiator), index_of_.at(pair.target)},
          .case_index = options_.index_of_case(case_name).value(),
          .first_of_pair = true};
}

bool LoadRounds::is_dead(Pair pair) const {
  return !options_.exhaustive && failing_.contains(pair) && !passed_.contains(pair);
}

bool LoadRounds::has_result(const Task& task) const {
  const auto found = planned_outcomes_.find({task.repetition, task.case_index, task.pair});
  return found != planned_outcomes_.end() && found->second != Outcome::skip;
}

}  // namespace pairqual
