// Makes a watcher's rounds. Each looks at the hosts again, chooses its pairs, and is stored as a
// run.
#pragma once

#include "harness/conductor/new_run.hpp"
#include "harness/watch/review.hpp"
#include "harness/watch/watched_cluster.hpp"

namespace pairqual {

// An extra round lies between two regular ones, and takes only the pairs that should not wait.
enum class RoundKind : std::uint8_t { regular, extra };

class Rounds {
 public:
  // All of these must outlive it.
  Rounds(WatchedCluster& cluster, const RunOptions& run, const WatchOptions& watch,
         const RoundFolders& folders);

  // After each review, and before the first round.
  void take(const Review& review);
  // Stores a round, unless other runs left it nothing to test. Throws InputError if the flags do
  // not fit the devices at the first round, and EnvironmentError if nothing can be stored.
  void run(RoundKind kind);
  // Stores a round that names the hosts that are lost.
  void record_losses();

  // Whether an extra round would have a pair.
  [[nodiscard]] bool any_due() const { return !due_pairs().empty(); }
  [[nodiscard]] Seconds extra_interval() const { return watch_.interval / 10; }
  // How long a result stays fresh.
  [[nodiscard]] Seconds stale_after() const;

  [[nodiscard]] RoundNumber newest() const { return newest_; }

  // Of all rounds so far, and of the one under way.
  [[nodiscard]] std::uint64_t attempts() const;
  // The first failure of the round under way that is no known issue, if there is one.
  [[nodiscard]] const Attempt* new_failure() const;
  [[nodiscard]] const WatchScope& watched() const { return watched_; }
  [[nodiscard]] const PairAges& ages() const { return ages_; }

 private:
  void notice_changes(const Preparation& prepared);
  [[nodiscard]] std::vector<Pair> due_pairs() const;
  [[nodiscard]] RunOptions options_of_next() const;
  Journal open(const RunOptions& options, const Preparation& prepared);
  void test(RoundKind kind, Preparation& prepared, InjectionPlan injections);
  void store_failure(const std::string& reason);
  void close(Journal& journal, std::string reason);
  void say(const std::string& line) const;

  WatchedCluster& cluster_;
  const RunOptions& run_;
  const WatchOptions& watch_;
  const RoundFolders& folders_;

  RoundNumber newest_ = 0;
  bool flags_have_fitted_ = false;
  KnownDevices known_;
  std::vector<Host> hosts_;  // each as it was last seen

  std::vector<std::string> warnings_;  // of the last round
  std::vector<PairToClear> to_clear_;
  std::vector<NamedPair> tracked_;
  WatchScope watched_;
  PairAges ages_;
  Seconds cycle_{};  // how long the regular rounds take to test every pair

  std::uint64_t earlier_attempts_ = 0;
  const Journal* journal_ = nullptr;  // during a round
};

}  // namespace pairqual
