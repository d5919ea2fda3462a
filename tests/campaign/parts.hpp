// The parts of a cluster that can have a fault, and the pairs that each one covers.
#pragma once

#include <functional>
#include <map>
#include <optional>

#include "base/enum_names.hpp"
#include "tests/campaign/layout.hpp"

namespace pairqual::campaign {

enum class Kind : std::uint8_t {
  path,
  pair,
  initiator,
  target,
  device,
  host,
  leaf,
  uplinks,
  link,
  partition,
  one_case,
  fabric,
};
constexpr auto names_of(Kind) {
  return names("path", "pair", "initiator", "target", "device", "host", "leaf", "uplinks", "link",
               "partition", "case", "fabric");
}

// How a partition divides the devices.
enum class Split : std::uint8_t { rails, hosts, devices };
constexpr auto names_of(Split) {
  return names("rails", "hosts", "devices");
}

// One flag for each directed pair of the whole cluster, planned or not. Loopback is never set.
using Cover = std::vector<std::uint8_t>;

struct Part {
  static constexpr std::uint32_t no_group = UINT32_MAX;

  Kind kind = Kind::fabric;
  std::uint32_t one = 0;              // a device, host, leaf, case or Split
  std::uint32_t other = 0;            // the second device or leaf
  std::vector<std::uint32_t> groups;  // of a partition, by device

  // 0 or 1 for the two directions through it, or nothing if the pair does not depend on it.
  [[nodiscard]] std::optional<std::size_t> way(const Layout& layout, Pair pair) const;
  [[nodiscard]] Cover cover(const Layout& layout) const;
  [[nodiscard]] bool has_two_ways() const;
  // Whether a fault in it may strike loopback, which uses no cable and no switch.
  [[nodiscard]] bool may_loop_back() const;
  [[nodiscard]] std::string text(const Layout& layout) const;
};

Cover united(Cover one, const Cover& other);
// With the reverse of each of its pairs.
Cover both_ways(const Layout& layout, Cover cover);
// Without the pairs of the marked devices.
Cover without(Cover cover, const std::vector<bool>& devices);

// The parts that a fault may be planted in: those that some planned pair depends on.
class PartList {
 public:
  explicit PartList(const Layout& layout);

  // Each kind is as likely as any other.
  Part draw(Random& random) const;
  [[nodiscard]] double log_chance(const Part& part) const;
  // Of the countless partitions by hosts and by devices it gives none.
  void for_each(const std::function<void(const Part&)>& visit) const;
  // The partition that sets the marked devices apart, if it is one that can be drawn.
  [[nodiscard]] std::optional<Part> partition(const std::vector<bool>& apart) const;

 private:
  // A side of a partition holds from `fewest` to half of the `count` units.
  struct Units {
    std::uint32_t count = 0;
    std::uint32_t fewest = 0;
  };
  [[nodiscard]] Units units_of(Split by) const;
  [[nodiscard]] Part rails() const;

  const Layout& layout_;
  std::map<Kind, std::vector<std::pair<std::uint32_t, std::uint32_t>>> members_;
};

}  // namespace pairqual::campaign
