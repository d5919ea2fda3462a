// One port of one device, as a worker uses it. Verbs and sim both keep this contract, and
// the suite in tests/harness/contract/ holds them to it.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "harness/transport/port.hpp"
#include "matrix/records/evidence.hpp"

namespace pairqual {

// Whatever may refer to a resource comes before it, so this is also the order of release.
enum class ResourceKind : std::uint8_t { qp, cq, mr, pd, memory };
constexpr auto names_of(ResourceKind) {
  return names("qp", "cq", "mr", "pd", "memory");
}

// Means something only to the transport that made it.
struct Handle {
  ResourceKind kind = ResourceKind::qp;
  void* object = nullptr;
};

// Whether the card's writes to a region may pass each other on the PCIe bus. Many hosts reach their
// line rate only so. A completion still comes after its data.
enum class Ordering : std::uint8_t { strict, relaxed };

struct Region {
  Handle handle;
  std::uint32_t local_key = 0;
  std::uint32_t remote_key = 0;
};

struct QueueShape {
  Handle domain;
  Handle completions;
  std::uint32_t send_depth = 1;
  std::uint32_t receive_depth = 0;
  std::uint32_t segments = 1;
  std::uint32_t inline_bytes = 0;
};

struct Queue {
  Handle handle;
  std::uint32_t qpn = 0;
  std::uint32_t inline_bytes = UINT32_MAX;  // the most that it takes; less than asked for on some
};

struct Connection {
  End end = End::initiator;
  Agreement agreed;
  LinkSettings settings;
  std::uint32_t remote_qpn = 0;
  std::uint32_t local_psn = 0;
  std::uint32_t remote_psn = 0;
  std::uint16_t listening_port = 0;  // the target's, with rdma_cm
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
  std::uint32_t segments = 1;  // the local memory is handed over in this many adjacent pieces
  std::uint32_t length = 0;
  std::uint32_t local_key = 0;
  std::uint32_t remote_key = 0;
  std::uint32_t immediate = 0;
  std::uint64_t local_address = 0;
  std::uint64_t remote_address = 0;
  std::uint64_t compare_or_add = 0;
  std::uint64_t swap = 0;
};

// The values of enum ibv_wc_status that the harness itself treats differently.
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
  std::uint32_t status = completion_status::success;
  std::uint32_t vendor_code = 0;
  std::uint32_t received_bytes = 0;  // these two only for a receive that succeeded
  std::optional<std::uint32_t> immediate;
};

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

  // Opens the device on first use. Every call reads the port's state and addresses again.
  virtual Result<PortOffer> open() = 0;
  virtual Result<> close() = 0;
  // The facts about the device itself; those about its port come from open().
  virtual Result<DeviceInventory> describe() = 0;

  virtual Result<Handle> create_domain() = 0;
  virtual Result<Region> register_memory(Handle domain, std::span<std::byte> memory,
                                         Ordering ordering) = 0;
  virtual Result<Handle> create_completion_queue(std::uint32_t entries) = 0;
  virtual Result<Queue> create_queue(const QueueShape& shape) = 0;
  // After a failure the resource still exists.
  virtual Result<> release(Handle resource) = 0;

  // With rdma_cm, the target calls this before either end connects. Gives the port it listens on.
  virtual Result<std::uint16_t> listen(const Address& local) = 0;
  // Call again until it gives true: rdma_cm's handshake needs the peer to be calling too.
  virtual Result<bool> connect(Handle queue, const Connection& connection) = 0;
  // Moves the queue to ERR, so that what is outstanding completes as flushed.
  virtual Result<> stop(Handle queue) = 0;

  // Every request that is accepted gets one completion, in no promised order.
  virtual Result<> post(Handle queue, const Request& request) = 0;
  // Never waits. Gives the number of entries filled.
  virtual Result<std::size_t> poll(Handle completions, std::span<Completion> into) = 0;
  // Whether polling is itself what moves data, so that the caller must not sleep between polls.
  [[nodiscard]] virtual bool has_work() const = 0;

  virtual Result<QueueState> query(Handle queue) = 0;
  // Rings and hardware contexts, where the driver shows them. Changes nothing that a post needs.
  virtual std::vector<DeviceRecord> device_view(Handle queue) = 0;
  // The events since the last call.
  virtual Result<std::vector<AsyncEvent>> take_events() = 0;
  virtual Counts read_counters() = 0;
  // The QPs, CQs and MRs that the device's own books show for this process.
  virtual Result<Counts> count_resources() = 0;
};

}  // namespace pairqual
