// What a port's links can carry, and where it has less than the other ports of its model.
// All of it comes from the inventory, so it needs no traffic.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "matrix/records/inventory.hpp"

namespace pairqual {

// A port that is down reports a rate that means nothing.
bool is_active_hardware(const DeviceInventory& port);
// Its rate as it trained, after the line code. Nothing for a software device.
std::optional<double> data_rate_gbps(const DeviceInventory& port);
// What the least of its PCIe links carries, as they trained.
std::optional<double> pcie_limit_gbps(const DeviceInventory& port);

// Whether the link is narrower or slower than it could be.
bool trained_low(const PcieLink& link);
// "x16 and 32 GT/s".
std::string pcie_text(double speed_gts, std::uint32_t width);

// What most ports of one model have, and the higher value in a tie. 0 where it is not known.
struct UsualLinks {
  double rate_gbps = 0;  // a data rate; of one member, for a bond
  double pcie_gbps = 0;
};

// Ports are of one model if model_of(), the link layer and the fabric are the same. Software
// devices, ports that are not active, and those with no board and no PCI id are of none.
class PortModels {
 public:
  explicit PortModels(std::span<const HostInventory> hosts);
  explicit PortModels(const std::vector<const DeviceInventory*>& ports);

  [[nodiscard]] UsualLinks usual_for(const DeviceInventory& port) const;

 private:
  using Key = std::tuple<std::string, std::string, std::string>;
  static std::vector<const DeviceInventory*> ports_of(std::span<const HostInventory> hosts);
  static std::optional<Key> key_of(const DeviceInventory& port);

  std::map<Key, UsualLinks> usual_;
};

// One way in which a port has less than it should.
struct Shortfall {
  enum class Kind : std::uint8_t { rate, bond_member, pcie };

  Kind kind = Kind::rate;
  std::string text;    // "its link trained at 200 Gb/s, but its model usually has 400 Gb/s"
  std::string remedy;  // "check its cable..."
};

// A rate below the usual one; a bond member that is down or slow; a PCIe link that is below what it
// supports and below the usual one, and limits the port. None for a port that is not active.
std::vector<Shortfall> shortfalls_of(const DeviceInventory& port, const UsualLinks& usual);

// Whether `now`, a later listing of the port, shows that the shortfalls of `then` are gone. It is
// held to the usual links of then, since it may be listed alone, or with ports as slow as itself.
bool is_put_right(const DeviceInventory& then, const UsualLinks& usual, const DeviceInventory& now);

// The least link that a port's traffic must pass.
struct Ceiling {
  double gbps = 0;   // 0 if none is known
  std::string link;  // "the PCIe link above node1/mlx5_0 (0000:17:00.0, x16 and 32 GT/s)"
};

// Whether its queue pairs can be expected to spread over the members of a bond, its own or a
// peer's.
bool spreads_over_bonds(const DeviceInventory& port);
// As its links trained. Traffic that does not spread fills one member of a bond.
Ceiling ceiling_of(const DeviceInventory& port, bool spreads);
// Its rate if each of its cables were up, and no slower than is usual. Nothing if it is not known.
std::optional<double> usual_rate_gbps(const DeviceInventory& port, const UsualLinks& usual,
                                      bool spreads);
// What it would carry with nothing trained low, or 0. Ports with the same rating should be equally
// fast.
double rating_gbps(const DeviceInventory& port, const UsualLinks& usual, bool spreads);

// The lower of two limits, where 0 is unknown.
double tighter(double left, double right);

}  // namespace pairqual
