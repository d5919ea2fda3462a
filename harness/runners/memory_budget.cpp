#include "harness/runners/memory_budget.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "harness/worker/kept_memory.hpp"
#include "matrix/plan/load_rounds.hpp"
#include "matrix/records/memory_choice.hpp"

namespace pairqual {

MemoryBudget::MemoryBudget(const Fleet& fleet, const PlanOptions& options) : fleet_{fleet} {
  std::uint64_t for_one_worker = 0;
  std::uint64_t for_many_senders = 0;
  for (const Case& workload : options.cases) {
    on_a_card_.push_back(!gpu_memory_of(options.variant_of(of_case_.size())).empty());
    of_case_.push_back(
        {memory_needed(workload, End::initiator), memory_needed(workload, End::target)});
    for_one_worker =
        std::max(for_one_worker, memory_needed(workload) + max_bytes_beside_kept_memory);
    if (workload.load == Load::many_to_one)
      for_many_senders = std::max(for_many_senders, max_senders_to_one * of_case_.back().target);
  }
  const std::vector<std::uint64_t> devices_on_host = fleet.device_counts();
  std::map<std::string, std::uint64_t> hosts_on_machine;
  for (const Host& host : fleet.hosts) ++hosts_on_machine[host.survey.host.boot_id];

  for (const Host& host : fleet.hosts) {
    const std::string& boot = host.survey.host.boot_id;
    const std::uint64_t free_bytes = host.survey.available_memory_bytes.value_or(UINT64_MAX) / 10 *
                                     8 / (boot == unknown_fact ? 1 : hosts_on_machine[boot]);
    const std::uint64_t set_aside = devices_on_host[hosts_.size()] * for_one_worker;
    // What is left must hold further workers: a loopback pair's second, or those that many send to.
    const std::uint64_t further =
        std::max(for_one_worker, devices_on_host[hosts_.size()] * for_many_senders);
    const bool keeps = options.isolation == Isolation::none && set_aside + further <= free_bytes;
    hosts_.push_back({keeps ? free_bytes - set_aside : free_bytes, keeps});
  }
}

bool MemoryBudget::keeps_memory(const Task& task, End end) const {
  return task.workers[end] == 0 && hosts_[fleet_.devices[task.pair[end]].host].workers_keep_memory;
}

std::map<std::size_t, std::uint64_t> MemoryBudget::needed_by_host(const Task& task) const {
  // Of a case in a card's memory, the host holds only the runtime and the slices that it copies.
  const std::uint64_t most =
      on_a_card_[task.case_index] && !task.in_host_memory ? 512_MiB : UINT64_MAX;
  std::map<std::size_t, std::uint64_t> needed;
  for (const End end : both_ends) {
    if (keeps_memory(task, end)) continue;
    needed[fleet_.devices[task.pair[end]].host] += std::min(of_case_[task.case_index][end], most);
  }
  return needed;
}

// A load round cannot wait for memory: those that hold it wait for the whole round to be ready.
std::uint64_t MemoryBudget::spare(const Task& task, std::size_t host) const {
  return hosts_[host].bytes - (task.load_round ? hosts_[host].in_use : 0);
}

std::optional<std::size_t> MemoryBudget::short_host(const Task& task) const {
  for (const auto& [host, bytes] : needed_by_host(task)) {
    if (bytes > spare(task, host)) return host;
  }
  return std::nullopt;
}

void MemoryBudget::record_shortage(const Task& task, Attempt& attempt) const {
  const std::size_t host = short_host(task).value();
  const auto needed = needed_by_host(task);
  attempt.outcome = Outcome::error;
  attempt.reason = fmt::format("too little memory: {} needs {} on {}, which has only {} available",
                               attempt.case_name, format_size(needed.at(host)),
                               fleet_.hosts[host].name, format_size(spare(task, host)));
  attempt.remedy = "free some memory, raise the job's memory limit, or choose smaller cases";
  const auto host_of = [&](End end) { return fleet_.devices[task.pair[end]].host; };
  if (host_of(End::initiator) != host_of(End::target))
    attempt.failed_end = host_of(End::initiator) == host ? End::initiator : End::target;
}

bool MemoryBudget::take(const Task& task) {
  const auto needed = needed_by_host(task);
  const auto fits = [&](const auto& need) {
    return hosts_[need.first].in_use + need.second <= hosts_[need.first].bytes;
  };
  if (!std::ranges::all_of(needed, fits)) return false;
  for (const auto& [host, bytes] : needed) hosts_[host].in_use += bytes;
  return true;
}

void MemoryBudget::give_back(const Task& task) {
  for (const auto& [host, bytes] : needed_by_host(task)) hosts_[host].in_use -= bytes;
}

}  // namespace pairqual
