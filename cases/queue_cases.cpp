// Queues under pressure: deep, wrapping and many.
#include "cases/families.hpp"

namespace pairqual {
namespace {

// Most RoCE cards give each queue pair its own UDP source port, so a bond or a multipath fabric
// spreads them over its lanes. With 32 of them, one lane in eight is missed about one time in
// seventy. On InfiniBand they all take one route.
Case many_queues() {
  constexpr std::uint32_t queues = 32;
  Case workload = single_transfer(
      Action::put, "many-qps", Level::standard,
      "32 queue pairs at once, each reported separately, to find one bad lane of a bond",
      {.queues = queues, .depth = 4},
      {.bytes = queues * 64_KiB, .posting = {.chunk = 16_KiB, .queues = queues}});
  workload.reports_queues = true;
  return workload;
}

}  // namespace

void add_queue_cases(std::vector<Case>& all) {
  all.push_back(many_queues());
  for (const Action action : put_and_get) {
    all.push_back(single_transfer(action, "deep", Level::full,
                                  "1,024 requests outstanding on one queue", {.depth = 1024},
                                  {.bytes = 1_MiB, .posting = {.chunk = 1_KiB}}));
    // Drivers round a ring up, so the count is set by their 16-bit request counters instead.
    all.push_back(single_transfer(action, "wrap", Level::full,
                                  "66,000 requests through a queue of 64: its ring and its 16-bit "
                                  "counters both wrap",
                                  {.depth = 64},
                                  {.bytes = std::uint64_t{66000} * 8, .posting = {.chunk = 8}}));
    all.push_back(single_transfer(
        action, "small", Level::full, "4,096 requests of 64 bytes over four queues",
        {.queues = 4, .depth = 64}, {.bytes = 256_KiB, .posting = {.chunk = 64, .queues = 4}}));
  }
  all.push_back(single_transfer(Action::get, "read-depth", Level::full,
                                "256 READs at once: more than any device's READ depth",
                                {.depth = 256}, {.bytes = 2_MiB, .posting = {.chunk = 8_KiB}}));
}

}  // namespace pairqual
