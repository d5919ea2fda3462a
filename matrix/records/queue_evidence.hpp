// One queue pair at a fault. Addresses, keys and ids are hexadecimal strings, because many JSON
// readers lose the low bits of a 64-bit number.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/enum_names.hpp"
#include "base/fields.hpp"
#include "base/units.hpp"

namespace pairqual {

struct RequestEvidence {
  std::string id;
  std::string opcode;  // write, read, send, write-immediate, fetch-add, compare-swap or receive
  std::uint64_t length_bytes = 0;
  std::string local_address;
  std::string local_key;
  std::string remote_address;
  std::string remote_key;
  Seconds age_seconds{};
  std::uint32_t step = 0;

  void fields(auto& field) {
    BY_NAME(field, id, opcode, length_bytes, local_address, local_key, remote_address, remote_key,
            age_seconds, step);
  }
};

// What a completion means, whatever its transport calls it.
enum class CompletionClass : std::uint8_t {
  success,
  flushed,     // it was given up because of an earlier error, or a stop
  refused,     // by the target: a wrong key, or outside the region
  unanswered,  // the peer was not reached
  error,       // any other
};
constexpr auto names_of(CompletionClass) {
  return names("success", "flushed", "refused", "unanswered", "error");
}
constexpr bool may_grow(CompletionClass) {
  return true;
}

// For a value of enum ibv_wc_status: "transport retry counter exceeded" for 12.
std::string_view completion_status_name(std::uint32_t status);
CompletionClass class_of_verbs_status(std::uint32_t status);

// The opcode and length are from our record: the device leaves them undefined on an error.
struct CompletionEvidence {
  std::string id;
  Timestamp time;
  std::string opcode;
  std::uint64_t length_bytes = 0;
  std::uint32_t status = 0;  // the transport's own: for verbs, enum ibv_wc_status
  std::string status_name;
  std::uint32_t vendor_code = 0;
  std::optional<CompletionClass> kind;  // absent in format 1, where all statuses are of verbs

  [[nodiscard]] CompletionClass meaning() const {
    return kind.value_or(class_of_verbs_status(status));
  }

  void fields(auto& field) {
    BY_NAME(field, id, time, opcode, length_bytes, status, status_name, vendor_code);
    field("class", kind);
  }
};

// What the queue pair was connected with.
struct ConnectionEvidence {
  std::uint32_t remote_qpn = 0;
  std::string local_gid;
  std::string remote_gid;
  std::uint32_t gid_index = 0;
  std::uint32_t local_lid = 0;
  std::uint32_t remote_lid = 0;
  std::uint32_t mtu_bytes = 0;
  std::uint32_t qp_timeout = 0;
  std::uint32_t retry_count = 0;
  std::uint32_t read_depth = 0;
  std::uint32_t first_sq_psn = 0;
  std::uint32_t first_rq_psn = 0;
  std::string pkey;

  void fields(auto& field) {
    BY_NAME(field, remote_qpn, local_gid, remote_gid, gid_index, local_lid, remote_lid, mtu_bytes,
            qp_timeout, retry_count, read_depth, first_sq_psn, first_rq_psn);
    field.unless_empty("pkey", pkey);
  }
};

// One part of the device's own view: a ring entry, a doorbell record or a hardware context.
struct DeviceRecord {
  std::string name;    // "mlx5 doorbells", "mlx5 cqe 3", "qp context"
  std::string source;  // ring or netlink
  std::map<std::string, std::uint64_t> values;
  std::string raw_hex;
  std::string unavailable;  // why it could not be read

  void fields(auto& field) {
    BY_NAME(field, name, source);
    field.unless_empty("values", values);
    field.unless_empty("raw_hex", raw_hex);
    field.unless_empty("unavailable", unavailable);
  }
};

struct QueueEvidence {
  std::uint32_t qpn = 0;
  std::uint32_t domain = 0;
  std::uint32_t index = 0;  // within the attempt; its peer at the other end has the same
  std::string state = "unknown";
  std::optional<std::uint32_t> sq_psn;
  std::optional<std::uint32_t> rq_psn;
  std::uint64_t posted = 0;
  std::uint64_t completed = 0;  // without error
  std::uint64_t failed = 0;     // with an error other than a flush
  std::uint64_t flushed = 0;
  std::vector<RequestEvidence> outstanding;  // oldest first
  std::uint64_t outstanding_omitted = 0;
  std::vector<CompletionEvidence> last_completions;
  std::uint64_t completions_omitted = 0;
  std::optional<CompletionEvidence> first_error;
  std::optional<RequestEvidence> failed_request;  // the one that first_error answers
  // What the device kept answering with "not yet". It is not among those posted.
  std::optional<RequestEvidence> unaccepted_request;
  std::uint64_t unaccepted_tries = 0;
  std::optional<ConnectionEvidence> connection;
  std::vector<DeviceRecord> device_view;

  void fields(auto& field) {
    BY_NAME(field, qpn, domain, index, state, sq_psn, rq_psn, posted, completed, failed, flushed,
            outstanding, outstanding_omitted, last_completions, completions_omitted, first_error,
            failed_request, connection, device_view);
    BY_NAME(field, unaccepted_request, unaccepted_tries);
  }
};

// Where each field of a queue comes from: our own "record", a verbs "query" or a raw "ring".
std::map<std::string, std::string> queue_field_sources();

}  // namespace pairqual
