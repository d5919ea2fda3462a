#include "reports/render/standings.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "matrix/records/pair_count.hpp"

namespace pairqual {
namespace {

void add_bounded(std::vector<std::string>& into, const std::vector<std::string>& sentences,
                 std::string_view noun) {
  constexpr std::size_t limit = 20;
  std::copy_n(sentences.begin(), std::min(limit, sentences.size()), std::back_inserter(into));
  if (sentences.size() > limit) {
    into.push_back(fmt::format("And {}.", count_of(sentences.size() - limit, noun)));
  }
}

}  // namespace

PairStandings::PairStandings(const Summary& summary) {
  if (!summary.history) return;
  for (const PairHistory& pair : summary.history->pairs) {
    if (pair.standing != Standing::clean) {
      failed_[{pair.initiator, pair.target, pair.directed}] = &pair;
    }
  }
}

const PairHistory* PairStandings::of(const PairHealth& pair) const {
  const auto found = failed_.find({pair.initiator, pair.target, pair.directed});
  return found == failed_.end() ? nullptr : found->second;
}

bool PairStandings::is_failing(const PairHealth& pair) const {
  if (pair.failed == 0) return false;
  const PairHistory* history = of(pair);
  return history == nullptr || fails_check(history->standing);
}

HistoryOutline outline_of(const History& history, std::size_t max_pairs) {
  HistoryOutline outline{.opening = {history.summary}};
  add_bounded(outline.opening, texts_of(history.regressions, &Regression::summary),
              "more regression");
  PairCount left_out;
  for (const PairHistory& pair : history.pairs) {
    if (pair.headline.empty()) continue;
    if (outline.pairs.size() < max_pairs) {
      outline.pairs.push_back(&pair);
    } else {
      left_out.add(pair.directed);
    }
  }
  if (left_out.total() > 0) {
    outline.closing.push_back(
        fmt::format("And {} with failures; --format json lists all.", left_out.text("more ")));
  }
  add_bounded(outline.closing, history.known_issues, "more known issue");
  add_bounded(outline.closing, history.gaps, "more gap");
  outline.closing.push_back(history.coverage.summary);
  std::erase(outline.opening, "");
  std::erase(outline.closing, "");
  return outline;
}

std::span<const Epoch> latest_epochs(const PairHistory& pair) {
  constexpr std::size_t limit = 8;
  return std::span{pair.epochs}.last(std::min(limit, pair.epochs.size()));
}

std::string describe_span(const std::optional<Timestamp>& first,
                          const std::optional<Timestamp>& last) {
  if (!first || !last) return "time unknown";
  const std::string from = readable_time(*first).substr(0, 16);
  const std::string to = readable_time(*last).substr(0, 16);
  if (from == to) return from + " UTC";
  const bool same_day = from.substr(0, 10) == to.substr(0, 10);
  return fmt::format("{} to {} UTC", from, same_day ? to.substr(11) : to);
}

}  // namespace pairqual
