#include "harness/conductor/device_claims.hpp"

#include <algorithm>

namespace pairqual {
namespace {

constexpr std::uint64_t max_spare_workers = 120;
// They may take a quarter of their host's free memory, at this much each.
constexpr std::uint64_t bytes_of_a_small_worker = 12_MiB;
// A rank that runs out of open files can save no evidence.
constexpr std::uint64_t files_of_a_rank = 64;
constexpr std::uint64_t files_of_a_device = 8;
constexpr std::uint64_t files_of_a_worker = 5;
// They may take a quarter of the processes that the devices' own two workers each leave. Threads
// count as processes, and the user may have others.
constexpr std::uint64_t processes_of_a_device = 2;

std::uint64_t spare_workers_of(const HostSurvey& host, std::uint64_t devices) {
  const std::uint64_t files = host.max_open_files.value_or(UINT64_MAX);
  const std::uint64_t taken = std::min(files, files_of_a_rank + devices * files_of_a_device);
  const std::uint64_t processes = host.available_processes.value_or(UINT64_MAX);
  return std::min({max_spare_workers, (files - taken) / files_of_a_worker,
                   (processes - std::min(processes, devices * processes_of_a_device)) / 4,
                   host.available_memory_bytes.value_or(UINT64_MAX) / 4 / bytes_of_a_small_worker});
}

}  // namespace

DeviceClaims::DeviceClaims(const Fleet& fleet) {
  for (const Device& device : fleet.devices) devices_.push_back({.host = device.host});
  const std::vector<std::uint64_t> devices_on_host = fleet.device_counts();
  for (const Host& host : fleet.hosts)
    spare_workers_.push_back(spare_workers_of(host.survey, devices_on_host[spare_workers_.size()]));
}

bool DeviceClaims::make_room(Claims& claims, std::uint32_t workers, Use use) {
  // A loopback pair needs two, however few are spare.
  claims.workers = std::max(claims.workers, workers);
  const std::size_t needed = claims.busy.count() + workers;
  const std::size_t wanted = needed + (use == Use::stalling && !claims.busy[0] ? 1 : 0);
  std::uint64_t& spare = spare_workers_[claims.host];
  while (claims.workers < std::min<std::size_t>(wanted, Fleet::workers_per_device) && spare > 0) {
    ++claims.workers;
    --spare;
  }
  return needed <= claims.workers;
}

std::uint32_t DeviceClaims::free_worker(const Claims& claims, Use use) {
  std::uint32_t worker = use == Use::stalling && claims.workers > 1 ? 1 : 0;
  while (claims.busy[worker]) worker = (worker + 1) % claims.workers;
  return worker;
}

std::optional<DeviceIndex> DeviceClaims::take(Task& task, Use use) {
  const std::uint32_t needed = task.pair.initiator == task.pair.target ? 2 : 1;
  for (const End end : both_ends) {
    Claims& claims = devices_[task.pair[end]];
    if (claims.exclusive || (use == Use::exclusive && claims.busy.any()) ||
        !make_room(claims, needed, use))
      return task.pair[end];
  }
  for (const End end : both_ends) {
    Claims& claims = devices_[task.pair[end]];
    task.workers[end] = free_worker(claims, use);
    claims.busy[task.workers[end]] = true;
    claims.exclusive = use == Use::exclusive;
  }
  return std::nullopt;
}

bool DeviceClaims::is_full(DeviceIndex device) const {
  const Claims& claims = devices_[device];
  return claims.busy.count() == claims.workers &&
         (claims.workers == Fleet::workers_per_device || spare_workers_[claims.host] == 0);
}

void DeviceClaims::give_back(const Task& task) {
  for (const End end : both_ends) {
    Claims& claims = devices_[task.pair[end]];
    claims.busy[task.workers[end]] = false;
    claims.exclusive = false;
  }
}

}  // namespace pairqual
