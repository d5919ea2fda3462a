// Bandwidth and latency. What the buffers hold after the timed part is verified.
#include <fmt/core.h>

#include "cases/families.hpp"

namespace pairqual {

void add_timed_transfer(CaseBuilder& builder, Action action, const BandwidthShape& shape) {
  builder.open({.queues = shape.queues, .depth = shape.depth});
  builder.verify(
      builder.transfer(action, {.bytes = shape.request_bytes * shape.queues * shape.depth,
                                .posting = {.chunk = shape.request_bytes,
                                            .queues = shape.queues,
                                            .measure = Measure::bandwidth,
                                            .repeat_for = shape.time}}));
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
    c.open({.depth = 1});
    c.verify(
        c.transfer(action, {.bytes = 4000, .posting = {.chunk = 8, .measure = Measure::latency}}));
    all.push_back(c.build());
  }
}

}  // namespace pairqual
