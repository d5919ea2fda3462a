// One port of one device, as a worker uses it. The suite in tests/harness/contract/ holds every
// transport to this contract, as far as its `Limits` promise.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "harness/memory/memory.hpp"
#include "harness/transport/port.hpp"
#include "matrix/records/evidence.hpp"

namespace pairqual {

// Whatever may refer to a resource comes before it, so this is also the order of release.
enum class ResourceKind : std::uint8_t { qp, cq, imported, mr, pd, memory };
constexpr auto names_of(ResourceKind) {
  return names("qp", "cq", "import", "mr", "pd", "memory");
}

// Means something only to the transport that made it.
struct Handle {
  ResourceKind kind = ResourceKind::qp;
  void* object = nullptr;
};

// Whether the card's writes to a region may pass each other on the PCIe bus. Many hosts reach their
// line rate only so. A completion still comes after its data.
enum class Ordering : std::uint8_t { strict, relaxed };

// How another end reaches a region. Only the two transports read it.
struct RemoteRegion {
  std::uint64_t address = 0;  // of its first byte, in a request. It is 0 where those give offsets
  std::uint64_t key = 0;
  std::string token;  // whatever else it takes to import it

  void fields(auto& field) {
    BY_NAME(field, address, key);
    field.unless_empty("token", token);
  }
};

struct Region {
  Handle handle;
  std::uint64_t local_key = 0;
  RemoteRegion remote;
  std::string_view route;  // a literal: how a NIC reaches a card's memory
};

// A peer's region, as this end's requests name it.
struct ImportedRegion {
  Handle handle{ResourceKind::imported};  // with no object if there is nothing to release
  std::uint64_t address = 0;
  std::uint64_t key = 0;
};

struct QueueShape {
  Handle domain;
  Handle completions;
  std::uint32_t send_depth = 1;
  std::uint32_t receive_depth = 0;
  std::uint32_t segments = 1;
  std::uint32_t inline_bytes = 0;
};

// How another end reaches a queue.
struct Endpoint {
  std::uint32_t number = 0;          // never 0; evidence shows it as the QPN
  std::uint32_t first_sequence = 0;  // evidence shows it as the first PSN
  std::string token;                 // only the two transports read it

  void fields(auto& field) {
    BY_NAME(field, number, first_sequence);
    field.unless_empty("token", token);
  }
};

struct Queue {
  Handle handle;
  Endpoint endpoint;
  std::uint32_t inline_bytes = UINT32_MAX;  // the most that it takes; less than asked for on some
};

// Whom a port meets in one attempt, and how.
struct Pairing {
  End end = End::initiator;
  Agreement agreed;
  LinkSettings settings;
  std::uint64_t seed = 0;  // the attempt's

  [[nodiscard]] const Address& near() const { return agreed.addresses[end]; }
  [[nodiscard]] const Address& far() const { return agreed.addresses[other(end)]; }
};

enum class Opcode : std::uint8_t {
  write,
  read,
  send,
  write_immediate,
  fetch_add,
  compare_swap,
  receive,
};
constexpr auto names_of(Opcode) {
  return names("write", "read", "send", "write-immediate", "fetch-add", "compare-swap", "receive");
}

struct Request {
  std::uint64_t id = 0;
  Opcode opcode = Opcode::write;
  bool send_inline = false;
  bool fence = false;
  bool ends_transfer = false;  // it holds a transfer's last byte; planted wrong data goes here
  bool for_immediate = false;  // a receive for a write's immediate, and not for a message
  std::uint32_t segments = 1;  // the local memory is handed over in this many adjacent pieces
  std::uint32_t length = 0;
  std::uint32_t immediate = 0;
  std::uint64_t local_key = 0;
  std::uint64_t remote_key = 0;
  std::uint64_t local_address = 0;
  std::uint64_t remote_address = 0;
  std::uint64_t compare_or_add = 0;
  std::uint64_t swap = 0;
};

// `not_yet`: offer the same request again after a poll. If it is never taken, that is a stall.
enum class Posted : std::uint8_t { accepted, not_yet };

// Some values of enum ibv_wc_status. Sim and planted faults use them too.
namespace completion_status {
inline constexpr std::uint32_t success = 0;
inline constexpr std::uint32_t local_length = 1;
inline constexpr std::uint32_t local_protection = 4;
inline constexpr std::uint32_t flushed = 5;
inline constexpr std::uint32_t remote_invalid_request = 9;
inline constexpr std::uint32_t remote_access = 10;
inline constexpr std::uint32_t retry_exceeded = 12;
}  // namespace completion_status

struct Completion {
  std::uint64_t id = 0;
  CompletionClass kind = CompletionClass::success;
  // These three are the transport's own, and only for an error. The name must outlive the process's
  // last poll, as a literal does.
  std::uint32_t status = 0;
  std::uint32_t vendor_code = 0;
  std::string_view status_name;
  std::uint32_t received_bytes = 0;  // these two only for a receive that succeeded
  std::optional<std::uint32_t> immediate;
};

// One with a value of enum ibv_wc_status.
inline Completion completion_with(std::uint64_t id, std::uint32_t status) {
  if (status == completion_status::success) return {.id = id};
  return {.id = id,
          .kind = class_of_verbs_status(status),
          .status = status,
          .status_name = completion_status_name(status)};
}

struct QueueState {
  std::string state;  // RESET, INIT, RTR, RTS, ERR...
  std::optional<std::uint32_t> sq_psn;
  std::optional<std::uint32_t> rq_psn;
  std::string why_no_psns;  // where the transport has them and the driver does not tell
};

using Counts = std::map<std::string, std::uint64_t>;

// Any call may hang or crash on a bad device; the supervisor enforces deadlines from outside.
// Nothing is released implicitly: what is not released stays until the process ends.
class Transport {
 public:
  virtual ~Transport() = default;

