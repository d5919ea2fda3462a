// One pair's history, split into epochs and told in sentences.
#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "matrix/history/steps.hpp"
#include "matrix/outcomes/same_test.hpp"

namespace pairqual::diagnosis {
namespace {

constexpr std::size_t max_epochs = 100;
constexpr std::size_t max_sentences = 12;
constexpr std::size_t max_changes_named = 5;
// A shorter stretch of passes after a change says no more than an intermittent fault's do.
constexpr std::uint64_t passes_that_show_recovery = 3;

class Epochs {
 public:
  Epochs(std::span<const Row* const> results, const AttemptConditions& conditions) {
    std::optional<AttemptConditions::Stamp> stamp;
    for (const Row* row : results) {
      if (const auto own = conditions.stamp_of(*row); own != stamp) {
        stamp = own;
        meet(conditions.facts_of(*row));
      }
      Epoch& epoch = epochs_.back();
      if (!epoch.first) epoch.first = row->attempt->time;
      epoch.last = std::max(epoch.last, row->attempt->time);
      ++(row_failed(row) ? epoch.failed : epoch.passed);
      epoch_of_.push_back(epochs_.size() - 1);
    }
  }

  // From one result to a later one, by their positions.
  [[nodiscard]] std::vector<FactChange> changes(std::size_t from, std::size_t to) const {
    if (epoch_of_[from] == epoch_of_[to]) return {};
    return fact_changes(facts_[epoch_of_[from]], facts_[epoch_of_[to]]);
  }

  // Says that nothing changed, as far as that is known.
  [[nodiscard]] std::string sameness(std::size_t at) const {
    const FactsBySubject& facts = facts_[epoch_of_[at]];
    const std::size_t boots = std::ranges::count_if(
        facts, [](const auto& fact) { return is_reboot({.what = fact.first.second}); });
    if (facts.empty()) return {};
    if (boots == facts.size()) return ", in the same boot";
    return boots > 0 ? ", in the same boot and on the same versions" : ", on the same versions";
  }

  std::vector<Epoch> finish() && {
    const std::size_t dropped = epochs_.size() - std::min(epochs_.size(), max_epochs);
    for (std::size_t index = dropped; index < epochs_.size(); ++index) {
      for (const auto& [key, value] : facts_[index]) {
        if (!changed_.contains(key)) continue;
        epochs_[index].facts[std::string{trim(key.first + " " + key.second)}] = value;
      }
    }
    epochs_.erase(epochs_.begin(), epochs_.begin() + static_cast<std::ptrdiff_t>(dropped));
    return std::move(epochs_);
  }

 private:
  // A fact that is not known this time keeps its last value.
  void meet(FactsBySubject facts) {
    std::vector<FactChange> changes;
    if (!facts_.empty()) {
      changes = fact_changes(facts_.back(), facts);
      facts.insert(facts_.back().begin(), facts_.back().end());
      if (changes.empty()) {
        facts_.back() = std::move(facts);
        return;
      }
    }
    for (const FactChange& change : changes) changed_.emplace(change.subject, change.what);
    facts_.push_back(std::move(facts));
    epochs_.push_back({.rebooted = std::ranges::any_of(changes, is_reboot),
                       .changes = changes,
                       .began_with = list_in_words(change_phrases(changes), max_changes_named)});
  }

  std::vector<Epoch> epochs_;
  std::vector<FactsBySubject> facts_;  // by epoch
  std::vector<std::size_t> epoch_of_;  // by result
  std::set<FactsBySubject::key_type> changed_;
};

class Teller {
 public:
  Teller(std::span<const Row* const> results, const AttemptTable& table, const Chronology& order,
         const Epochs& epochs, std::uint64_t passes_to_clear)
      : results_{results},
        table_{table},
        order_{order},
        epochs_{epochs},
        passes_to_clear_{passes_to_clear} {}

  void tell(PairHistory& pair) {
    std::optional<std::size_t> last_failure;
    for (std::size_t at = 0; at < results_.size(); ++at) {
      if (!row_failed(results_[at])) continue;
      if (!last_failure) {
        tell_onset(at);
      } else if (tell_between(*last_failure, at)) {
        ++pair.relapses;
      }
      last_failure = at;
    }
    if (last_failure && pair.passes_in_a_row > 0) {
      const std::vector<std::size_t> passes = passes_between(*last_failure, results_.size());
      if (!passes.empty()) say("It has passed since", *last_failure, passes.front(), "");
    }
    if (const std::size_t count = sentences_.size(); count > max_sentences) {
      sentences_.erase(sentences_.begin() + 2, sentences_.end() - (max_sentences - 2));
      sentences_[1] = fmt::format("{} later changes between passing and failing are left out here.",
                                  count - max_sentences + 1);
    }
    pair.story.insert(pair.story.end(), sentences_.begin(), sentences_.end());
  }

