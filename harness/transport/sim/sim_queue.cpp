#include "harness/transport/sim/sim_queue.hpp"

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstddef>
#include <cstring>

namespace pairqual {
namespace {

namespace status = completion_status;

// Small enough that a poll returns within milliseconds.
constexpr std::uint64_t slice_bytes = 4_MiB;

// Which turn of the ring a receive belongs to. Never 0, which marks a slot not used yet.
std::uint8_t lap_of(std::uint64_t number, std::uint64_t depth) {
  return static_cast<std::uint8_t>(1 + number / depth % 255);
}

}  // namespace

SimQueue::SimQueue(SimTables& tables, std::uint32_t qpn, const QueueShape& shape)
    : tables_{tables},
      entry_{tables.queues[qpn % sim_slots]},
      shape_{shape},
      receives_(shape.receive_depth) {
  entry_ = {.qpn = qpn,
            .domain = reinterpret_cast<std::uintptr_t>(shape.domain.object),
            .receive_ring = reinterpret_cast<std::uintptr_t>(receives_.data()),
            .receive_depth = shape.receive_depth};
}

Result<> SimQueue::connect(const std::string& address, std::uint32_t remote_qpn) {
  const Result<SimPeer> peer = SimPeer::reach(address);
  if (!peer.ok()) return peer.error();
  peer_ = *peer;
  entry_.remote_qpn = remote_qpn_ = remote_qpn;
  return {};
}

void SimQueue::stop() {
  failed_ = true;
  awaiting_receive_ = false;
  entry_.remote_qpn = 0;
}

Result<> SimQueue::post(const Request& request) {
  if (request.opcode != Opcode::receive) {
    if (!peer_) return call_failed("sim post", EINVAL);
    if (sends_.size() == shape_.send_depth) return call_failed("sim post", ENOMEM);
    sends_.push_back(request);
    return {};
  }
  if (receives_posted_ - receives_taken_ == receives_.size()) {
    return call_failed("sim post", ENOMEM);
  }
  SimReceive& receive = receives_[receives_posted_ % receives_.size()];
  receive.id = request.id;
  receive.address = request.local_address;
  receive.capacity = request.length;
  receive.filled = false;
  std::atomic_ref{receive.lap}.store(lap_of(receives_posted_++, receives_.size()),
                                     std::memory_order_release);
  return {};
}

std::size_t SimQueue::poll(std::span<Completion> into) {
  std::size_t count = 0;
  while (count < into.size() && !sends_.empty()) {
    const auto result = failed_ ? status::flushed : advance(sends_.front());
    if (!result) break;
    if (*result != status::success) stop();
    into[count++] = completion_with(sends_.front().id, *result);
    sends_.pop_front();
    copied_ = 0;
  }
  while (count < into.size()) {
    const auto received = take_receive();
    if (!received) break;
    into[count++] = *received;
  }
  return count;
}

std::string SimQueue::state() const {
  if (failed_) return "ERR";
  return peer_ ? "RTS" : "RESET";
}

std::optional<std::uint32_t> SimQueue::advance(const Request& request) {
  if (!tables_.regions[request.local_key % sim_slots].covers(
          request.local_key, entry_.domain, request.local_address, request.length)) {
    return status::local_protection;
  }
  SimQueueEntry far;
  if (!peer_->read(peer_->queue_entry(remote_qpn_), &far, sizeof far) || far.qpn != remote_qpn_ ||
      far.remote_qpn != entry_.qpn) {
    // A card retries for a while, so the fault that stopped the peer's queue is reported first.
    constexpr std::chrono::milliseconds retry_time{250};
    const auto now = std::chrono::steady_clock::now();
    if (!unanswered_since_) unanswered_since_ = now;
    if (now - *unanswered_since_ < retry_time) return std::nullopt;
    return status::retry_exceeded;
  }
  if (request.opcode != Opcode::send) {
    SimRegionEntry region;
    if (!peer_->read(peer_->region_entry(request.remote_key), &region, sizeof region)) {
      return status::retry_exceeded;
    }
    if (!region.covers(request.remote_key, far.domain, request.remote_address, request.length)) {
      return status::remote_access;
    }
  }
  switch (request.opcode) {
    case Opcode::fetch_add:
    case Opcode::compare_swap: return run_atomic(request);
    case Opcode::send:
    case Opcode::write_immediate: return deliver(request, far);
    default: return copy_slice(request, request.remote_address);
  }
}

std::optional<std::uint32_t> SimQueue::copy_slice(const Request& request,
                                                  std::uint64_t remote_address) {
  const std::uint64_t bytes = std::min(slice_bytes, request.length - copied_);
  auto* const near = reinterpret_cast<void*>(request.local_address + copied_);
  const bool copied = request.opcode == Opcode::read
                          ? peer_->read(remote_address + copied_, near, bytes)
                          : peer_->write(remote_address + copied_, near, bytes);
  if (!copied) return status::retry_exceeded;
  copied_ += bytes;
  return copied_ == request.length ? std::optional{status::success} : std::nullopt;
}

std::optional<std::uint32_t> SimQueue::deliver(const Request& request, const SimQueueEntry& far) {
  if (far.receive_depth == 0) return status::remote_invalid_request;
  const std::uint64_t slot =
      far.receive_ring + deliveries_ % far.receive_depth * sizeof(SimReceive);
  // The slot is read twice: first to learn that it is posted, then for what was posted.
  SimReceive receive;
  if (!peer_->read(slot, &receive, sizeof receive)) return status::retry_exceeded;
  awaiting_receive_ = receive.lap != lap_of(deliveries_, far.receive_depth);
  if (awaiting_receive_) return std::nullopt;
  std::atomic_thread_fence(std::memory_order_acquire);
  if (!peer_->read(slot, &receive, sizeof receive)) return status::retry_exceeded;
  const bool is_send = request.opcode == Opcode::send;
  if (is_send && request.length > receive.capacity) return status::remote_invalid_request;
  const auto copied = copy_slice(request, is_send ? receive.address : request.remote_address);
  if (copied != status::success) return copied;

  receive.received_bytes = request.length;
  receive.immediate = request.immediate;
  receive.has_immediate = !is_send;
  if (!peer_->write(slot, &receive, sizeof receive)) return status::retry_exceeded;
  std::atomic_thread_fence(std::memory_order_release);
  const bool filled = true;
  ++deliveries_;
  return peer_->write(slot + offsetof(SimReceive, filled), &filled, sizeof filled)
             ? status::success
             : status::retry_exceeded;
}

// Atomic only among this queue's own requests, which is all that a case relies on.
std::uint32_t SimQueue::run_atomic(const Request& request) {
  std::uint64_t old_value = 0;
  if (request.length != sizeof old_value) return status::local_length;
  if (request.remote_address % 8 != 0) return status::remote_invalid_request;
  if (!peer_->read(request.remote_address, &old_value, 8)) return status::retry_exceeded;
  std::uint64_t new_value = old_value + request.compare_or_add;
  if (request.opcode == Opcode::compare_swap) {
    new_value = old_value == request.compare_or_add ? request.swap : old_value;
  }
  if (!peer_->write(request.remote_address, &new_value, 8)) return status::retry_exceeded;
  std::memcpy(reinterpret_cast<void*>(request.local_address), &old_value, 8);
  return status::success;
}

std::optional<Completion> SimQueue::take_receive() {
  if (receives_taken_ == receives_posted_) return std::nullopt;
  SimReceive& receive = receives_[receives_taken_ % receives_.size()];
  const bool filled = std::atomic_ref{receive.filled}.load(std::memory_order_acquire);
  if (!filled && !failed_) return std::nullopt;
  ++receives_taken_;
  if (!filled) return completion_with(receive.id, status::flushed);
  return Completion{
      .id = receive.id,
      .received_bytes = receive.received_bytes,
      .immediate = receive.has_immediate ? std::optional{receive.immediate} : std::nullopt};
}

}  // namespace pairqual
