// One case on one pair, once: a line of attempts.jsonl. All health is computed from these.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/boxed.hpp"
#include "base/end.hpp"
#include "base/fields.hpp"
#include "base/interned.hpp"
#include "base/units.hpp"
#include "matrix/records/attempt_id.hpp"
#include "matrix/records/variant.hpp"

namespace pairqual {

enum class Purpose : std::uint8_t { planned, retest, control };
constexpr auto names_of(Purpose) {
  return names("planned", "retest", "control");
}
constexpr bool may_grow(Purpose) {
  return true;
}

// `error` is the environment's fault (limits, addressing) and says nothing about the pair.
enum class Outcome : std::uint8_t { pass, fail, skip, not_applicable, error };
constexpr auto names_of(Outcome) {
  return names("pass", "fail", "skip", "not-applicable", "error");
}

enum class FaultKind : std::uint8_t {
  stall,
  completion_error,
  data_mismatch,
  connect,
  hang,
  crash,
  teardown,
  slow,
  command,
  device_error,  // a local call was refused, such as creating a queue or posting to it
  isolation,     // a key of another domain was accepted
};
constexpr auto names_of(FaultKind) {
  return names("stall", "completion-error", "data-mismatch", "connect", "hang", "crash", "teardown",
               "slow", "command", "device-error", "isolation");
}
constexpr bool may_grow(FaultKind) {
  return true;
}

// The reasons that pairqual acts on. An attempt's `reason` is only for people.
enum class ReasonCode : std::uint8_t {
  known_cause,  // the screen skipped it. That says nothing of its pair, which may still be a
                // control
  time_limit,   // it was still running when --time-limit came
  port_down,    // the port at `failed_end` was not active
};
constexpr auto names_of(ReasonCode) {
  return names("known-cause", "time-limit", "port-down");
}
constexpr bool may_grow(ReasonCode) {
  return true;
}

// The case name of an attempt that concerns one device and no pair: a requested port that is down,
// or a device that cannot be opened. Its initiator and target are both that device.
inline constexpr std::string_view device_check_case = "device.check";

struct Latency {
  double p50_us = 0;
  double p99_us = 0;
  double max_us = 0;

  void fields(auto& field) { BY_NAME(field, p50_us, p99_us, max_us); }
  bool operator==(const Latency&) const = default;
};

// What one queue pair of an attempt did.
struct QueueResult {
  std::uint32_t qpn = 0;
  std::uint64_t posted = 0;
  std::uint64_t completed = 0;     // without error
  std::optional<Seconds> seconds;  // until its last completion; absent if it did not finish

  void fields(auto& field) { BY_NAME(field, qpn, posted, completed, seconds); }
  bool operator==(const QueueResult&) const = default;
};

// A link that went down, as an end noticed it.
struct LinkDown {
  End end = End::initiator;
  Timestamp time;
  std::string member;  // of a bond; empty for the port itself

  void fields(auto& field) {
    BY_NAME(field, end, time);
    field.unless_empty("member", member);
  }
  bool operator==(const LinkDown&) const = default;
};

// What --min-gbps and --max-latency-us came to on one pair, where they depend on its ports' rate.
struct LimitsAtRate {
  std::optional<double> rate_gbps;  // what its slower port should have; absent if that is unknown
  std::optional<double> min_gbps;
  std::optional<double> max_latency_us;

  void fields(auto& field) { BY_NAME(field, rate_gbps, min_gbps, max_latency_us); }
  bool operator==(const LimitsAtRate&) const = default;
};

// The GPU that held one end's buffers.
struct GpuUse {
  Interned pci_address;
  Interned route;  // how the NIC registered them: peer-memory or dma-buf. Empty if it did not

  void fields(auto& field) {
    field("pci_address", pci_address);
    field.unless_empty("route", route);
  }
  bool operator==(const GpuUse&) const = default;
};

// The parts of an attempt that most attempts lack.
struct AttemptExtras {
  Boxed<double> mpps;  // only as a tool printed it: otherwise `gbps` and `request_bytes` give it
  Boxed<LimitsAtRate> limits;
  Boxed<PerEnd<GpuUse>> gpus;                      // with --memory
  UsuallyEmpty<std::vector<End>> link_flaps;       // the ends whose link went down meanwhile
  UsuallyEmpty<std::vector<LinkDown>> links_down;  // when each did
  UsuallyEmpty<std::vector<QueueResult>> queues;   // only for cases that report per queue pair
  UsuallyEmpty<std::map<std::string, std::uint64_t>> leaked;  // qp, cq, mr, where they are counted
  Interned remedy_command;

