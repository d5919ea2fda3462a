// What diagnosis reasons over: good and bad results in the order of time. What is bad is up to
// whoever makes them: a failure, a pair that is slow alone, or one that is slow under load.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <set>
#include <span>
#include <unordered_set>
#include <vector>

#include "matrix/outcomes/attempt_table.hpp"
#include "matrix/outcomes/folded_links.hpp"

namespace pairqual::diagnosis {

// Counts the distinct moments at which results began. Results with no time share one.
using Tick = std::uint32_t;

// A case, as it ran: directed, undirected or in loopback. A cause may act on some of these only.
struct Workout {
  enum class Form : std::uint8_t { directed, undirected, loopback };

  Form form = Form::directed;
  CaseIndex workload = 0;

  auto operator<=>(const Workout&) const = default;
};

struct Result {
  const Row* row = nullptr;
  const Row* whole = nullptr;  // of a sub-case: its command's row, if this result stands for it too
  Link link;
  CaseIndex workload = 0;
  Tick tick = 0;
  float weight = 1;         // the cases that fail in one visit are one event, and share its weight
  std::uint32_t times = 1;  // a pass may stand for like ones, as Attempt::weight says
  bool bad = false;
  bool has_cause = false;  // chance cannot have done it
  bool folded = false;     // a pass whose `row` is only a FoldedLinks::stand_in()

  [[nodiscard]] Workout workout() const {
    if (is_loopback(link.pair)) return {Workout::Form::loopback, workload};
    return {link.undirected ? Workout::Form::undirected : Workout::Form::directed, workload};
  }
};

using Results = std::vector<const Result*>;  // in the order of time
using RowSet = std::unordered_set<const Row*>;

// A good result on a folded link.
struct FoldedResult {
  std::uint32_t pass = 0;
  Tick tick = 0;
};

// Both lists are in the order of their ticks. If any are folded, they are then by link.
struct OrderedResults {
  std::vector<Result> whole;
  std::vector<FoldedResult> folded;
};

class Outcomes;

// Some good and bad results. The pointer to a folded one lasts only until the next step.
class ResultList {
 public:
  class Iterator {
   public:
    using value_type = const Result*;
    using difference_type = std::ptrdiff_t;

    Iterator() = default;
    Iterator(const Outcomes* outcomes, const std::uint32_t* at) : outcomes_{outcomes}, at_{at} {}

    const Result* operator*() const;
    Iterator& operator++() {
      ++at_;
      return *this;
    }
    void operator++(int) { ++at_; }
    bool operator==(const Iterator& other) const { return at_ == other.at_; }

   private:
    const Outcomes* outcomes_ = nullptr;
    const std::uint32_t* at_ = nullptr;
    mutable Result room_;
  };

  [[nodiscard]] Iterator begin() const { return {outcomes_, numbers_.data()}; }
  [[nodiscard]] Iterator end() const { return {outcomes_, numbers_.data() + numbers_.size()}; }
  [[nodiscard]] bool empty() const { return numbers_.empty(); }

 private:
  friend class Outcomes;
  explicit ResultList(const Outcomes& outcomes) : outcomes_{&outcomes} {}

  const Outcomes* outcomes_;
  std::vector<std::uint32_t> numbers_;  // a bad result's place, or a good one's after all those
};

class Outcomes {
 public:
  Outcomes(const AttemptTable& table, OrderedResults results);
  Outcomes(const Outcomes&) = delete;
  Outcomes& operator=(const Outcomes&) = delete;

  [[nodiscard]] const AttemptTable& table() const { return table_; }
  [[nodiscard]] Tick ticks() const { return ticks_; }
  [[nodiscard]] std::span<const Result> bad() const { return bad_; }
  // Of a bad result: its place in bad().
  [[nodiscard]] std::size_t number_of(const Result* bad) const { return bad - bad_.data(); }

