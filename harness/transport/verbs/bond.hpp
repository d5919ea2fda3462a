// The members of a bonded interface. The port's state is the bond's, so verbs tells nothing when
// one member goes down.
#pragma once

#include <map>

#include "matrix/records/evidence.hpp"

namespace pairqual {

// Empty if the interface is no bond.
std::vector<BondMember> bond_members(const std::string& interface);

class BondWatch {
 public:
  BondWatch() = default;
  explicit BondWatch(const std::string& interface);

  // One for each member that has gone down since the last call.
  void add_events(std::vector<AsyncEvent>& events);

 private:
  std::map<std::string, std::uint64_t> times_down_;  // by member
};

}  // namespace pairqual
