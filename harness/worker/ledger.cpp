#include "harness/worker/ledger.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "base/errors.hpp"

namespace pairqual {
namespace {

bool takes_receives(const Case& workload, DomainIndex domain, End end) {
  return std::ranges::any_of(workload.steps, [&](const Step& step) {
    return step.action == Action::receive && step.domain == domain && step.end == end;
  });
}

void copy_text(std::string_view text, std::span<char> into) {
  into[text.copy(into.data(), into.size() - 1)] = '\0';
}

[[noreturn]] void throw_no_memory() {
  throw EnvironmentError("cannot share memory with a worker: " + error_text(errno));
}

}  // namespace

void Ledger::begin(std::uint64_t attempt_serial, const Case& workload, End end) {
  halted = beside_alone = false;
  peak_bytes = memory_needed(workload, end);
  started = Clock::now();
  started_utc = now_utc();
  link = {};
  status_names = {};
  resource_count = 0;
  step_count = static_cast<std::uint32_t>(workload.steps.size());
  std::fill_n(steps.begin(), step_count, StepState::waiting);
  queue_count = 0;
  std::uint32_t slots = 0;
  for (DomainIndex domain = 0; domain < workload.domains.size(); ++domain) {
    const std::uint32_t depth = workload.domains[domain].depth;
    const std::uint32_t receive_depth = takes_receives(workload, domain, end) ? depth : 0;
    for (std::uint32_t number = 0; number < workload.domains[domain].queues; ++number) {
      queues.at(queue_count++) = {.domain = domain,
                                  .sends = {.first = slots, .size = depth},
                                  .receives = {.first = slots + depth, .size = receive_depth}};
      slots += depth + receive_depth;
    }
  }
  for (std::uint32_t slot = 0; slot < slots; ++slot) requests.at(slot).request.id = 0;
  serial = attempt_serial;
}

std::uint64_t Ledger::total(std::uint64_t LedgerQueue::*count) const {
  std::uint64_t sum = 0;
  for (std::uint32_t index = 0; index < std::min(queue_count, max_queues); ++index)
    sum += queues[index].*count;
  return sum;
}

void Ledger::record_link(const Agreement& agreed, const LinkSettings& settings, End end) {
  const Address& near = agreed.addresses[end];
  const Address& far = agreed.addresses[other(end)];
  link = {.gid_index = near.gid_index,
          .local_lid = near.lid,
          .remote_lid = far.lid,
          .mtu_bytes = agreed.limits.mtu_bytes,
          .read_depth = agreed.limits.read_depth,
          .pkey = agreed.pkeys ? (*agreed.pkeys)[end].key : std::uint16_t{0},
          .qp_timeout = settings.qp_timeout,
          .retry_count = settings.retry_count};
  copy_text(near.gid, link.local_gid);
  copy_text(far.gid, link.remote_gid);
}

std::uint8_t Ledger::record_status_name(std::string_view name) {
  std::uint8_t place = 0;
  for (auto& known : status_names) {
    if (known.front() == '\0') copy_text(name, known);
    if (name.substr(0, known.size() - 1) == known.data()) break;
    ++place;
  }
  return place;
}

SharedLedger SharedLedger::create() {
  FileDescriptor memory{memfd_create("pairqual-ledger", MFD_CLOEXEC)};
  if (!memory || ftruncate(memory.get(), sizeof(Ledger)) != 0) throw_no_memory();
  return SharedLedger{std::move(memory)};
}

SharedLedger::SharedLedger(FileDescriptor memory) : memory_{std::move(memory)} {
  void* const address =
      mmap(nullptr, sizeof(Ledger), PROT_READ | PROT_WRITE, MAP_SHARED, memory_.get(), 0);
  if (address == MAP_FAILED) throw_no_memory();
  ledger_ = {static_cast<Ledger*>(address), [](Ledger* mapped) { munmap(mapped, sizeof(Ledger)); }};
}

}  // namespace pairqual
