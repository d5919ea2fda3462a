// What one sweep has shown of who reaches whom. Each device counts once as an initiator and once as
// a target. Passes join these into groups, and failures are counted between groups.
#pragma once

#include <map>

#include "matrix/records/pair_set.hpp"

namespace pairqual {

class Reachability {
 public:
  using Group = std::uint32_t;

  // The failures that a group has had with others.
  struct Failures {
    std::uint32_t all = 0;
    std::uint32_t with_proven = 0;
    std::uint32_t with_large = 0;     // groups of eight devices or more
    std::uint32_t proven_groups = 0;  // in each direction
  };

  // If `undirected`, a device's two roles are one.
  Reachability(std::size_t devices, bool undirected);

  [[nodiscard]] Group group_of(DeviceIndex device, End role) const;
  [[nodiscard]] PerEnd<Group> groups_of(Pair pair) const;
  [[nodiscard]] std::uint32_t size_of(Group group) const { return size_[group]; }
  // Something in it has passed.
  [[nodiscard]] bool proven(Group group) const { return size_[group] > 1; }
  [[nodiscard]] Failures failures_of(Group group) const;
  [[nodiscard]] std::uint32_t failures_between(PerEnd<Group> groups) const;

  void add_pass(Pair pair);
  void add_failure(Pair pair);
  // The device starts anew, with no pass and no failure. Its group keeps what it showed.
  void forget(DeviceIndex device);

 private:
  using Between = std::pair<Group, Group>;

  [[nodiscard]] std::size_t role_of(DeviceIndex device, End role) const;
  [[nodiscard]] Group root_of(Group member) const;
  [[nodiscard]] Between key_of(Group initiator, Group target) const;
  void count(Between failure) const;
  void recount_if_stale() const;

  bool undirected_;
  std::vector<Group> member_;          // by role
  mutable std::vector<Group> parent_;  // by member; paths are shortened as they are followed
  std::vector<std::uint32_t> size_;
  mutable std::vector<Between> failures_;
  mutable std::map<Between, std::uint32_t> between_;
  mutable std::map<Group, Failures> of_group_;
  mutable bool stale_ = false;  // groups have joined since the failures were counted
};

}  // namespace pairqual
