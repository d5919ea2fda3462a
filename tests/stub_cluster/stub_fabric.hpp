// A made-up fabric with planted faults. Hosts are node0, node1..., each with mlx5_0, mlx5_1...
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/random.hpp"
#include "base/units.hpp"
#include "matrix/records/pair_set.hpp"

namespace pairqual {

class StubFabric {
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
  //   noise       one attempt in a thousand fails, anywhere
  //   all         nothing reaches anything
  //   slow        node2/mlx5_5 takes a hundred times as long to reach node11/mlx5_6
  //   lost-host   node9's rank stops answering
  //   none
  // Throws InputError.
  StubFabric(std::uint32_t hosts, std::uint32_t devices_per_host, const std::string& faults);

  [[nodiscard]] std::uint32_t hosts() const { return hosts_; }
  [[nodiscard]] std::uint32_t devices_per_host() const { return devices_per_host_; }

  // How long an attempt that begins now takes, or nothing if it stalls.
  std::optional<Seconds> attempt(Pair pair, Seconds now);
  // The host whose rank falls silent, and when.
  [[nodiscard]] std::optional<std::pair<std::uint32_t, Seconds>> lost_host() const;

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
    noise,
    all,
    slow,
    lost_host,
    none
  };
  friend constexpr auto names_of(Kind) {
    return names("card", "flaky-card", "host", "leaf", "uplinks", "rails", "halves", "path",
                 "noise", "all", "slow", "lost-host", "none");
  }

  bool breaks(Kind kind, Pair pair);
  [[nodiscard]] DeviceIndex device(std::uint32_t host, std::uint32_t number) const {
    return host * devices_per_host_ + number;
  }
  [[nodiscard]] Pair odd_pair() const { return {device(2, 5), device(11, 6)}; }

  std::uint32_t hosts_;
  std::uint32_t devices_per_host_;
  std::vector<std::pair<Kind, Seconds>> faults_;
  Random random_{1};
};

}  // namespace pairqual