  bool operator==(const AttemptExtras&) const = default;
};

// A large run holds a million of these, so they are small, and most own no other memory. The order
// of the members leaves few gaps.
struct Attempt {
  AttemptId id;
  std::optional<Timestamp> time;  // its start; imported results may have none
  std::uint32_t inventory = 0;    // index into the run's inventories
  // How many passes it counts as, in a run that stands for others like it. It is not stored.
  std::uint32_t weight = 1;
  Interned case_name;  // with its variant, if it has one: bw.put[size=4096]
  Variant variant;
  Interned workload;  // a Workload's digest; a device check has none
  Interned op;        // put, get, send, atomic or mixed; empty where unknown
  std::uint64_t bytes = 0;
  Interned initiator;
  Interned target;
  bool directed = true;  // false: both ends send, or the direction is unknown
  Purpose purpose = Purpose::planned;
  std::uint32_t repetition = 0;  // which repetition of the plan, from 0
  Outcome outcome = Outcome::skip;
  Interned pkey;  // the initiator's: "0xffff"
  Seconds seconds{};
  std::uint64_t bytes_verified = 0;
  bool synthetic = false;
  bool alone = false;  // nothing else ran at the same time
  std::optional<bool>
      relaxed_ordering;  // of its memory regions, for a case that measures bandwidth
  std::optional<FaultKind> fault;
  std::optional<ReasonCode> reason_code;
  std::optional<End> failed_end;  // set only if the fault is local to that end, as a crash is
  Interned address_kind;          // that its ends agreed on: "RoCE v2 IPv4"

  std::optional<std::uint64_t> request_bytes;  // the largest single request, after ports' limits
  std::optional<double> gbps;
  Boxed<Latency> latency;
  std::optional<std::uint64_t> retransmissions;  // both ports' loss and retry counters, summed
  UsuallyDefault<AttemptExtras> extras;
  std::optional<std::uint32_t> load_round;  // those with the same number sent all at once

  Interned reason;         // unless it passed
  Interned remedy;         // for an `error`
  Interned evidence;       // relative to the run directory
  Interned result_digest;  // if imported: a digest that its boot and versions do not change

  [[nodiscard]] bool has_result() const {
    return outcome == Outcome::pass || outcome == Outcome::fail;
  }

  void fields(auto& field) {
    extras.lend([&](AttemptExtras& extra) { all_fields(field, extra); });
  }
  void all_fields(auto& field, AttemptExtras& extra) {
    field.required("id", id);
    BY_NAME(field, time, inventory);
    case_fields(field, case_name, variant);
    field.unless_empty("workload", workload);
    BY_NAME(field, op, bytes);
    field.required("initiator", initiator);
    field.required("target", target);
    BY_NAME(field, directed, purpose);
    field("round", repetition);
    field.required("outcome", outcome);
    BY_NAME(field, seconds, bytes_verified, synthetic, request_bytes, gbps);
    field("mpps", extra.mpps);
    BY_NAME(field, latency, retransmissions);
    field("limits", extra.limits);
    field("gpus", extra.gpus);
    field.unless_empty("link_flaps", extra.link_flaps);
    field.unless_empty("links_down", extra.links_down);
    field.unless_empty("address_kind", address_kind);
    field.unless_empty("pkey", pkey);
    field("relaxed_ordering", relaxed_ordering);
    field.unless_empty("queues", extra.queues);
    field.unless_empty("leaked", extra.leaked);
    BY_NAME(field, alone, load_round);
    field.unless_empty("reason", reason);
    field("reason_code", reason_code);
    field.unless_empty("remedy", remedy);
    field.unless_empty("remedy_command", extra.remedy_command);
    BY_NAME(field, fault, failed_end);
    field.unless_empty("evidence", evidence);
    field.unless_empty("result_digest", result_digest);
  }
  bool operator==(const Attempt&) const = default;
};

}  // namespace pairqual
