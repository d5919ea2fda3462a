#include "harness/runners/runner.hpp"

#include <algorithm>

#include "harness/exec/command_words.hpp"
#include "matrix/records/memory_choice.hpp"

namespace pairqual {
namespace {

template <class T>
std::optional<T> take_first(std::deque<T>& queue) {
  std::optional<T> first;
  if (queue.empty()) return first;
  first = std::move(queue.front());
  queue.pop_front();
  return first;
}

}  // namespace

Runner::Runner(const RunnerContext& context)
    : cluster_{context.cluster},
      fleet_{context.fleet},
      plan_{context.plan},
      supervision_{context.supervision},
      journal_{context.journal} {
  for (const Device& device : fleet_.devices) device_names_.emplace_back(device.name.full());
}

std::optional<Runner::Ended> Runner::take_ended() {
  return take_first(ended_);
}

std::optional<Task> Runner::take_stalled() {
  return take_first(stalled_);
}

Attempt Runner::begin_attempt(const Task& task) {
  Attempt attempt = journal_.begin_attempt();
  if (!task.attempt_id.empty()) attempt.id = task.attempt_id;
  attempt.case_name = plan_.cases[task.case_index].name;
  attempt.variant = plan_.variant_of(task.case_index);
  if (task.in_host_memory) {
    attempt.variant = without_memory(attempt.variant);
    attempt.case_name = attempt.variant.added_to(plan_.plain_name(task.case_index));
  }
  attempt.workload = journal_.record().digest_of(attempt.case_name);
  attempt.initiator = device_names_[task.pair.initiator];
  attempt.target = device_names_[task.pair.target];
  attempt.directed = has_direction(plan_.cases[task.case_index]);
  attempt.purpose = task.purpose;
  attempt.repetition = task.repetition;
  attempt.alone = task.alone;
  attempt.load_round = task.load_round;
  return attempt;
}

Attempt Runner::record_skip(const Task& task, const SkipReason& reason) {
  Attempt attempt = begin_attempt(task);
  attempt.outcome = reason.outcome;
  attempt.reason = reason.text;
  attempt.reason_code = reason.code;
  journal_.add(attempt);
  return attempt;
}

void Runner::abandon_queued(std::optional<Rank> rank) {
  std::erase_if(queued_, [&](const Task& task) {
    if (needs_rank(task, rank)) ended_.push_back({task});
    return needs_rank(task, rank);
  });
}

bool Runner::needs_rank(const Task& task, std::optional<Rank> rank) const {
  return !rank || std::ranges::any_of(both_ends, [&](End end) {
    return fleet_.devices[task.pair[end]].rank == rank;
  });
}

void Runner::order_monitor(std::uint64_t serial, const Task& task, End end, MonitorOrder order) {
  cluster_.send(fleet_.devices[task.pair[end]].rank, ToMonitor{serial, end, std::move(order)});
}

std::map<std::string, std::string> Runner::hook_variables(const Task& task, const Attempt& attempt,
                                                          End end) const {
  const PortSpec& port = fleet_.devices[task.pair[end]].port;
  std::map<std::string, std::string> variables = variables_for(attempt.variant.values());
  variables.insert({{"PAIRQUAL_END", std::string{name_of(end)}},
                    {"PAIRQUAL_DEVICE", port.device},
                    {"PAIRQUAL_PORT", std::to_string(port.port)},
                    {"PAIRQUAL_INITIATOR", attempt.initiator},
                    {"PAIRQUAL_TARGET", attempt.target},
                    {"PAIRQUAL_CASE", attempt.variant.removed_from(attempt.case_name)},
                    {"PAIRQUAL_ATTEMPT", attempt.id},
                    {"PAIRQUAL_FAULT", std::string{attempt.fault ? name_of(*attempt.fault) : ""}},
                    {"PAIRQUAL_RUN", std::filesystem::absolute(journal_.run().path)}});
  return variables;
}

}  // namespace pairqual
