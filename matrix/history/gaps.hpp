// What runs left undone, and no later run has tested.
#pragma once

#include <initializer_list>
#include <string>
#include <vector>

#include "matrix/history/standings.hpp"

namespace pairqual::diagnosis {

// A bit for each link, in a row for each initiator that grows as it is needed.
class LinkSet {
 public:
  void insert(Link link) {
    if (link.pair.initiator >= rows_.size()) rows_.resize(link.pair.initiator + 1);
    std::vector<bool>& row = rows_[link.pair.initiator];
    if (column_of(link) >= row.size()) row.resize(column_of(link) + 1);
    row[column_of(link)] = true;
  }
  void insert(std::initializer_list<Link> links) {
    for (const Link link : links) insert(link);
  }
  [[nodiscard]] bool contains(Link link) const {
    if (link.pair.initiator >= rows_.size()) return false;
    const std::vector<bool>& row = rows_[link.pair.initiator];
    return column_of(link) < row.size() && row[column_of(link)];
  }

 private:
  static std::size_t column_of(Link link) {
    return 2 * std::size_t{link.pair.target} + (link.undirected ? 1 : 0);
  }

  std::vector<std::vector<bool>> rows_;
};

struct HistoryGaps {
  std::vector<std::string> sentences;  // newest first; empty only if nothing is missing
  LinkSet links;                       // those concerned
};

HistoryGaps find_history_gaps(const AttemptTable& table, const Standings& standings);

}  // namespace pairqual::diagnosis
