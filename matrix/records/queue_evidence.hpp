// One queue pair at a fault. Addresses, keys and ids are hexadecimal strings, because many JSON
// readers lose the low bits of a 64-bit number.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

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
    field("id", id);
    field("opcode", opcode);
    field("length_bytes", length_bytes);
    field("local_address", local_address);
    field("local_key", local_key);
    field("remote_address", remote_address);
    field("remote_key", remote_key);
    field("age_seconds", age_seconds);
    field("step", step);
  }
};

// The opcode and length are from our record: the device leaves them undefined on an error.
struct CompletionEvidence {
  std::string id;
  Timestamp time;
  std::string opcode;
  std::uint64_t length_bytes = 0;
  std::uint32_t status = 0;  // enum ibv_wc_status
  std::string status_name;
  std::uint32_t vendor_code = 0;

  void fields(auto& field) {
    field("id", id);
    field("time", time);
    field("opcode", opcode);
    field("length_bytes", length_bytes);
    field("status", status);
    field("status_name", status_name);
    field("vendor_code", vendor_code);
  }
};

// "transport retry counter exceeded" for 12.
std::string_view completion_status_name(std::uint32_t status);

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

  void fields(auto& field) {
    field("remote_qpn", remote_qpn);
    field("local_gid", local_gid);
    field("remote_gid", remote_gid);
    field("gid_index", gid_index);
    field("local_lid", local_lid);
    field("remote_lid", remote_lid);
    field("mtu_bytes", mtu_bytes);
    field("qp_timeout", qp_timeout);
    field("retry_count", retry_count);
    field("read_depth", read_depth);
    field("first_sq_psn", first_sq_psn);
    field("first_rq_psn", first_rq_psn);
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
    field("name", name);
    field("source", source);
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
  std::optional<ConnectionEvidence> connection;
  std::vector<DeviceRecord> device_view;

  void fields(auto& field) {
    field("qpn", qpn);
    field("domain", domain);
    field("index", index);
    field("state", state);
    field("sq_psn", sq_psn);
    field("rq_psn", rq_psn);
    field("posted", posted);
    field("completed", completed);
    field("failed", failed);
    field("flushed", flushed);
    field("outstanding", outstanding);
    field("outstanding_omitted", outstanding_omitted);
    field("last_completions", last_completions);
    field("completions_omitted", completions_omitted);
    field("first_error", first_error);
    field("failed_request", failed_request);
    field("connection", connection);
    field("device_view", device_view);
  }
};

// Where each field of a queue comes from: our own "record", a verbs "query" or a raw "ring".
std::map<std::string, std::string> queue_field_sources();

}  // namespace pairqual