 private:
  [[nodiscard]] bool is_pass_of(const Row& failure, const Row& row) const {
    return row.workload == failure.workload && !row_failed(&row) &&
           is_same_workload({table_, failure}, {table_, row}) &&
           MissedLimits{{table_, failure}}.met_by({table_, row});
  }

  // The passes of the test that failed at `failure`, in later jobs, up to the job of `end`.
  [[nodiscard]] std::vector<std::size_t> passes_between(std::size_t failure,
                                                        std::size_t end) const {
    std::vector<std::size_t> passes;
    for (std::size_t at = failure + 1; at < end; ++at) {
      const Row& row = *results_[at];
      if (is_pass_of(*results_[failure], row) && order_.follows(row, *results_[failure]) &&
          (end == results_.size() || !order_.same_job(row, *results_[end]))) {
        passes.push_back(at);
      }
    }
    return passes;
  }

  void tell_onset(std::size_t failure) {
    const Row& failed = *results_[failure];
    std::uint64_t passes = 0;
    std::size_t last_pass = 0;
    for (std::size_t at = 0; at < failure; ++at) {
      if (!is_pass_of(failed, *results_[at]) || !order_.follows(failed, *results_[at])) {
        continue;
      }
      ++passes;
      last_pass = at;
    }
    if (passes > 0) {
      say("It began failing on", last_pass, failure, passes_phrase(passes));
    } else if (failed.attempt->time) {
      sentences_.push_back(fmt::format("It failed in the first run that tried {}, on {}.",
                                       failed.attempt->case_name,
                                       to_the_minute(*failed.attempt->time)));
    }
  }

  // Returns whether the later failure is a relapse.
  bool tell_between(std::size_t earlier, std::size_t later) {
    const std::vector<std::size_t> passes = passes_between(earlier, later);
    const bool recovered =
        passes.size() >= passes_to_clear_ || (passes.size() >= passes_that_show_recovery &&
                                              !epochs_.changes(earlier, passes[0]).empty());
    if (recovered) {
      say("It passed again from", earlier, passes.front(), "");
      say("It failed again on", passes.back(), later, passes_phrase(passes.size()));
    } else if (order_.follows(*results_[later], *results_[earlier]) &&
               !epochs_.changes(earlier, later).empty()) {
      say("It still failed on", earlier, later, "");
    }
    return recovered;
  }

  static std::string passes_phrase(std::uint64_t passes) {
    return fmt::format(" (it had passed {})", count_of(passes, "time"));
  }

  // Goes on with the time of the result at `to`, and what changed since the one at `from`.
  void say(std::string_view opening, std::size_t from, std::size_t to, const std::string& aside) {
    const std::vector<std::string> changes = change_phrases(epochs_.changes(from, to));
    std::string circumstances = changes.empty()
                                    ? epochs_.sameness(to)
                                    : ", after " + list_in_words(changes, max_changes_named);
    if (changes.size() > 1) circumstances += ", which happened together";
    const std::optional<Timestamp> time = results_[to]->attempt->time;
    sentences_.push_back(fmt::format("{} {}{}{}.", opening,
                                     time ? to_the_minute(*time) : "an unknown date", aside,
                                     circumstances));
  }

  std::span<const Row* const> results_;
  const AttemptTable& table_;
  const Chronology& order_;
  const Epochs& epochs_;
  std::uint64_t passes_to_clear_;
  std::vector<std::string> sentences_;
};

}  // namespace

void tell_turning_points(PairHistory& pair, std::span<const Row* const> results,
                         const AttemptTable& table, const Chronology& order,
                         const AttemptConditions& conditions, std::uint64_t passes_to_clear) {
  Epochs epochs{results, conditions};
  Teller{results, table, order, epochs, passes_to_clear}.tell(pair);
  pair.epochs = std::move(epochs).finish();
}

}  // namespace pairqual::diagnosis
