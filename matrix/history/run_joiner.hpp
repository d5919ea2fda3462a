// Joins like runs that follow each other, so that a long history takes little memory. Of such a
// stretch the first run and the last ones stay. The first gets the weight of those in between.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "matrix/history/run_likeness.hpp"
#include "matrix/outcomes/alike_runs.hpp"

namespace pairqual {

class RunJoiner {
 public:
  using RunsByNumber = std::map<std::size_t, StoredRun>;

  explicit RunJoiner(JoinRules rules) : rules_{std::move(rules)} {}

  // Any order is correct, but only runs that come oldest first are joined.
  void add(std::size_t number, StoredRun run, std::optional<RunLikeness> likeness);

  // The runs that stay, if every report of them is that of all the runs. Otherwise nothing, and
  // rules() now avoids what stood in the way.
  std::optional<RunsByNumber> finish();
  [[nodiscard]] const JoinRules& rules() const { return rules_; }

 private:
  // Of the attempts that one stands for, and of itself.
  struct Extremes {
    double gbps = 0;
    double latency_us = 0;
    Seconds seconds{};
  };
  struct Stretch {
    std::vector<std::size_t> staying;  // the first, and then the latest
    std::vector<std::string> ids;      // of all
    Timestamp first;
    Timestamp last;
    std::vector<Extremes> worst;  // by attempt of the first
    std::vector<Extremes> best;
  };
  struct OpenStretch {
    Stretch stretch;
    RunLikeness likeness;  // of its first run
    std::size_t latest_runs = 1;
    std::deque<std::vector<std::uint32_t>> latest_positions;
    AlikeRuns between;
  };

  void share_hosts(StoredRun& run);
  void open(std::size_t number, RunLikeness likeness);
  void take_in(const StoredRun& run, const std::vector<std::uint32_t>& positions);
  void close();
  bool find_times_inside();
  bool find_stretches_to_keep_whole();
  bool find_copies();

  JoinRules rules_;
  RunsByNumber runs_;
  std::optional<OpenStretch> open_;
  std::vector<Stretch> closed_;  // those in which a run stands for others
  SharedList<HostInventory> last_hosts_;
  std::string last_hosts_text_;  // as JSON
};

}  // namespace pairqual
