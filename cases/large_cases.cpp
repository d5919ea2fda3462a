// Transfers around the 256 MiB at which libraries cut them into chunks, and past 32-bit offsets.
#include <fmt/format.h>

#include "cases/families.hpp"

namespace pairqual {
namespace {

constexpr std::uint64_t chunk = 256_MiB;

Case boundary(Action action, std::string_view label, std::string_view size, std::uint64_t bytes,
              std::uint32_t queues) {
  // What fits one chunk would leave a second queue idle, so it is cut in half.
  const std::uint64_t request = queues > 1 && bytes <= chunk ? chunk / 2 : chunk;
  return single_transfer(action, fmt::format("boundary.{}.q{}", label, queues), Level::full,
                         fmt::format("{} in chunks of {} on {}", size, format_size(request),
                                     queues == 1 ? "one queue" : "two queues"),
                         {.queues = queues, .depth = 64},
                         {.bytes = bytes, .posting = {.chunk = request, .queues = queues}});
}

Case chunked_chain() {
  CaseBuilder c{"chain.chunked", Level::full,
                "A PUT of 256 MiB + 32 KiB, then a read-back and a consumer"};
  c.open({.depth = 64});
  const StepIndex sent = c.put({.bytes = chunk + 32_KiB, .posting = {.chunk = chunk}});
  c.verify(sent);  // an addressing error shared by PUT and GET would cancel out in the read-back
  c.verify(c.consume(c.read_back(sent, {.chunk = chunk})));
  return c.build();
}

Case far_offset(std::uint64_t gibibytes) {
  CaseBuilder c{
      fmt::format("offset.{}g", gibibytes), Level::by_name,
      fmt::format("A PUT and a read-back that cross the {} GiB offset in the target's region",
                  gibibytes)};
  c.open();
  const StepIndex sent = c.put({.bytes = 1_MiB,
                                .posting = {.chunk = 192_KiB},
                                .destination_lead = gibibytes * 1_GiB - 512_KiB});
  c.verify(sent);
  c.verify(c.read_back(sent, {.chunk = 192_KiB}));
  return c.build();
}

}  // namespace

void add_large_cases(std::vector<Case>& all) {
  for (const Action action : put_and_get) {
    all.push_back(single_transfer(action, "chunked", Level::standard,
                                  "257 MiB as one full chunk of 256 MiB and a short last one",
                                  {.depth = 64}, {.bytes = 257_MiB, .posting = {.chunk = chunk}}));
    for (const std::uint32_t queues : {1, 2}) {
      all.push_back(boundary(action, "under", "256 MiB - 32 KiB", chunk - 32_KiB, queues));
      all.push_back(boundary(action, "exact", "256 MiB", chunk, queues));
      all.push_back(boundary(action, "twice", "512 MiB + 32 KiB", 2 * chunk + 32_KiB, queues));
    }
  }
  all.push_back(chunked_chain());
  all.push_back(far_offset(2));
  all.push_back(far_offset(4));
}

}  // namespace pairqual
