// A fabric with the faults that stub_cluster's command line names.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/enum_names.hpp"
#include "tests/stub_cluster/stub_fabric.hpp"

namespace pairqual {

class NamedFaults final : public StubFabric {
 public:
  // `faults` holds terms of KIND or KIND@SECONDS, from when it acts, separated by commas:
  //   card        node5/mlx5_3 reaches nothing
  //   flaky-card  node6/mlx5_1 fails one attempt in five
  //   host        no device of node9 reaches anything
  //   leaf        nor does any of node12 to node15
  //   uplinks     node12 to node15 reach only each other
  //   rails       only devices with the same name reach each other
  //   halves      only hosts that are both odd or both even do
  //   path        node2/mlx5_5 does not reach node11/mlx5_6
  //   any-path    nor does it reach the first device that it tries, whatever the plan
  //   noise       one attempt in a thousand fails, anywhere
  //   all         nothing reaches anything
  //   slow        node2/mlx5_5 takes a hundred times as long to reach node11/mlx5_6
  //   lost-host   node9's rank stops answering
  //   none
  // These only limit the bandwidth, whatever the time:
  //   thin-uplinks  the links between node12 to node15 and the rest carry a quarter of their need
  //   thin-host     node9's devices together carry as much as two of them could
  //   slow-card     node5/mlx5_3 has a third of its speed, also alone
  //   crowded-port  so has node4/mlx5_1, but only while several send to it
  // Throws InputError.
  NamedFaults(std::uint32_t hosts, std::uint32_t devices_per_host, const std::string& faults);

  std::optional<Seconds> attempt(const StubAttempt& begun) override;
  std::vector<double> gbps(std::span<const Pair> sending) override;
  [[nodiscard]] std::optional<std::pair<std::uint32_t, Seconds>> lost_host() const override;
  [[nodiscard]] bool gives_evidence() const override { return true; }

 private:
  enum class Kind : std::uint8_t {
    card,
    flaky_card,
    host,
    leaf,
    uplinks,
    rails,
    halves,
    path,
    any_path,
    noise,
    all,
    slow,
    lost_host,
    thin_uplinks,
    thin_host,
    slow_card,
    crowded_port,
    none
  };
  friend constexpr auto names_of(Kind) {
    return names("card", "flaky-card", "host", "leaf", "uplinks", "rails", "halves", "path",
                 "any-path", "noise", "all", "slow", "lost-host", "thin-uplinks", "thin-host",
                 "slow-card", "crowded-port", "none");
  }

  // The pairs that cross it share it equally.
  struct Bottleneck {
    std::function<bool(Pair)> carries;
    double gbps = 0;
  };

  bool breaks(Kind kind, Pair pair);
  // For the traffic that enters a part through `end`, or leaves it.
  [[nodiscard]] std::optional<Bottleneck> bottleneck_of(Kind kind, End end,
                                                        std::span<const Pair> sending) const;
  [[nodiscard]] DeviceIndex device(std::uint32_t host, std::uint32_t number) const {
    return host * devices_per_host() + number;
  }
  [[nodiscard]] Pair odd_pair() const { return {device(2, 5), device(11, 6)}; }

  std::vector<std::pair<Kind, Seconds>> faults_;
  std::optional<Pair> first_tried_;  // by the initiator of odd_pair()
  Random random_{1};
};

}  // namespace pairqual
