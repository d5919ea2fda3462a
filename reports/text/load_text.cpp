// The figures of the load rounds, for a person.
#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "reports/text/wording.hpp"

namespace pairqual {
namespace {

// "371 to 390", or one figure if they read the same.
std::string range_of(const std::vector<RoundFigures>& rounds, double RoundFigures::*figure) {
  const auto [lowest, highest] = std::ranges::minmax(rounds, {}, figure);
  const std::string low = readable_figure(lowest.*figure);
  const std::string high = readable_figure(highest.*figure);
  return low == high ? low : fmt::format("{} to {}", low, high);
}

}  // namespace

std::vector<std::string> load_sentences(const Summary& summary) {
  std::vector<std::string> sentences;
  for (const std::string& name : summary.cases) {
    std::vector<RoundFigures> rounds = summary.load;
    std::erase_if(rounds, [&](const RoundFigures& round) { return round.case_name != name; });
    if (rounds.empty()) continue;
    sentences.push_back(fmt::format(
        "{}: {} Gb/s in total, in {} of up to {} at once; the median pair {}, the slowest {}", name,
        range_of(rounds, &RoundFigures::aggregate_gbps), count_of(rounds.size(), "load round"),
        count_pairs(std::ranges::max(rounds, {}, &RoundFigures::pairs).pairs, true),
        range_of(rounds, &RoundFigures::median_gbps),
        readable_figure(std::ranges::min(rounds, {}, &RoundFigures::slowest_gbps).slowest_gbps)));
  }
  return sentences;
}

}  // namespace pairqual
