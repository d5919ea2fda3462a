// What stub workers send over. Hosts are node0, node1..., each with mlx5_0, mlx5_1...
#pragma once

#include <optional>
#include <string_view>

#include "base/random.hpp"
#include "base/units.hpp"
#include "matrix/records/pair_set.hpp"

namespace pairqual {

struct StubAttempt {
  Pair pair;
  std::string_view case_name;
  Seconds now{};
  std::uint64_t number = 0;  // rises by one with each attempt of the run, skipped ones too
  bool fresh_worker = false;
};

class StubFabric {
 public:
  StubFabric(std::uint32_t hosts, std::uint32_t devices_per_host)
      : hosts_{hosts}, devices_per_host_{devices_per_host} {}
  virtual ~StubFabric() = default;

  [[nodiscard]] std::uint32_t hosts() const { return hosts_; }
  [[nodiscard]] std::uint32_t devices_per_host() const { return devices_per_host_; }

  // How long an attempt that begins now takes, or nothing if it stalls.
  virtual std::optional<Seconds> attempt(const StubAttempt& begun) = 0;
  // The bandwidth of each of these pairs while all of them send.
  virtual std::vector<double> gbps(std::span<const Pair> sending) {
    std::vector<double> each(sending.size(), full_gbps);
    return each;
  }
  // The host whose rank falls silent, and when.
  [[nodiscard]] virtual std::optional<std::pair<std::uint32_t, Seconds>> lost_host() const {
    return std::nullopt;
  }
  // Whether the ends of a fault give evidence. To store it takes much of a faulty run's time.
  [[nodiscard]] virtual bool gives_evidence() const { return false; }

 protected:
  static constexpr double full_gbps = 380;

  // To connect, move 1 KiB, check it and tear down: within a quarter of 20 ms.
  static Seconds usual_time(Random& random) {
    return Seconds{0.02} * (0.75 + static_cast<double>(random.below(1001)) / 2000);
  }

 private:
  std::uint32_t hosts_;
  std::uint32_t devices_per_host_;
};

}  // namespace pairqual
