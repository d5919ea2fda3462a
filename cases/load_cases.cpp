// One pair's part in a load round. The conductor chooses the pairs, and starts them together.
#include "cases/families.hpp"

namespace pairqual {

void add_load_cases(std::vector<Case>& all, const BandwidthShape& shape) {
  const auto add = [&](std::string name, Load load, std::string purpose) {
    CaseBuilder c{std::move(name), Level::full, std::move(purpose)};
    add_timed_transfer(c, Action::put, shape);
    all.push_back(c.build());
    all.back().load = load;
  };
  add("load.pairs", Load::disjoint_pairs,
      "Bandwidth of pairs that share no device and all send at once, across hosts and switches");
  add("load.incast", Load::many_to_one, "Bandwidth of several devices that send to one at once");
}

}  // namespace pairqual
