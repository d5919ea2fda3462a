// A workload as plain data: domains, buffers and a graph of steps. One engine runs them all.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/end.hpp"
#include "base/fields.hpp"
#include "base/units.hpp"

namespace pairqual {

// Each level includes those before it. No level includes `by_name`.
enum class Level : std::uint8_t { quick, standard, full, by_name };
constexpr auto names_of(Level) {
  return names("quick", "standard", "full", "by-name");
}

using DomainIndex = std::uint32_t;
using BufferIndex = std::uint32_t;
using StepIndex = std::uint32_t;

// What a worker's ledger has room for.
inline constexpr std::uint32_t max_queues = 1024;
inline constexpr std::uint32_t max_steps = 4096;
inline constexpr std::uint32_t max_request_slots = 65536;

// A protection domain at each end, with its own memory region, CQs and QPs. It is opened once and
// released once: to recreate a domain is to open another.
struct Domain {
  std::uint32_t queues = 1;
  std::uint32_t depth = 16;  // requests that each queue may have outstanding
  bool beside = false;       // it is of the worker's second backend

  void fields(auto& field) { BY_NAME(field, queues, depth, beside); }
};

// Bytes that surround every buffer, and that no transfer may touch.
inline constexpr std::uint64_t guard_bytes = 256;

// An attempt has one endless pattern. A source starts out holding its part of it, and a destination
// the complement of the part that it is to receive, so that every bit has to change.
struct Buffer {
  End end = End::initiator;
  DomainIndex domain = 0;
  std::uint64_t bytes = 0;
  std::uint64_t pattern_offset = 0;
  bool source = false;
  std::uint64_t lead_bytes = 0;  // how far past an aligned place in its region it starts

  void fields(auto& field) {
    BY_NAME(field, end, domain, bytes, pattern_offset, source, lead_bytes);
  }
};

enum class Action : std::uint8_t {
  open,     // both ends: create and connect a domain
  release,  // both ends
  put,
  get,
  send,
  put_immediate,
  receive,  // posts the receives for a send or a put_immediate
  fetch_add,
  compare_swap,
  verify,
  consume,  // the CPU transforms one buffer into another
};
constexpr auto names_of(Action) {
  return names("open", "release", "put", "get", "send", "put-immediate", "receive", "fetch-add",
               "compare-swap", "verify", "consume");
}

constexpr bool runs_at_both_ends(Action action) {
  return action == Action::open || action == Action::release;
}
constexpr bool posts_requests(Action action) {
  return action >= Action::put && action <= Action::compare_swap;
}
constexpr bool is_atomic(Action action) {
  return action == Action::fetch_add || action == Action::compare_swap;
}
// Whether the data arrives at the end that posts.
constexpr bool pulls_data(Action action) {
  return action == Action::get || is_atomic(action);
}

enum class Measure : std::uint8_t { nothing, bandwidth, latency };
constexpr auto names_of(Measure) {
  return names("nothing", "bandwidth", "latency");
}

// How a transfer is cut into requests and posted.
struct Posting {
  std::uint64_t chunk = 0;  // bytes in each request; 0: as many as the ports allow
  std::uint32_t first_queue = 0;
  std::uint32_t queues = 1;    // chunks are dealt over this many, in turn
  std::uint32_t segments = 1;  // scatter-gather entries in each request
  bool send_inline = false;
  bool fence = false;  // held by the device until earlier READs on its queue have finished
  Measure measure = Measure::nothing;
  Seconds repeat_for{};  // sends it over and over for this long, and at least once
  // Each time is a lap with data of its own, which the target checks while the next is sent. Only
  // for one PUT of a case. Processors may limit its speed, so it must measure nothing.
  bool streams = false;
  // The destination and its key belong to another domain, so only a refusal passes.
  bool must_be_refused = false;

