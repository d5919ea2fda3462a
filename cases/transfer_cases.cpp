// Plain PUTs and GETs: sizes, offsets, concurrency and direction.
#include <fmt/format.h>

#include <utility>

#include "cases/families.hpp"

namespace pairqual {
namespace {

Case concurrent_puts() {
  CaseBuilder c{"put.concurrent", Level::quick,
                "Three waves of two senders with four PUTs each, then a GET and a consumer"};
  c.open({.queues = 2});
  std::vector<StepIndex> wave;
  for (int number = 0; number < 3; ++number) {
    const std::vector<StepIndex> earlier = std::exchange(wave, {});
    for (std::uint32_t sender = 0; sender < 2; ++sender) {
      wave.push_back(c.put({.bytes = 4 * 4_KiB,
                            .posting = {.chunk = 4_KiB, .first_queue = sender},
                            .after = earlier}));
      c.verify(wave.back());
    }
  }
  for (const StepIndex sent : wave) c.verify(c.consume(c.read_back(sent)));
  return c.build();
}

Case edge_sizes(Action action) {
  CaseBuilder c{fmt::format("{}.sizes", name_of(action)), Level::standard,
                "1 byte, and one byte below and above every MTU"};
  c.open();
  c.verify(c.transfer(action, {.bytes = 1}));
  for (std::uint64_t mtu = 256; mtu <= 4096; mtu *= 2) {
    for (const std::uint64_t bytes : {mtu - 1, mtu, mtu + 1}) {
      c.verify(c.transfer(action, {.bytes = bytes}));
    }
  }
  return c.build();
}

Case odd_offsets(Action action) {
  CaseBuilder c{fmt::format("{}.unaligned", name_of(action)), Level::standard,
                "Odd source and destination addresses, across page boundaries"};
  c.open();
  for (const std::uint64_t lead : {1, 3, 7, 63, 4095}) {
    c.verify(c.transfer(action, {.bytes = 4099, .source_lead = lead}));
    c.verify(c.transfer(action, {.bytes = 8191, .source_lead = 5, .destination_lead = lead}));
  }
  return c.build();
}

Case read_back_chain() {
  CaseBuilder c{
      "chain.readback", Level::standard,
      "Eight PUTs one after another, each followed at once by its read-back, and a consumer"};
  c.open();
  std::vector<StepIndex> previous;
  for (int link = 0; link < 8; ++link) {
    const StepIndex sent = c.put({.bytes = 32_KiB, .after = previous});
    previous = {c.verify(c.consume(c.read_back_at_once(sent))), c.verify(sent)};
  }
  return c.build();
}

Case both_ways(Action action) {
  CaseBuilder c{fmt::format("{}.bidirectional", name_of(action)), Level::full,
                "Both ends send at once; its result has no direction"};
  c.open();
  for (const End end : both_ends) {
    c.verify(c.transfer(action, {.bytes = 2_MiB, .posting = {.chunk = 64_KiB}, .by = end}));
  }
  return c.build();
}

}  // namespace

Case single_transfer(Action action, std::string_view suffix, Level level, std::string purpose,
                     Domain domain, Transfer what) {
  CaseBuilder c{fmt::format("{}.{}", operation_of(action), suffix), level, std::move(purpose)};
  c.open(domain);
  c.verify(c.transfer(action, std::move(what)));
  return c.build();
}

void add_transfer_cases(std::vector<Case>& all) {
  for (const Action action : put_and_get) {
    all.push_back(single_transfer(action, "1k", Level::quick, "One small request: is there a path?",
                                  {}, {.bytes = 1_KiB}));
  }
  for (const Action action : put_and_get) {
    all.push_back(single_transfer(action, "64k", Level::quick,
                                  "One request of many full packets: does the path carry the MTU?",
                                  {}, {.bytes = 64_KiB}));
  }
  all.push_back(concurrent_puts());
  for (const Action action : put_and_get) {
    all.push_back(edge_sizes(action));
    all.push_back(odd_offsets(action));
    all.push_back(both_ways(action));
  }
  all.push_back(read_back_chain());
}

}  // namespace pairqual
