// A worker's record of its current attempt, in memory that it shares with its supervisor, so that
// the state of a hung or crashed worker can still be read. It holds no pointers, and all zeros is
// a valid empty one. A reader trusts no count in it: a crashing worker may have written anything.
#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>

#include "base/files.hpp"
#include "cases/case.hpp"
#include "harness/transport/transport.hpp"

namespace pairqual {

using Clock = std::chrono::steady_clock;

// What the worker is in the middle of.
enum class Call : std::uint8_t {
  start,
  start_runtime,
  open_device,
  fill,
  create_pd,
  register_memory,
  create_cq,
  create_qp,
  import_memory,
  connect,
  post,
  poll,
  verify,
  query,
  stop_qp,
  destroy_qp,
  destroy_cq,
  release_import,
  deregister_memory,
  destroy_pd,
  free_memory,
  close_device,
  wait,
};
constexpr auto names_of(Call) {
  return names("start", "start_runtime", "open_device", "fill", "create_pd", "register_memory",
               "create_cq", "create_qp", "import_memory", "connect", "post", "poll", "verify",
               "query", "stop_qp", "destroy_qp", "destroy_cq", "release_import",
               "deregister_memory", "destroy_pd", "free_memory", "close_device", "wait");
}

constexpr Phase phase_of(Call call) {
  if (call <= Call::open_device) return Phase::open;
  if (call <= Call::register_memory)
    return call == Call::create_pd ? Phase::create : Phase::register_memory;
  if (call <= Call::create_qp) return Phase::create;
  if (call <= Call::connect) return Phase::connect;
  if (call == Call::post) return Phase::post;
  if (call == Call::poll) return Phase::poll;
  if (call == Call::verify) return Phase::verify;
  return call == Call::query ? Phase::capture : Phase::destroy;
}

struct LedgerRequest {
  Request request;  // its id is 0 while the slot is free
  Clock::time_point posted;
  std::uint16_t step;
  std::uint16_t queue;
  bool flush;
};

struct LedgerCompletion {
  std::uint64_t id;
  Clock::time_point time;
  std::uint32_t length;
  std::uint32_t status;
  std::uint32_t vendor_code;
  Opcode opcode;
  CompletionClass kind;
  std::uint8_t name;  // of an error: its place in the ledger's `status_names`
};

// A run of `requests` in the ledger, used in turn.
struct LedgerRing {
  std::uint32_t first;
  std::uint32_t size;
  std::uint32_t next;
  // How often the device has said "not yet" to the request in the slot `next`, whose id is 0.
  std::uint64_t refusals;
};

struct LedgerQueue {
  bool created;
  bool connected;
  bool released;
  std::uint32_t qpn;
  std::uint32_t remote_qpn;
  std::uint32_t local_psn;
  std::uint32_t remote_psn;
  DomainIndex domain;
  LedgerRing sends;
  LedgerRing receives;
  std::uint64_t posted;
  std::uint64_t completed;
  std::uint64_t failed;
  std::uint64_t flushed;
  Clock::time_point first_post;
  Clock::time_point last_payload;          // when its last request other than a flush completed
  std::array<LedgerCompletion, 8> recent;  // indexed by the number answered so far
  LedgerCompletion first_error;
  LedgerRequest failed_request;

  [[nodiscard]] std::uint64_t answered() const { return completed + failed + flushed; }
  [[nodiscard]] std::uint64_t refusals() const { return sends.refusals + receives.refusals; }
  [[nodiscard]] std::uint64_t outstanding() const { return posted - answered(); }
};

// What an attempt's queue pairs were connected with.
struct LedgerLink {
  std::array<char, 48> local_gid;
  std::array<char, 48> remote_gid;
  std::uint32_t gid_index;
  std::uint32_t local_lid;
  std::uint32_t remote_lid;
  std::uint32_t mtu_bytes;
  std::uint32_t read_depth;
  std::uint16_t pkey;  // 0 if none was chosen
  std::uint8_t qp_timeout;
  std::uint8_t retry_count;
};

enum class ResourceState : std::uint8_t {
  held,
  releasing,  // if it stays so, the call never returned and nobody knows
  released,
  refused,
};

struct LedgerResource {
  ResourceKind kind;
  ResourceState state;
  DomainIndex domain;
  int error_number;
};

struct Ledger {
  // The supervisor takes a beat that stands still for a hang.
  std::atomic<std::uint64_t> beat;
  std::atomic<Call> call;
  std::atomic<Phase> phase;
  std::atomic<std::uint64_t> call_bytes;  // memory that the call has to go through; it earns time

  std::uint64_t serial;      // of the attempt that the rest describes
  bool halted;               // the worker knows of a fault, its own or its peer's
  bool beside_alone;         // so far only a second backend is at work, so no fault is the device's
  std::uint64_t peak_bytes;  // of memory that the attempt registers, or that is kept
  Clock::time_point started;
  Timestamp started_utc;
  LedgerLink link;
  std::array<std::array<char, 48>, 8> status_names;
  std::uint32_t queue_count;
  std::uint32_t step_count;
  std::uint32_t resource_count;
  std::array<StepState, max_steps> steps;
  std::array<LedgerQueue, max_queues> queues;
  // Six for each domain of one queue, and three for memory kept from an earlier attempt.
  std::array<LedgerResource, 6 * std::size_t{max_queues} + 3> resources;
  std::array<LedgerRequest, max_request_slots> requests;

  void keep_beating() {
    beat.store(beat.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
  }

  [[gnu::always_inline]] void enter(Call next, std::uint64_t bytes = 0) {
    call.store(next, std::memory_order_relaxed);
    if (next != Call::wait) phase.store(phase_of(next), std::memory_order_relaxed);
    call_bytes.store(bytes, std::memory_order_relaxed);
    keep_beating();
  }

  [[nodiscard]] Timestamp utc(Clock::time_point time) const {
    return started_utc + std::chrono::duration_cast<std::chrono::microseconds>(time - started);
  }

  // Of one count, over all queues.
  [[nodiscard]] std::uint64_t total(std::uint64_t LedgerQueue::*count) const;

  // Forgets the last attempt, and lays out the queues and their rings for this one.
  void begin(std::uint64_t attempt_serial, const Case& workload, End end);
  void record_link(const Agreement& agreed, const LinkSettings& settings, End end);
  // Gives its place in `status_names`, or their number if they are full.
  std::uint8_t record_status_name(std::string_view name);
};

// A ledger in shared memory. Throws EnvironmentError if there is none to be had.
class SharedLedger {
 public:
  static SharedLedger create();
  explicit SharedLedger(FileDescriptor memory);

  [[nodiscard]] Ledger& get() const { return *ledger_; }
  [[nodiscard]] int descriptor() const { return memory_.get(); }

 private:
  FileDescriptor memory_;
  std::shared_ptr<Ledger> ledger_;
};

// Reads a ledger into evidence. A worker reads its own; a supervisor reads a dead or hung one's.
// Fills `queues` and `queues_omitted`, faulty queues first. What only the device knows is
// unknown.
void read_queues(const Ledger& ledger, EndEvidence& into);
std::vector<StepState> read_steps(const Ledger& ledger);
std::vector<QueueResult> read_queue_results(const Ledger& ledger);
Cleanup read_cleanup(const Ledger& ledger, bool finished);

CompletionEvidence evidence_of(const Ledger& ledger, const LedgerCompletion& completion);

}  // namespace pairqual
