// faults/*.json: all that both ends knew at an attempt's first fault, and what came after it.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/fields.hpp"
#include "matrix/records/queue_evidence.hpp"
#include "matrix/records/run_record.hpp"

namespace pairqual {

// What an end was doing.
enum class Phase : std::uint8_t {
  open,
  register_memory,
  create,
  connect,
  post,
  poll,
  verify,
  capture,
  destroy,
};
constexpr auto names_of(Phase) {
  return names("open", "register", "create", "connect", "post", "poll", "verify", "capture",
               "destroy");
}
constexpr bool may_grow(Phase) {
  return true;
}

enum class MismatchKind : std::uint8_t { untouched, stale, misplaced, flipped, overrun, corrupt };
constexpr auto names_of(MismatchKind) {
  return names("untouched", "stale", "misplaced", "flipped", "overrun", "corrupt");
}
constexpr bool may_grow(MismatchKind) {
  return true;
}

struct Mismatch {
  MismatchKind kind = MismatchKind::corrupt;
  std::int64_t first_offset_bytes = 0;  // from the destination's start; negative in the front guard
  std::uint64_t wrong_bytes = 0;
  std::string expected_hex;  // up to 16 bytes from the first offset
  std::string actual_hex;
  std::optional<std::int64_t> belongs_at_offset_bytes;  // for misplaced data

  void fields(auto& field) {
    BY_NAME(field, kind, first_offset_bytes, wrong_bytes, expected_hex, actual_hex,
            belongs_at_offset_bytes);
  }
};

struct Fault {
  FaultKind kind = FaultKind::stall;
  Phase phase = Phase::open;
  Timestamp time;
  End end = End::initiator;  // where it was observed, which need not be where its cause lies
  std::string summary;
  std::string call;  // the call that failed, hung or crashed
  std::optional<std::uint32_t> step;
  std::optional<Seconds> seconds_without_progress;
  std::optional<CompletionEvidence> completion;
  std::optional<Mismatch> mismatch;

  void fields(auto& field) {
    field.required("kind", kind);
    BY_NAME(field, phase, time, end, summary);
    field.unless_empty("call", call);
    BY_NAME(field, step, seconds_without_progress, completion, mismatch);
  }
};

enum class CounterClass : std::uint8_t { failure, retry, information, unclassified };
constexpr auto names_of(CounterClass) {
  return names("failure", "retry", "information", "unclassified");
}

struct CounterChange {
  std::string name;
  CounterClass meaning = CounterClass::unclassified;
  std::uint64_t before = 0;
  std::uint64_t after = 0;

  void fields(auto& field) {
    field("name", name);
    field("class", meaning);
    BY_NAME(field, before, after);
  }
};

struct AsyncEvent {
  Timestamp time;  // when it was read
  std::string event;
  std::optional<std::uint32_t> qpn;
  std::string member;  // of a bond, if the event is that this member went down

  void fields(auto& field) {
    BY_NAME(field, time, event, qpn);
    field.unless_empty("member", member);
  }
};

// How this end's kernel would send an IP packet to the peer. RoCE and iWARP take the same way.
struct RouteEvidence {
  std::string source;
  std::string destination;
  std::string netdev;
  bool found = false;   // false: no route fits, so the kernel looks for the peer on the link
  std::string gateway;  // empty if the peer is on the link
  // The entry for the gateway, or else for the peer. Its state is "none" if there is no entry.
  std::string neighbour_mac;
  std::string neighbour_state;
  std::string peer_mac;
  bool neighbour_is_not_the_peer = false;

  void fields(auto& field) {
    BY_NAME(field, source, destination, netdev, found);
    field.unless_empty("gateway", gateway);
    field.unless_empty("neighbour_mac", neighbour_mac);
    BY_NAME(field, neighbour_state, peer_mac, neighbour_is_not_the_peer);
  }
};

// What --on-fault's command did at one end.
struct CollectorEvidence {
  std::string result;  // "exit 0", "ended at its deadline of 30.0 s"
  std::string output;
  std::uint64_t output_omitted_bytes = 0;