  // The good results have their places in the order of time.
  [[nodiscard]] std::size_t passes() const { return good_.size(); }
  // With those that they stand for.
  [[nodiscard]] std::uint64_t all_passes() const { return passes() + further_passes_; }
  [[nodiscard]] Result good(std::size_t place) const {
    Result room;
    return *find(bad_.size() + place, room);
  }
  // The same, with a row of its own. It lasts as long as this does.
  [[nodiscard]] const Result* kept_good(std::size_t place) const;
  // The place of the first one that is no earlier, or else passes().
  [[nodiscard]] std::size_t first_good_from(Tick tick) const;
  void for_each_good(const auto& visit) const {
    Result room;
    for (std::size_t place = 0; place < passes(); ++place) visit(*find(bad_.size() + place, room));
  }
  [[nodiscard]] bool any_good(const auto& holds) const {
    std::size_t place = 0;
    while (place < passes() && !holds(good(place))) ++place;
    return place < passes();
  }
  // The good ones, and then the bad ones.
  void for_each(const auto& visit) const {
    for_each_good(visit);
    std::ranges::for_each(bad_, visit);
  }

  // Good and bad ones, in the order of time.
  [[nodiscard]] const ResultList& touching(DeviceIndex device) const;
  [[nodiscard]] bool has_results(DeviceIndex device) const { return counts_[device] > 0; }
  // Those that `wanted` takes: among a device's, or else among all as for_each() gives them.
  [[nodiscard]] ResultList select(std::optional<DeviceIndex> device,
                                  const std::function<bool(const Result&)>& wanted) const;
  // Whether the row, which must have its own attempt, gave a result.
  [[nodiscard]] bool has(const Row& row) const;

 private:
  friend class ResultList::Iterator;

  struct Good {
    std::uint32_t source = 0;  // a place in `whole_`, or a folded pass after all those
    Tick tick = 0;
  };

  // `number` is as in ResultList. A folded result is made in `room`.
  [[nodiscard]] const Result* find(std::size_t number, Result& room) const {
    if (number < bad_.size()) return &bad_[number];
    const Good good = good_[number - bad_.size()];
    if (good.source < whole_.size()) return &whole_[good.source];
    const std::uint32_t pass = pass_of(good);
    const Row& row = folded_.stand_in(pass);
    room = {.row = &row,
            .link = {folded_.pair_of(pass)},
            .workload = row.workload,
            .tick = good.tick,
            .folded = true};
    return &room;
  }
  [[nodiscard]] std::uint32_t pass_of(Good good) const {
    return good.source - static_cast<std::uint32_t>(whole_.size());
  }
  void merge_good(std::span<const FoldedResult> folded);
  void list_touching(const std::vector<bool>& devices) const;

  const AttemptTable& table_;
  const FoldedLinks& folded_;
  std::vector<Result> whole_;  // the good results that are not folded
  std::vector<Result> bad_;
  std::vector<Good> good_;
  std::vector<std::size_t> counts_;  // by device
  // By device. Those with no bad result are seldom asked for, and are listed only then.
  mutable std::vector<ResultList> touching_;
  Tick ticks_ = 1;
  std::uint64_t further_passes_ = 0;
  mutable std::map<std::size_t, Result> kept_;
};

inline const Result* ResultList::Iterator::operator*() const {
  return outcomes_->find(*at_, room_);
}

// The end that a failure is known to belong to: a fault was local to it, or only its link went
// down.
inline std::optional<End> faulty_end(const Attempt& attempt) {
  const std::size_t ports_down = attempt.initiator == attempt.target
                                     ? std::min<std::size_t>(attempt.extras->link_flaps.size(), 1)
                                     : attempt.extras->link_flaps.size();
  if (attempt.failed_end || ports_down != 1) return attempt.failed_end;
  return *attempt.extras->link_flaps.begin();
}

// Those with such a failure, or with a link that went down.
std::set<DeviceIndex> devices_with_own_faults(const AttemptTable& table);

// A failure that is known to be one end's says nothing about the pair, and one under load need not.
inline bool is_pair_failure(const Attempt& attempt) {
  return attempt.outcome == Outcome::fail && !faulty_end(attempt) && !attempt.load_round;
}

// The passes and the pairs' failures; none if there is no such failure. A throttled port makes some
// transfers fail and others crawl, so a `slow` pass is bad too if its case has failures.
OrderedResults passes_and_failures(const AttemptTable& table, const RowSet& slow,
                                   const RowSet& left_out = {});

}  // namespace pairqual::diagnosis
