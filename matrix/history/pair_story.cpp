// One pair's history, split into epochs and told in sentences.
#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "matrix/history/steps.hpp"

namespace pairqual::diagnosis {
namespace {

constexpr std::size_t max_epochs = 100;
constexpr std::size_t max_sentences = 200;
constexpr std::size_t max_changes_named = 5;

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
      (row_failed(row) ? epoch.failed : epoch.passed) += row->attempt->weight;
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
    // A table of events need not list every reboot.
    bool knows_boot = false;
    bool knows_versions = false;
    for (const auto& fact : facts) {
      const std::string& what = fact.first.second;
      knows_boot |= what == "boot_id";
      knows_versions |= !is_reboot({.what = what}) && !is_other_event(what);
    }
    if (!knows_versions) return knows_boot ? ", in the same boot" : "";
    return knows_boot ? ", in the same boot and on the same versions" : ", on the same versions";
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
  Teller(const Course& course, const Chronology& order, const Epochs& epochs)
      : course_{course}, results_{course.results}, order_{order}, epochs_{epochs} {}

  void tell(PairHistory& pair) {
    for (const Interval& interval : course_.intervals) {
      if (!interval.after) {
        tell_onset(interval, *interval.before);
      } else if (interval.before) {
        tell_between(interval, *interval.after, *interval.before);
      } else if (interval.passes > 0 && (pair.passes_in_a_row > 0 || interval.recovered)) {
        say("It has passed since", *interval.after, interval.first_pass,
            pair.passes_in_a_row > 0 ? "" : " (but not yet in every case that failed)");
      }
    }
    if (const std::size_t count = sentences_.size(); count > max_sentences) {
      sentences_.erase(sentences_.begin() + 2, sentences_.end() - (max_sentences - 2));
      sentences_[1] = fmt::format("{} later changes between passing and failing are left out here.",
                                  count - max_sentences + 1);
    }
    pair.story.insert(pair.story.end(), sentences_.begin(), sentences_.end());
  }

 private:
  void tell_onset(const Interval& interval, std::size_t failure) {
    const Row& failed = *results_[failure];
    if (interval.passes > 0) {
      say("It began failing on", interval.last_pass, failure, passes_phrase(interval));
    } else if (failed.attempt->time) {
      sentences_.push_back(fmt::format("It failed in the first run that tried {}, on {}.",
                                       failed.attempt->case_name,
                                       to_the_minute(*failed.attempt->time)));
    }
  }

  void tell_between(const Interval& interval, std::size_t earlier, std::size_t later) {
    if (interval.recovered) {
      say("It passed again from", earlier, interval.first_pass, "");
      say("It failed again on", interval.last_pass, later, passes_phrase(interval));
    } else if (order_.follows(*results_[later], *results_[earlier]) &&
               !epochs_.changes(earlier, later).empty()) {
      say("It still failed on", earlier, later, "");
    }
  }

  static std::string passes_phrase(const Interval& interval) {
    return fmt::format(" (it had passed {})", count_of(interval.turns, "time"));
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

  const Course& course_;
  std::span<const Row* const> results_;
  const Chronology& order_;
  const Epochs& epochs_;
  std::vector<std::string> sentences_;
};

}  // namespace

void tell_turning_points(PairHistory& pair, const Course& course, const Chronology& order,
                         const AttemptConditions& conditions) {
  Epochs epochs{course.results, conditions};
  Teller{course, order, epochs}.tell(pair);
  pair.epochs = std::move(epochs).finish();
}

}  // namespace pairqual::diagnosis
