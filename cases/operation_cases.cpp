// The rest of RC verbs: other opcodes, and other ways to post.
#include "cases/families.hpp"

namespace pairqual {
namespace {

Case fenced() {
  CaseBuilder c{"order.fence", Level::full,
                "A fenced PUT overwrites what a GET is fetching; the GET must see the old data"};
  c.open();
  const StepIndex fetching = c.get({.bytes = 256_KiB});
  c.verify(c.overwrite_behind_fence(fetching));
  c.verify(fetching);
  return c.build();
}

}  // namespace

void add_operation_cases(std::vector<Case>& all) {
  for (const Action action : put_and_get) {
    all.push_back(single_transfer(
        action, "segments", Level::full, "Requests scattered over four pieces of local memory", {},
        {.bytes = 64_KiB + 3, .posting = {.chunk = 9001, .segments = 4}}));
  }
  all.push_back(single_transfer(Action::put, "inline", Level::full,
                                "32-byte PUTs that carry their data in the request", {},
                                {.bytes = 1_KiB, .posting = {.chunk = 32, .send_inline = true}}));
  all.push_back(fenced());
  const Transfer messages{.bytes = 128_KiB, .posting = {.chunk = 8_KiB}};
  all.push_back(single_transfer(Action::send, "recv", Level::standard,
                                "16 SENDs into posted receives, whose lengths are checked", {},
                                messages));
  all.push_back(single_transfer(Action::put_immediate, "immediate", Level::full,
                                "16 PUTs with immediate values, which the target checks", {},
                                messages));
  all.push_back(single_transfer(Action::fetch_add, "fetch-add", Level::standard,
                                "64 additions; every old value and the sum are checked", {},
                                {.bytes = 512}));
  all.push_back(single_transfer(Action::compare_swap, "compare-swap", Level::full,
                                "64 swaps, each of which needs the one before it", {},
                                {.bytes = 512}));
}

}  // namespace pairqual