  void fields(auto& field) { BY_NAME(field, result, output, output_omitted_bytes); }
};

// What a user's program printed at one end.
struct ProgramEvidence {
  std::vector<std::string> lines;  // those that tell most, in their order
  std::string log;                 // the file with more, within the run directory

  void fields(auto& field) { BY_NAME(field, lines, log); }
};

struct EndEvidence {
  std::string device;
  std::optional<Timestamp> time;      // of the capture; absent if this end was never heard from
  std::vector<QueueEvidence> queues;  // faulty ones first
  std::uint64_t queues_omitted = 0;
  std::vector<CounterChange> counters;  // those that changed during the attempt
  std::vector<AsyncEvent> async_events;
  std::uint64_t async_events_omitted = 0;
  std::vector<std::string> kernel_log;
  std::uint64_t kernel_log_omitted = 0;
  std::optional<RouteEvidence> route;
  std::optional<CollectorEvidence> collector;
  std::optional<ProgramEvidence> program;
  std::map<std::string, std::string> unavailable;  // what could not be captured, and why

  void fields(auto& field) {
    BY_NAME(field, device, time, queues, queues_omitted, counters, async_events,
            async_events_omitted, kernel_log, kernel_log_omitted, route, collector, program,
            unavailable);
  }
};

// `posted` is a transfer under way; `started` is any other step under way.
enum class StepState : std::uint8_t { waiting, started, posted, completed, verified, failed };
constexpr auto names_of(StepState) {
  return names("waiting", "started", "posted", "completed", "verified", "failed");
}

struct StepEvidence {
  std::uint32_t index = 0;
  std::string action;
  std::string end;  // initiator, target or both
  std::uint32_t domain = 0;
  std::uint64_t bytes = 0;
  StepState state = StepState::waiting;
  std::optional<std::uint64_t> landed_bytes;

  void fields(auto& field) {
    BY_NAME(field, index, action, end, domain, bytes, state, landed_bytes);
  }
};

// A resource whose release was not confirmed.
struct LeftResource {
  std::string kind;   // qp, cq, mr, pd or memory
  std::string state;  // retained: its release was not tried or was refused. unknown: no answer came
  std::uint32_t domain = 0;
  std::string reason;

  void fields(auto& field) { BY_NAME(field, kind, state, domain, reason); }
};

struct Cleanup {
  bool finished = false;      // false: the end hung, crashed or was interrupted first
  std::uint64_t flushed = 0;  // requests flushed by the time the queues were destroyed
  std::map<std::string, std::uint64_t> released;  // by kind
  std::map<std::string, std::uint64_t> leaked;    // by kind: retained or unknown
  std::vector<LeftResource> left;                 // the first of those

  void fields(auto& field) { BY_NAME(field, finished, flushed, released, leaked, left); }
};

enum class DataLanded : std::uint8_t { none, partial, all, unknown };
constexpr auto names_of(DataLanded) {
  return names("none", "partial", "all", "unknown");
}

struct Evidence {
  std::uint32_t format = current_format;
  std::string attempt;
  std::string case_name;
  bool synthetic = false;
  Timestamp started;
  Fault first_fault;
  // Of the transfer that the first fault concerns: how much of it is right at its destination.
  DataLanded data_landed = DataLanded::unknown;
  std::optional<std::uint64_t> landed_bytes;
  std::optional<std::uint64_t> expected_bytes;
  PerEnd<EndEvidence> ends;
  std::map<std::string, std::string> queue_field_sources;  // field: record, query or ring
  std::vector<StepEvidence> steps;
  std::uint64_t steps_omitted = 0;
  std::vector<Fault> consequences;
  PerEnd<Cleanup> cleanup;
  // While the attempt goes on after a certain fault: what the journal will say of it at least.
  std::optional<Attempt> journal_line;

  void fields(auto& field) {
    field.required("format", format);
    field("attempt", attempt);
    field("case", case_name);
    BY_NAME(field, synthetic, started);
    field.required("first_fault", first_fault);
    BY_NAME(field, data_landed, landed_bytes, expected_bytes);
    ends.fields(field);
    BY_NAME(field, queue_field_sources, steps, steps_omitted, consequences, cleanup);
    field("journal_line", journal_line);
  }
};

}  // namespace pairqual
