// Times one core's passes over 257 MiB. Each line of output is one round, in seconds: memcpy,
// filling, verifying, and filling memory that has just been mapped.
#include <fmt/format.h>
#include <sys/mman.h>

#include <chrono>
#include <cstring>
#include <stdexcept>

#include "cases/case.hpp"
#include "harness/memory/guarded_buffer.hpp"

namespace pairqual {
namespace {

constexpr std::uint64_t bytes = 257_MiB;

// Page-aligned, and in huge pages where they are offered, as a worker's is.
class Memory {
 public:
  Memory()
      : mapping_{
            mmap(nullptr, mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)} {
    if (mapping_ == MAP_FAILED) throw std::bad_alloc{};
    madvise(mapping_, mapped, MADV_HUGEPAGE);
  }
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;
  ~Memory() { munmap(mapping_, mapped); }

  [[nodiscard]] GuardedBuffer buffer(std::uint64_t seed) const {
    return {.data = {static_cast<std::byte*>(mapping_) + 4_KiB, bytes},
            .start = {.seed = seed, .offset = guard_bytes}};
  }

 private:
  static constexpr std::uint64_t mapped = bytes + 8_KiB;
  void* mapping_;
};

template <class Work>
double seconds_for(Work work) {
  const auto begun = std::chrono::steady_clock::now();
  work();
  return Seconds{std::chrono::steady_clock::now() - begun}.count();
}

void measure(int rounds) {
  const StillWorking working = [] {};
  const Memory source;
  const Memory destination;
  source.buffer(0).fill(working);
  destination.buffer(0).fill(working);
  for (int round = 1; round <= rounds; ++round) {
    const GuardedBuffer from = source.buffer(round);
    const GuardedBuffer to = destination.buffer(round);
    const double filling = seconds_for([&] { from.fill(working); });
    to.fill(working);  // for its guards
    const double copying =
        seconds_for([&] { std::memcpy(to.data.data(), from.data.data(), bytes); });
    const double verifying = seconds_for([&] {
      if (to.check(from.start, working)) throw std::runtime_error{"the copy is wrong"};
    });
    const double afresh = seconds_for([&] { Memory{}.buffer(round).fill(working); });
    fmt::print("{} {} {} {}\n", copying, filling, verifying, afresh);
  }
}

}  // namespace
}  // namespace pairqual

int main(int count, char** arguments) {
  pairqual::measure(count > 1 ? std::stoi(arguments[1]) : 9);
}