  // Loads its library and starts its runtime. It comes before open(), and may be repeated. It may
  // take minutes, and is not a hang for that.
  virtual Result<> start() { return {}; }
  // Opens the device on first use. Every call reads the port's state and addresses again.
  virtual Result<PortOffer> open() = 0;
  virtual Result<> close() = 0;
  // The facts about the device itself; those about its port come from open().
  virtual Result<DeviceInventory> describe() = 0;

  // The memory that all of its buffers must lie in. Null for a NIC, where the user chooses.
  virtual Memory* own_memory() { return nullptr; }

  // Comes once in each attempt, before anything is created. It holds for all the calls below. This
  // is the place to refuse a pair whose traffic would not test what it seems to.
  virtual Result<> pair_with(const Pairing& pairing) = 0;

  virtual Result<Handle> create_domain() = 0;
  virtual Result<Region> register_memory(Handle domain, const Block& block, Ordering ordering) = 0;
  // Comes after the domain's queues are created, and before they are connected.
  virtual Result<ImportedRegion> import_region(Handle /*domain*/, const RemoteRegion& region) {
    return ImportedRegion{.address = region.address, .key = region.key};
  }
  virtual Result<Handle> create_completion_queue(std::uint32_t entries) = 0;
  virtual Result<Queue> create_queue(const QueueShape& shape) = 0;
  // After a failure the resource still exists.
  virtual Result<> release(Handle resource) = 0;

  // Call again until it gives true: a handshake may need the peer to be calling too.
  virtual Result<bool> connect(Handle queue, const Endpoint& peer) = 0;
  // With `Limits::flushes`, what is outstanding then completes as flushed.
  virtual Result<> stop(Handle queue) = 0;

  // Every request that is accepted gets one completion, in no promised order.
  virtual Result<Posted> post(Handle queue, const Request& request) = 0;
  // Never waits. Gives the number of entries filled.
  virtual Result<std::size_t> poll(Handle completions, std::span<Completion> into) = 0;
  // Whether polling is itself what moves data, so that the caller must not sleep between polls.
  [[nodiscard]] virtual bool has_work() const = 0;

  // `unsupported` where a queue has no state to show.
  virtual Result<QueueState> query(Handle queue) = 0;
  // The transport's own facts about a queue, by name: rings and hardware contexts, where the driver
  // shows them. Changes nothing that a post needs.
  virtual std::vector<DeviceRecord> device_view(Handle queue) = 0;
  // The events since the last call.
  virtual Result<std::vector<AsyncEvent>> take_events() = 0;
  virtual Counts read_counters() = 0;
  // The QPs, CQs and MRs that the device's own books show for this process.
  virtual Result<Counts> count_resources() = 0;
};

}  // namespace pairqual
