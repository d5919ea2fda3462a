#include <dlfcn.h>

#include <algorithm>
#include <ctime>

#include "tests/made_up_hosts/stand_in.hpp"

namespace made_up::pace {
namespace {

using namespace std::chrono_literals;

int read_real_clock(clockid_t clock, timespec* into) {
  static const auto real =
      reinterpret_cast<decltype(&clock_gettime)>(dlsym(RTLD_NEXT, "clock_gettime"));
  return real(clock, into);
}

struct Schedule {
  Time lag{};
  Time last{};
  std::optional<Time> limit;
  // When each part of the way is free again.
  std::array<Time, most_members> near_members{};
  std::array<Time, most_members> far_members{};
  Time pcie{};
};
thread_local Schedule schedule;

std::uint64_t mixed(std::uint64_t value) {
  value = (value ^ value >> 31U) * 0x9e3779b97f4a7c15U;
  return (value ^ value >> 29U) * 0x9e3779b97f4a7c15U >> 32U;
}

}  // namespace

Time now() {
  timespec real{};
  read_real_clock(CLOCK_MONOTONIC, &real);
  const Time time = std::chrono::seconds{real.tv_sec} + Time{real.tv_nsec};
  if (schedule.limit)
    schedule.lag = std::max(schedule.lag, time - std::max(*schedule.limit, schedule.last));
  return schedule.last = time - schedule.lag;
}

void wait_at(std::optional<Time> time) {
  now();  // the old limit holds up to here
  schedule.limit = time;
}

void catch_up() {
  schedule = {};
}

Time book(const Wiring& near, const Wiring& far, std::uint64_t flow, std::uint64_t bytes,
          bool relaxed) {
  constexpr Time round_trip = 3us;
  const Time posted = now();
  const auto pass = [&](Time& free, double gbps) {
    const Time taken{static_cast<Time::rep>(static_cast<double>(bytes) * 8 / gbps)};
    return free = std::max(free, posted) + taken;
  };
  const double pcie_gbps = std::min(near.pcie_gbps, far.pcie_gbps);
  return round_trip +
         std::max(
             {pass(schedule.near_members.at(mixed(flow) % near.members), near.member_gbps),
              pass(schedule.far_members.at(mixed(~flow) % far.members), far.member_gbps),
              pass(schedule.pcie, relaxed ? pcie_gbps : std::min(pcie_gbps, far.strict_gbps))});
}

}  // namespace made_up::pace

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's names are reserved
extern "C" int clock_gettime(clockid_t clock, timespec* into) noexcept {
  if (clock != CLOCK_MONOTONIC) return made_up::pace::read_real_clock(clock, into);
  constexpr std::int64_t second = 1'000'000'000;
  const std::int64_t time = made_up::pace::now().count();
  *into = {time / second, time % second};
  return 0;
}
