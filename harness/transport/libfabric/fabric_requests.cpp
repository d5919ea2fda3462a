// A queue's requests and their completions.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <new>

#include "base/sorted.hpp"
#include "base/text.hpp"
#include "harness/transport/libfabric/fabric_queue.hpp"

namespace pairqual {
namespace {

// A request's local memory, in as many pieces as it asks for and has bytes for.
struct Pieces {
  std::array<iovec, max_libfabric_segments> spans;
  std::array<void*, max_libfabric_segments> descriptors;
  std::size_t count;

  Pieces(const Request& request, void* descriptor)
      : count{std::clamp(std::min(request.segments, request.length), 1U, max_libfabric_segments)} {
    std::uint64_t begin = 0;
    for (std::size_t index = 0; index < count; ++index) {
      // Nearly all requests are one piece, which needs no division.
      const std::uint64_t end =
          index + 1 == count ? request.length : request.length * (index + 1) / count;
      spans[index] = {reinterpret_cast<void*>(request.local_address + begin), end - begin};
      descriptors[index] = descriptor;
      begin = end;
    }
  }
};

std::uint64_t flags_of(const Request& request) {
  if (request.opcode == Opcode::receive) return FI_COMPLETION;
  return FI_COMPLETION | FI_DELIVERY_COMPLETE | (request.fence ? FI_FENCE : 0) |
         (request.send_inline ? FI_INJECT : 0) |
         (request.opcode == Opcode::write_immediate ? FI_REMOTE_CQ_DATA : 0);
}

const char* call_for(Opcode opcode) {
  switch (opcode) {
    case Opcode::read: return "fi_readmsg";
    case Opcode::send: return "fi_sendmsg";
    case Opcode::receive: return "fi_recvmsg";
    case Opcode::fetch_add: return "fi_fetch_atomicmsg";
    case Opcode::compare_swap: return "fi_compare_atomicmsg";
    default: return "fi_writemsg";
  }
}

CompletionClass class_of_libfabric_error(int code) {
  if (means_unreached(code)) return CompletionClass::unanswered;
  return contains(std::array<int, 3>{FI_EACCES, FI_ENOKEY, FI_EKEYREJECTED}, code)
             ? CompletionClass::refused
             : CompletionClass::error;
}

[[gnu::cold]] Error would_be_emulated(Opcode opcode) {
  return environment_error(
      fmt::format("libfabric would emulate this {} in software, and not test the card's RDMA",
                  opcode == Opcode::read ? "READ" : "WRITE"),
      "use libfabric 1.18 or later, on an instance type whose EFA has RDMA read and write; or "
      "choose cases that the card can do, such as --cases 'send.*'");
}

}  // namespace

bool FabricQueue::emulates(Opcode opcode) const {
  if (opcode == Opcode::read) return emulates_reads_;
  return emulates_writes_ && (opcode == Opcode::write || opcode == Opcode::write_immediate);
}

void* FabricQueue::descriptor_of(std::uint64_t local_key) const {
  if (!has_mr_mode(domain_.info(), FI_MR_LOCAL) && !domain_.uses_card_memory()) return nullptr;
  for (const BoundRegion& region : bound_) {
    if (region.id == local_key) return fi_mr_desc(region.mr);
  }
  for (const FabricRegion& region : domain_.regions()) {
    if (region.id == local_key && region.mr != nullptr) return fi_mr_desc(region.mr);
  }
  return nullptr;
}

Result<Posted> FabricQueue::post(const Request& request) {
  if (request.for_immediate) {
    awaited_.push_back({request.id, request.immediate, request.length});
    return Posted::accepted;
  }
  if (emulates(request.opcode)) return would_be_emulated(request.opcode);
  if (free_.empty()) return Posted::not_yet;
  Slot& slot = *free_.back();
  const auto bound = peers_keys_.find(request.remote_key);
  const std::uint64_t key = bound == peers_keys_.end() ? request.remote_key : bound->second;
  const bool atomic = request.opcode == Opcode::fetch_add || request.opcode == Opcode::compare_swap;
  const ssize_t code = atomic ? post_atomic(request, key, slot) : post_transfer(request, key, slot);
  if (code == -FI_EAGAIN) return Posted::not_yet;
  if (code == -FI_EOPNOTSUPP || code == -FI_ENOSYS)
    return unsupported(fmt::format("needs {}, which the provider lacks", call_for(request.opcode)));
  if (code != 0) return libfabric_error(call_for(request.opcode), code);
  slot.id = request.id;
  slot.receives = request.opcode == Opcode::receive;
  free_.pop_back();
  return Posted::accepted;
}

ssize_t FabricQueue::post_transfer(const Request& request, std::uint64_t key, Slot& slot) {
  Pieces pieces{request, descriptor_of(request.local_key)};
  if (request.opcode == Opcode::send || request.opcode == Opcode::receive) {
    const bool sends = request.opcode == Opcode::send;
    const fi_msg message{.msg_iov = pieces.spans.data(),
                         .desc = pieces.descriptors.data(),
                         .iov_count = pieces.count,
                         .addr = sends ? peer_ : FI_ADDR_UNSPEC,
                         .context = &slot};
    return (sends ? fi_sendmsg : fi_recvmsg)(endpoint_, &message, flags_of(request));
  }
  const fi_rma_iov remote{request.remote_address, request.length, key};
  const fi_msg_rma message{.msg_iov = pieces.spans.data(),
                           .desc = pieces.descriptors.data(),
                           .iov_count = pieces.count,
                           .addr = peer_,
                           .rma_iov = &remote,
                           .rma_iov_count = 1,
                           .context = &slot,
                           .data = request.immediate};
  return (request.opcode == Opcode::read ? fi_readmsg : fi_writemsg)(endpoint_, &message,
                                                                     flags_of(request));
}

ssize_t FabricQueue::post_atomic(const Request& request, std::uint64_t key, Slot& slot) {
  const bool adds = request.opcode == Opcode::fetch_add;
  Operands& operands = operands_[&slot - slots_.data()];
  operands = {adds ? request.compare_or_add : request.swap, request.compare_or_add};
  void* operands_descriptor = operands_mr_ != nullptr ? fi_mr_desc(operands_mr_) : nullptr;
  void* result_descriptor = descriptor_of(request.local_key);
  const fi_ioc value{&operands.value, 1};
  const fi_ioc compare{&operands.compare, 1};
  fi_ioc result{reinterpret_cast<void*>(request.local_address), 1};
  const fi_rma_ioc remote{request.remote_address, 1, key};
  const fi_msg_atomic message{.msg_iov = &value,
                              .desc = &operands_descriptor,
                              .iov_count = 1,
                              .addr = peer_,
                              .rma_iov = &remote,
                              .rma_iov_count = 1,
                              .datatype = FI_UINT64,
                              .op = adds ? FI_SUM : FI_CSWAP,
                              .context = &slot};
  return adds ? fi_fetch_atomicmsg(endpoint_, &message, &result, &result_descriptor, 1,
                                   flags_of(request))
              : fi_compare_atomicmsg(endpoint_, &message, &compare, &operands_descriptor, 1,
                                     &result, &result_descriptor, 1, flags_of(request));
}

// Null for a context that is not of an outstanding request, which shm gives when its peer dies.
FabricQueue::Slot* FabricQueue::slot_at(void* context) {
  const std::uintptr_t offset =
      reinterpret_cast<std::uintptr_t>(context) - reinterpret_cast<std::uintptr_t>(slots_.data());
  const std::size_t index = offset / sizeof(Slot);
  const bool ours = offset % sizeof(Slot) == 0 && index < slots_.size() && slots_[index].id != 0;
  return ours ? &slots_[index] : nullptr;
}

std::uint64_t FabricQueue::free_slot(Slot& slot) {
  free_.push_back(&slot);
  return std::exchange(slot.id, 0);
}

// One that answers no request has the id 0.
Completion FabricQueue::completion_of(const fi_cq_data_entry& entry) {
  const auto bytes = static_cast<std::uint32_t>(entry.len);
  if (Slot* const slot = slot_at(entry.op_context))
    return {.id = free_slot(*slot), .received_bytes = slot->receives ? bytes : 0};
  if ((entry.flags & FI_REMOTE_CQ_DATA) == 0 || awaited_.empty()) return {};
  // Writes may pass each other. A value that nobody awaits goes to the oldest, and is wrong there.
  const auto value = static_cast<std::uint32_t>(entry.data);
  auto match = std::ranges::find(awaited_, value, &AwaitedImmediate::value);
  if (match == awaited_.end()) match = awaited_.begin();
  // A provider need not tell the length of a write.
  const Completion completion{.id = match->id, .received_bytes = match->bytes, .immediate = value};
  awaited_.erase(match);
  return completion;
}

Result<std::size_t> FabricQueue::take_error(Completion& into) {
  fi_cq_err_entry entry{};
  const ssize_t count = fi_cq_readerr(completions_.cq, &entry, 0);
  if (count == 0 || count == -FI_EAGAIN) return std::size_t{0};
  if (count < 0) return Error{.message = libfabric_error("fi_cq_readerr", count).message};
  const int code = std::abs(entry.err);
  std::array<char, 256> text{};
  const char* const words = fi_cq_strerror(completions_.cq, entry.prov_errno, entry.err_data,
                                           text.data(), text.size() - 1);
  const auto own_code = static_cast<std::uint32_t>(std::abs(entry.prov_errno));
  if (!first_error_ && own_code != 0 && words != nullptr) {
    first_error_ = {.name = "provider's error: " + printable(words),
                    .source = "libfabric",
                    .values = {{"code", own_code}}};
  }
  Slot* const slot = slot_at(entry.op_context);
  if (slot == nullptr) {
    return Error{.message = fmt::format("the provider reported an error for no request: {}",
                                        libfabric().error_name(code)),
                 .blame = Error::Blame::path};
  }
  into = {.id = free_slot(*slot),
          .kind = class_of_libfabric_error(code),
          .status = static_cast<std::uint32_t>(code),
          .vendor_code = own_code,
          .status_name = libfabric().error_name(code)};
  return std::size_t{1};
}

Result<std::size_t> FabricQueue::poll(std::span<Completion> into) {
  std::array<fi_cq_data_entry, 32> entries;
  const ssize_t count =
      fi_cq_read(completions_.cq, entries.data(), std::min(entries.size(), into.size()));
  if (count == -FI_EAGAIN) return std::size_t{0};
  if (count == -FI_EAVAIL) return take_error(into.front());
  if (count < 0) return Error{.message = libfabric_error("fi_cq_read", count).message};
  for (ssize_t index = 0; index < count; ++index)
    new (&into[index]) Completion{completion_of(entries[index])};
  return static_cast<std::size_t>(count);
}

}  // namespace pairqual
