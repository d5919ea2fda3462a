#include "tests/stub_cluster/named_faults.hpp"

#include <algorithm>
#include <map>

#include "base/text.hpp"

namespace pairqual {
namespace {

constexpr std::uint32_t dead_host = 9;

bool behind_leaf(std::uint32_t host) {
  return host / 4 == 3;
}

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
    case Kind::any_path: return pair == first_tried_;
    case Kind::noise: return random_.chance(0.001);
    case Kind::all: return true;
    default: return false;
  }
}

std::optional<Seconds> NamedFaults::attempt(const StubAttempt& begun) {
  Seconds time = usual_time(random_);
  if (!first_tried_ && begun.pair.initiator == odd_pair().initiator) first_tried_ = begun.pair;
  for (const auto& [kind, from] : faults_) {
    if (begun.now < from) continue;
    if (breaks(kind, begun.pair)) return std::nullopt;
    if (kind == Kind::slow && begun.pair == odd_pair()) time *= 100;
  }
  return time;
}

std::optional<NamedFaults::Bottleneck> NamedFaults::bottleneck_of(
    Kind kind, End end, std::span<const Pair> sending) const {
  const auto host_at = [size = devices_per_host()](Pair pair, End at) { return pair[at] / size; };
  const auto is_at = [end](DeviceIndex one) { return [=](Pair pair) { return pair[end] == one; }; };
  switch (kind) {
    case Kind::thin_uplinks:
      return Bottleneck{[=](Pair pair) {
                          return behind_leaf(host_at(pair, end)) &&
                                 !behind_leaf(host_at(pair, other(end)));
                        },
                        full_gbps * devices_per_host()};
    case Kind::thin_host:
      return Bottleneck{[=](Pair pair) { return host_at(pair, end) == dead_host; }, 2 * full_gbps};
    case Kind::slow_card: return Bottleneck{is_at(device(5, 3)), full_gbps / 3};
    case Kind::crowded_port:
      if (std::ranges::count_if(sending, is_at(device(4, 1))) < 2) return std::nullopt;
      return Bottleneck{is_at(device(4, 1)), full_gbps / 3};
    default: return std::nullopt;
  }
}

std::vector<double> NamedFaults::gbps(std::span<const Pair> sending) {
  std::map<DeviceIndex, double> senders_to;
  for (const Pair pair : sending) ++senders_to[pair.target];
  std::vector<double> each;
  for (const Pair pair : sending) each.push_back(full_gbps / senders_to[pair.target]);
  for (const auto& fault : faults_) {
    for (const End end : both_ends) {
      const std::optional<Bottleneck> limit = bottleneck_of(fault.first, end, sending);
      if (!limit) continue;
      const auto sharing = static_cast<double>(std::ranges::count_if(sending, limit->carries));
      for (std::size_t index = 0; index < sending.size(); ++index) {
        if (limit->carries(sending[index]))
          each[index] = std::min(each[index], limit->gbps / sharing);
      }
    }
  }
  for (double& one : each) one *= 1 - static_cast<double>(random_.below(1001)) / 25'000;
  return each;
}

std::optional<std::pair<std::uint32_t, Seconds>> NamedFaults::lost_host() const {
  for (const auto& [kind, from] : faults_) {
    if (kind == Kind::lost_host) return std::pair{dead_host, from};
  }
  return std::nullopt;
}

}  // namespace pairqual
