// A fabric with the faults that stub_cluster's command line names.
#pragma once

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
  //   noise       one attempt in a thousand fails, anywhere
  //   all         nothing reaches anything
  //   slow        node2/mlx5_5 takes a hundred times as long to reach node11/mlx5_6
  //   lost-host   node9's rank stops answering
  //   none
  // Throws InputError.
  NamedFaults(std::uint32_t hosts, std::uint32_t devices_per_host, const std::string& faults);

  std::optional<Seconds> attempt(const StubAttempt& begun) override;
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
    return host * devices_per_host() + number;
  }
  [[nodiscard]] Pair odd_pair() const { return {device(2, 5), device(11, 6)}; }

  std::vector<std::pair<Kind, Seconds>> faults_;
  Random random_{1};
};

}  // namespace pairqual
