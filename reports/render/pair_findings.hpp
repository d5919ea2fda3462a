// Which finding a pair's problem belongs to, so that a report can show one dead device once.
#pragma once

#include <map>
#include <optional>
#include <unordered_map>
#include <vector>

#include "matrix/records/summary.hpp"
#include "reports/text/present.hpp"

namespace pairqual {

class PairFindings {
 public:
  // The summary must outlive this.
  explicit PairFindings(const Summary& summary);

  // The index of the narrowest finding that bears on the pair and tells of what it is today.
  [[nodiscard]] std::optional<std::size_t> of(Interned initiator, Interned target, bool directed,
                                              Present present) const;
  [[nodiscard]] std::optional<std::size_t> of(const PairHealth& pair) const {
    return of(pair.initiator, pair.target, pair.directed, present_of(pair));
  }

 private:
  void add(std::size_t index);

  const std::vector<Finding>& findings_;
  std::map<std::pair<std::uint32_t, std::uint32_t>, std::vector<std::size_t>> by_pair_;
  PerEnd<std::unordered_map<Interned, std::vector<std::size_t>>> by_device_;
  std::vector<std::size_t> general_;
};

// Whether it is about two devices together, and about no other pair of theirs.
bool names_one_pair(const Finding& finding);

}  // namespace pairqual
