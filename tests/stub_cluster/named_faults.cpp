#include "tests/stub_cluster/named_faults.hpp"

#include "base/text.hpp"

namespace pairqual {
namespace {

constexpr std::uint32_t dead_host = 9;

}  // namespace

NamedFaults::NamedFaults(std::uint32_t hosts, std::uint32_t devices_per_host,
                         const std::string& faults)
    : StubFabric{hosts, devices_per_host} {
  for (const std::string& term : split(faults, ',')) {
    const std::vector<std::string> parts = split(term, '@');
    faults_.emplace_back(parse_enum<Kind>("fault", parts.front()),
                         parts.size() > 1 ? parse_duration(parts[1]) : Seconds{});
  }
}

bool NamedFaults::breaks(Kind kind, Pair pair) {
  const std::uint32_t from = pair.initiator / devices_per_host();
  const std::uint32_t to = pair.target / devices_per_host();
  const auto touches = [&](DeviceIndex one) { return pair.initiator == one || pair.target == one; };
  const auto behind_leaf = [](std::uint32_t host) { return host / 4 == 3; };
  switch (kind) {
    case Kind::card: return touches(device(5, 3));
    case Kind::flaky_card: return touches(device(6, 1)) && random_.chance(0.2);
    case Kind::host: return from == dead_host || to == dead_host;
    case Kind::leaf: return behind_leaf(from) || behind_leaf(to);
    case Kind::uplinks: return behind_leaf(from) != behind_leaf(to);
    case Kind::rails:
      return pair.initiator % devices_per_host() != pair.target % devices_per_host();
    case Kind::halves: return from % 2 != to % 2;
    case Kind::path: return pair == odd_pair();
    case Kind::noise: return random_.chance(0.001);
    case Kind::all: return true;
    default: return false;
  }
}

std::optional<Seconds> NamedFaults::attempt(const StubAttempt& begun) {
  Seconds time = usual_time(random_);
  for (const auto& [kind, from] : faults_) {
    if (begun.now < from) continue;
    if (breaks(kind, begun.pair)) return std::nullopt;
    if (kind == Kind::slow && begun.pair == odd_pair()) time *= 100;
  }
  return time;
}

std::optional<std::pair<std::uint32_t, Seconds>> NamedFaults::lost_host() const {
  for (const auto& [kind, from] : faults_) {
    if (kind == Kind::lost_host) return std::pair{dead_host, from};
  }
  return std::nullopt;
}

}  // namespace pairqual
