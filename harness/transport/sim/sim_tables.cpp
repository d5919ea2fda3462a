#include "harness/transport/sim/sim_tables.hpp"

#include <fmt/format.h>
#include <sys/uio.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>

#include "base/files.hpp"
#include "base/text.hpp"

namespace pairqual {

std::string SimPeer::address_of(const SimTables& tables) {
  return fmt::format("{}@{:x}", getpid(), reinterpret_cast<std::uintptr_t>(&tables));
}

Result<SimPeer> SimPeer::reach(const std::string& address) {
  const std::vector<std::string> parts = split(address, '@');
  SimPeer peer;
  peer.process_ = static_cast<pid_t>(to_number(parts.at(0)).value());
  peer.tables_ = to_number(parts.at(1), 16).value();
  SimRegionEntry any;
  if (peer.read(peer.tables_, &any, sizeof any)) return peer;
  const int cause = errno;
  if (cause == EPERM || cause == ENOSYS) {
    return environment_error(
        "sim cannot reach another worker's memory: process_vm_readv: " + error_text(cause),
        "allow process_vm_readv: kernel.yama.ptrace_scope of 0 or 1, and no seccomp rule against "
        "it");
  }
  return Error{.message = "the peer's process has ended", .blame = Error::Blame::path};
}

bool SimPeer::read(std::uint64_t address, void* into, std::uint64_t bytes) const {
  const iovec near{into, bytes};
  const iovec far{reinterpret_cast<void*>(address), bytes};
  return process_vm_readv(process_, &near, 1, &far, 1, 0) == static_cast<ssize_t>(bytes);
}

bool SimPeer::write(std::uint64_t address, const void* from, std::uint64_t bytes) const {
  const iovec near{const_cast<void*>(from), bytes};
  const iovec far{reinterpret_cast<void*>(address), bytes};
  return process_vm_writev(process_, &near, 1, &far, 1, 0) == static_cast<ssize_t>(bytes);
}

std::uint64_t SimPeer::region_entry(std::uint64_t key) const {
  return tables_ + offsetof(SimTables, regions) + key % sim_slots * sizeof(SimRegionEntry);
}

std::uint64_t SimPeer::queue_entry(std::uint32_t qpn) const {
  return tables_ + offsetof(SimTables, queues) + qpn % sim_slots * sizeof(SimQueueEntry);
}

}  // namespace pairqual
