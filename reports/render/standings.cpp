#include "reports/render/standings.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "matrix/records/pair_count.hpp"
#include "reports/render/pair_findings.hpp"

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

// Pairs with one finding and one standing.
struct AlikePairs {
  const Finding* finding = nullptr;
  std::vector<const PairHistory*> pairs;
};

std::vector<AlikePairs> alike_pairs(const Summary& summary, const History& history) {
  const PairFindings findings{summary};
  std::vector<AlikePairs> groups;
  std::map<std::pair<std::size_t, Standing>, std::size_t> places;
  for (const PairHistory& pair : history.pairs) {
    if (pair.headline.empty()) continue;
    const auto finding =
        findings.of(pair.initiator, pair.target, pair.directed,
                    fails_check(pair.standing) ? Present::failing : Present::cleared);
    const std::size_t place =
        finding ? places.try_emplace({*finding, pair.standing}, groups.size()).first->second
                : groups.size();
    if (place == groups.size()) groups.push_back({finding ? &summary.findings[*finding] : nullptr});
    groups[place].pairs.push_back(&pair);
  }
  return groups;
}

std::string alike_sentence(const AlikePairs& group) {
  PairCount others;
  for (const PairHistory* pair : std::span{group.pairs}.subspan(1)) others.add(pair->directed);
  const std::string_view headline = group.finding->summary;
  return fmt::format("And {} like it, under the finding \"{}\".", others.text("more "),
                     headline.substr(0, headline.rfind(": ")));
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

HistoryOutline outline_of(const Summary& summary, std::size_t max_pairs) {
  constexpr std::size_t most_told_apart = 2;
  if (!summary.history) return {};
  const History& history = *summary.history;
  HistoryOutline outline{.opening = {history.summary}};
  add_bounded(outline.opening, texts_of(history.regressions, &Regression::summary),
              "more regression");
  PairCount left_out;
  for (const AlikePairs& group : alike_pairs(summary, history)) {
    if (group.pairs.size() > most_told_apart && outline.pairs.size() < max_pairs) {
      outline.pairs.push_back({group.pairs.front(), alike_sentence(group)});
      continue;
    }
    for (const PairHistory* pair : group.pairs) {
      if (outline.pairs.size() < max_pairs) {
        outline.pairs.push_back({pair});
      } else {
        left_out.add(pair->directed);
      }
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
