// What a history adds to a report. A summary keeps every failure, and its history says which of
// them still count.
#pragma once

#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "matrix/records/summary.hpp"

namespace pairqual {

class PairStandings {
 public:
  // The summary must outlive this.
  explicit PairStandings(const Summary& summary);

  // Null unless the summary is a history in which the pair has failed.
  [[nodiscard]] const PairHistory* of(const PairHealth& pair) const;
  // Whether it has failures that still count against the verdict.
  [[nodiscard]] bool is_failing(const PairHealth& pair) const;

 private:
  std::map<std::tuple<std::string_view, std::string_view, bool>, const PairHistory*> failed_;
};

// A history's sentences in the order in which they are shown, each list bounded.
struct HistoryOutline {
  // The many pairs of one finding are told by one of them.
  struct Entry {
    const PairHistory* pair = nullptr;
    std::string alike;  // a sentence about the others; empty if it stands for itself
  };

  std::vector<std::string> opening;  // the summary and the regressions
  std::vector<Entry> pairs;          // those that have failed, worst first
  std::vector<std::string> closing;  // known issues, gaps and coverage
};
HistoryOutline outline_of(const Summary& summary, std::size_t max_pairs);

// As many as a report has room for.
std::span<const Epoch> latest_epochs(const PairHistory& pair);

// "2026-11-03 01:00 to 02:45 UTC".
std::string describe_span(const std::optional<Timestamp>& first,
                          const std::optional<Timestamp>& last);

}  // namespace pairqual
