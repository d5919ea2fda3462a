// Times one core's passes over 257 MiB. Each line of output is one round, in seconds: memcpy,
// filling, verifying, and filling memory that has just been mapped.
#include <fmt/format.h>

#include <chrono>
#include <cstring>
#include <stdexcept>

#include "cases/case.hpp"
#include "harness/memory/guarded_buffer.hpp"

namespace pairqual {
namespace {

constexpr std::uint64_t bytes = 257_MiB;

// Allocated as a worker's is.
class Allocation {
 public:
  Allocation() : block_{*host_memory().allocate(bytes + 8_KiB)} {}
  Allocation(const Allocation&) = delete;
  Allocation& operator=(const Allocation&) = delete;
  ~Allocation() {
    if (!host_memory().release(block_).ok()) std::abort();
  }

  [[nodiscard]] GuardedBuffer buffer(std::uint64_t seed) const {
    return {.address = block_.address + 4_KiB,
            .bytes = bytes,
            .start = {.seed = seed, .offset = guard_bytes}};
  }

 private:
  Block block_;
};

void fill(const GuardedBuffer& buffer) {
  if (!buffer.fill([] {}).ok()) throw std::runtime_error{"the buffer was not filled"};
}

template <class Work>
double seconds_for(Work work) {
  const auto begun = std::chrono::steady_clock::now();
  work();
  return Seconds{std::chrono::steady_clock::now() - begun}.count();
}

void measure(int rounds) {
  const StillWorking working = [] {};
  const Allocation source;
  const Allocation destination;
  fill(source.buffer(0));
  fill(destination.buffer(0));
  for (int round = 1; round <= rounds; ++round) {
    const GuardedBuffer from = source.buffer(round);
    const GuardedBuffer to = destination.buffer(round);
    const double filling = seconds_for([&] { fill(from); });
    fill(to);  // for its guards
    const double copying = seconds_for([&] {
      std::memcpy(reinterpret_cast<void*>(to.address), reinterpret_cast<void*>(from.address),
                  bytes);
    });
    const double verifying = seconds_for([&] {
      if (*to.check(from.start, working)) throw std::runtime_error{"the copy is wrong"};
    });
    const double afresh = seconds_for([&] { fill(Allocation{}.buffer(round)); });
    fmt::print("{} {} {} {}\n", copying, filling, verifying, afresh);
  }
}

}  // namespace
}  // namespace pairqual

int main(int count, char** arguments) {
  pairqual::measure(count > 1 ? std::stoi(arguments[1]) : 9);
}
