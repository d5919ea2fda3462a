// What pairs depend on, and so what a fault can be in.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <unordered_map>
#include <vector>

#include "matrix/outcomes/device_labels.hpp"
#include "matrix/outcomes/outcomes.hpp"

namespace pairqual::diagnosis {

// Narrowest first.
enum class Part : std::uint8_t {
  pair,
  device,
  route,  // between two leaf switches
  host,
  uplinks,
  leaf,
  island,  // devices that were tested only with each other, such as a rail
  cut,     // between groups of devices
  workload,
  fabric,
};

// How a link runs through a component: from its first group, to it, or in no one direction.
enum class Way : std::uint8_t { both, out, in };

constexpr bool overlap(Way one, Way other) {
  return one == other || one == Way::both || other == Way::both;
}

// When some passes came. They must be added in the order of time.
class PassTimes {
 public:
  void add(const Result& pass);

  [[nodiscard]] const std::vector<Tick>& ticks() const { return ticks_; }
  // From `first` up to `end`, which are places in ticks(). With those that they stand for.
  [[nodiscard]] double count(std::vector<Tick>::const_iterator first,
                             std::vector<Tick>::const_iterator end) const;

 private:
  std::vector<Tick> ticks_;
  // The place of each that stands for others, and how many others there are up to it and with it.
  std::vector<std::pair<std::uint32_t, std::uint32_t>> further_;
};

struct Component {
  Part part = Part::fabric;
  std::shared_ptr<const Groups>
      groups;             // each device by itself, by host, leaf or island, or of the cut
  DeviceIndex first = 0;  // the group that it is; a pair and a route have two
  DeviceIndex second = 0;
  double price = 0;  // how unlikely a fault is here before any result is seen, in nats
  std::vector<DeviceIndex> unplaced;  // of a cut: the devices whose side is in doubt

  Results bad;
  // When it passed. The workouts that never go bad in it are one list, which has no key.
  std::map<std::pair<std::optional<Workout>, Way>, PassTimes> passes;

  // Nothing if the link does not depend on it.
  [[nodiscard]] std::optional<Way> way_of(Link link) const;
  // None for a workload or the fabric.
  [[nodiscard]] std::vector<DeviceIndex> members() const;
  [[nodiscard]] bool is_everywhere() const { return part >= Part::workload; }
};

using ComponentIndex = std::uint32_t;

// The components that some bad result runs through.
class Components {
 public:
  // The `suspects` are known to have a fault, from what they showed at their own end.
  Components(const Outcomes& outcomes, const std::set<DeviceIndex>& suspects);

  [[nodiscard]] const Outcomes& outcomes() const { return outcomes_; }
  const Component& operator[](ComponentIndex index) const { return all_[index]; }
  [[nodiscard]] std::size_t workouts() const { return workouts_; }  // that ran, but for loopback

  // Replaces the contents of `found`.
  void through(Link link, std::vector<ComponentIndex>& found) const;
  [[nodiscard]] ComponentIndex of_device(DeviceIndex device) const;

  // Unless it is known. References to components do not outlast this.
  void add_cut(Component cut);

 private:
  // Calls `visit` with the part, the first and the second of all but cuts and what is everywhere.
  template <class Visit>
  void for_each_key(Pair pair, Visit visit) const;
  [[nodiscard]] const std::shared_ptr<const Groups>& groups_of(Part part) const;
  bool list_cut(Component cut);
  void add_known_cuts();
  void gather(ComponentIndex first);

  const Outcomes& outcomes_;
  std::shared_ptr<const Groups> devices_;
  std::shared_ptr<const Groups> hosts_;
  std::shared_ptr<const Groups> leaves_;
  std::shared_ptr<const Groups> islands_;
  std::vector<Component> all_;
  std::unordered_map<std::uint64_t, ComponentIndex> by_key_;
  std::vector<ComponentIndex> wide_;  // those with no key
  std::set<Groups> cuts_;
  std::size_t workouts_ = 0;
};

// Divides the devices so that `bad` results lie between the groups, and the passes of their cases
// from the first of them to the last lie inside. Gives a few tries, none of which need be any good.
// If `one_side` has devices, the tries begin with those against the rest.
std::vector<Component> propose_cuts(const Outcomes& outcomes, const Results& bad,
                                    std::span<const DeviceIndex> one_side);

}  // namespace pairqual::diagnosis