  void fields(auto& field) {
    BY_NAME(field, chunk, first_queue, queues, segments);
    field("inline", send_inline);
    BY_NAME(field, fence, measure, streams);
    field("repeat_for_seconds", repeat_for);
    field("must_be_refused", must_be_refused);
  }
};

// A stream has at most this part of a lap in flight. The rest is being flushed, checked or filled.
inline constexpr std::uint64_t windows_in_a_lap = 8;

// What a consumer does to each byte, and what a destination starts with, as XOR masks.
inline constexpr std::uint8_t consumer_mask = 0x5a;
inline constexpr std::uint8_t poison_mask = 0xff;

struct Step {
  Action action = Action::open;
  End end = End::initiator;
  DomainIndex domain = 0;
  std::vector<StepIndex> after;   // must have finished; all are earlier steps
  std::vector<StepIndex> during;  // must have posted, and need not have finished
  BufferIndex from = 0;
  BufferIndex to = 0;  // a verify step checks this buffer
  std::uint64_t bytes = 0;
  // What `to` holds once the step is done: the pattern from this offset on, XOR the mask.
  std::uint64_t pattern_offset = 0;
  std::uint8_t mask = 0;
  Posting posting;
  // A completed WRITE may not be visible to the target's CPU yet. A READ behind it makes it so.
  bool flush = false;
  // For a verify step, the transfer that it checks. For a receive, the one that it takes.
  std::optional<StepIndex> subject;

  void fields(auto& field) {
    BY_NAME(field, action, end, domain);
    field.unless_empty("after", after);
    field.unless_empty("during", during);
    if (runs_at_both_ends(action)) return;
    BY_NAME(field, from, to, bytes, pattern_offset, mask, subject);
    if (!posts_requests(action)) return;
    BY_NAME(field, posting, flush);
  }
};

// Who sends at the same time as a case's own pair, on purpose.
enum class Load : std::uint8_t {
  none,
  disjoint_pairs,  // every device is in one pair of the round
  many_to_one,     // each target of the round has several senders
};

enum class Origin : std::uint8_t { catalogue, flags, file };

struct Case {
  std::string name;
  Level level = Level::quick;
  std::string purpose;
  bool reports_queues = false;  // the attempt lists what each queue pair did
  bool counts_leaks = false;    // afterwards the device is asked what this process still holds
  Load load = Load::none;       // unless none, it runs in rounds, and not on every pair
  std::vector<Domain> domains;
  std::vector<Buffer> buffers;
  std::vector<Step> steps;
  Origin origin = Origin::catalogue;
  std::uint64_t written_steps = 0;  // a hash of what a case file says, however it spells that

  void fields(auto& field) {
    BY_NAME(field, name, reports_queues, counts_leaks, domains, buffers, steps);
  }
};

// Where a domain's buffers lie in its one memory region at one end. The region begins with
// `scratch_bytes` for flushing READs to land in, and for a stream's marks.
struct RegionLayout {
  static constexpr std::uint64_t scratch_bytes = 64;

  std::uint64_t bytes = 0;
  std::vector<std::uint64_t> offsets;  // by BufferIndex; only this region's buffers are set
};
RegionLayout region_layout(const Case& workload, DomainIndex domain, End end);

// The end that a step's data arrives at.
End destination_end(const Case& workload, const Step& step);
// Whether the step puts requests on a send queue.
bool sends_requests(const Step& step);

// The most memory that the end has registered at one time.
std::uint64_t memory_needed(const Case& workload, End end);
// The same, for whichever end needs more.
std::uint64_t memory_needed(const Case& workload);
// The payload of one pass over all transfers.
std::uint64_t payload_bytes(const Case& workload);
// The time that its repeated transfers take, whatever the device's speed.
Seconds timed_duration(const Case& workload);
// put, get, send or atomic.
std::string_view operation_of(Action action);
// The same if that is all that the case does; otherwise mixed, or none.
std::string operation_of(const Case& workload);
// Whether a domain is of a second backend.
bool mixes_backends(const Case& workload);
// Whether only the initiator sends requests.
bool is_directed(const Case& workload);
// Whether it takes a bandwidth or latency figure.
bool is_measured(const Case& workload);
// Whether it has a transfer that streams.
bool is_streamed(const Case& workload);
// Whether all that it sends is streamed or timed for bandwidth, so that it tests no ordering.
bool only_sends_at_full_speed(const Case& workload);
bool any_measures(std::span<const Case> cases, Measure what);

}  // namespace pairqual
