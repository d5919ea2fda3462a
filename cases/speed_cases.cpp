// Bandwidth, latency and streams. A stream verifies every lap; the others verify what the buffers
// hold after the timed part.
#include <fmt/format.h>

#include <algorithm>

#include "cases/families.hpp"

namespace pairqual {
namespace {

// One domain, and one verified transfer that is sent over and over.
void add_timed_transfer(CaseBuilder& builder, Action action, const BandwidthShape& shape) {
  builder.open({.queues = shape.queues, .depth = shape.depth});
  builder.verify(
      builder.transfer(action, {.bytes = shape.request_bytes * shape.queues * shape.depth,
                                .posting = {.chunk = shape.request_bytes,
                                            .queues = shape.queues,
                                            .measure = Measure::bandwidth,
                                            .repeat_for = shape.time}}));
}

// A lap is long enough to keep the queues full, if that fits 24 MiB: a longer one leaves the
// processor's cache, and is filled at two thirds of the speed. It is never shorter than bw.put's.
void add_stream(CaseBuilder& builder, const BandwidthShape& shape) {
  const std::uint64_t window = std::uint64_t{shape.queues} * shape.depth;
  const std::uint64_t requests =
      std::clamp<std::uint64_t>(24_MiB / shape.request_bytes, window, windows_in_a_lap * window);
  builder.open({.queues = shape.queues, .depth = shape.depth});
  builder.verify(builder.put({.bytes = shape.request_bytes * requests,
                              .posting = {.chunk = shape.request_bytes,
                                          .queues = shape.queues,
                                          .repeat_for = shape.time,
                                          .streams = true}}));
}

// 500 requests, or fewer where they are large. Each has a place of its own, so all are verified.
void add_latency_transfer(CaseBuilder& builder, Action action, const BandwidthShape& shape) {
  const std::uint64_t requests =
      std::max(std::clamp<std::uint64_t>(32_MiB / shape.request_bytes, 4, 500),
               std::uint64_t{shape.queues} * shape.depth);
  builder.open({.queues = shape.queues, .depth = shape.depth});
  builder.verify(builder.transfer(action, {.bytes = shape.request_bytes * requests,
                                           .posting = {.chunk = shape.request_bytes,
                                                       .queues = shape.queues,
                                                       .measure = Measure::latency}}));
}

}  // namespace

Case reshaped(const Case& workload, const BandwidthShape& shape) {
  const Step& sent = *std::ranges::find_if(workload.steps, sends_requests);
  CaseBuilder c{workload.name, workload.level, workload.purpose};
  const bool timed = sent.posting.measure == Measure::bandwidth;
  if (sent.posting.streams) {
    add_stream(c, shape);
  } else {
    (timed ? add_timed_transfer : add_latency_transfer)(c, sent.action, shape);
  }
  Case built = c.build();
  built.load = workload.load;
  return built;
}

Case spread_over(Case workload, std::uint32_t queues) {
  Domain& domain = workload.domains.at(0);
  const std::uint32_t in_flight = domain.queues * domain.depth;
  domain.queues = std::min({queues, in_flight, max_queues});
  domain.depth = in_flight / domain.queues;
  for (Step& step : workload.steps) {
    if (sends_requests(step)) step.posting.queues = domain.queues;
  }
  return workload;
}

void add_speed_cases(std::vector<Case>& all, const BandwidthShape& shape) {
  for (const Action action : put_and_get) {
    CaseBuilder c{
        fmt::format("bw.{}", name_of(action)), Level::standard,
        fmt::format("Bandwidth: {} requests on {} queue pairs for {}",
                    format_size(shape.request_bytes), shape.queues, format_duration(shape.time))};
    add_timed_transfer(c, action, shape);
    all.push_back(c.build());
  }
  for (const Action action : put_and_get) {
    CaseBuilder c{fmt::format("lat.{}", name_of(action)), Level::standard,
                  "Latency, from posting to completion, of 500 requests of 8 bytes, one at a time"};
    add_latency_transfer(c, action, latency_shape);
    all.push_back(c.build());
  }
  CaseBuilder c{"stream.verified", Level::standard,
                fmt::format("PUTs at full speed for {}, with fresh data in each lap, all verified",
                            format_duration(shape.time))};
  add_stream(c, shape);
  all.push_back(c.build());
}

// Each is one pair's part in a load round. The conductor chooses the pairs, and starts them
// together.
void add_load_cases(std::vector<Case>& all, const BandwidthShape& shape) {
  const auto add = [&](std::string name, Load load, std::string purpose) {
    CaseBuilder c{std::move(name), Level::full, std::move(purpose)};
    add_timed_transfer(c, Action::put, shape);
    all.push_back(c.build());
    all.back().load = load;
  };
  add("load.pairs", Load::disjoint_pairs,
      "Bandwidth of pairs that share no device and all send at once, across hosts and switches");
  add("load.incast", Load::many_to_one, "Bandwidth of several devices that send to one at once");
  CaseBuilder c{"load.stream", Level::by_name,
                "The pairs of load.pairs, with fresh data in each lap, all verified"};
  add_stream(c, shape);
  all.push_back(c.build());
  all.back().load = Load::disjoint_pairs;
}

}  // namespace pairqual
