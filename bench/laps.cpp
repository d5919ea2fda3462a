// Times what each end of stream.verified does to its laps, with no device. Each line of output is
// one round, in bytes a second: filling and checking on one thread, and then both on two.
//
//   bench_laps [ROUNDS [LAP_BYTES]]
#include <fmt/format.h>

#include <chrono>
#include <stdexcept>

#include "cases/catalogue.hpp"
#include "harness/memory/laps.hpp"

namespace pairqual {
namespace {

// Allows as much at a time as a stream has in flight.
Seconds time_lap(LapWork& work, std::uint64_t lap, std::uint64_t bytes) {
  const auto begun = std::chrono::steady_clock::now();
  for (std::uint64_t window = 1; window <= windows_in_a_lap; ++window) {
    work.allow(lap * bytes + window * bytes / windows_in_a_lap);
    while (work.is_behind()) {
      if (!work.work() && work.problem()) throw std::runtime_error{"a lap is wrong"};
    }
  }
  return std::chrono::steady_clock::now() - begun;
}

void measure_round(const GuardedBuffer& buffer, bool second_thread) {
  if (!buffer.fill([] {}).ok()) throw std::runtime_error{"the buffer was not filled"};
  LapWork sender{buffer, LapWork::Job::fill, second_thread};
  LapWork target{buffer, LapWork::Job::check, second_thread};
  time_lap(target, 0, buffer.bytes);
  const std::uint64_t laps_in_a_round = 1_GiB / buffer.bytes + 1;
  Seconds filling{};
  Seconds checking{};
  for (std::uint64_t lap = 1; lap <= laps_in_a_round; ++lap) {
    filling += time_lap(sender, lap, buffer.bytes);
    checking += time_lap(target, lap, buffer.bytes);
  }
  const auto bytes = static_cast<double>(laps_in_a_round * buffer.bytes);
  fmt::print("{} {} ", bytes / filling.count(), bytes / checking.count());
}

std::uint64_t usual_lap_bytes() {
  return payload_bytes(cases_named(catalogue(), std::array{std::string{"stream.verified"}}).at(0));
}

void measure(int rounds, std::uint64_t bytes) {
  const Block block = *host_memory().allocate(bytes + 8_KiB);
  for (int round = 0; round < rounds; ++round) {
    const GuardedBuffer buffer{.address = block.address + 4_KiB,
                               .bytes = bytes,
                               .start = {.seed = 1, .offset = guard_bytes}};
    for (const bool second_thread : {false, true}) measure_round(buffer, second_thread);
    fmt::print("\n");
  }
}

}  // namespace
}  // namespace pairqual

int main(int count, char** arguments) {
  pairqual::measure(count > 1 ? std::stoi(arguments[1]) : 9,
                    count > 2 ? std::stoull(arguments[2]) : pairqual::usual_lap_bytes());
}
