#include "harness/watch/review.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <memory>

#include "base/json.hpp"
#include "base/sorted.hpp"
#include "harness/system/console.hpp"
#include "harness/watch/needed_rounds.hpp"
#include "harness/watch/old_rounds.hpp"
#include "matrix/history/earlier_counts.hpp"
#include "reports/input/known_issues_file.hpp"
#include "reports/render/render.hpp"
#include "reports/store/stored_history.hpp"

namespace pairqual {
namespace {

// What one review leaves for the next. All but the findings can be made again from the rounds.
struct ReviewState {
  std::string rules;              // the options under which the rounds were chosen
  RoundNumber through = 0;        // the last that has been reviewed
  std::vector<RoundNumber> held;  // those that the next review reads too
  RoundCounts earlier;            // all the others
  Ageing ageing;
  FindingLog findings;

  void fields(auto& field) { BY_NAME(field, rules, through, held, earlier, ageing, findings); }
};

class Reviewer {
 public:
  Reviewer(const ReviewRequest& request, Timestamp now)
      : request_{request}, folders_{request.options.history, request.watcher} {
    const ReviewOptions& given = request.options;
    options_.now = now;
    options_.filter.since = given.since;
    options_.passes_to_clear = given.passes_to_clear.value_or(options_.passes_to_clear);
    options_.relapses_need_more = !given.passes_to_clear;
    try {
      if (!given.known_issues.empty())
        options_.known_issues = read_known_issues(given.known_issues);
    } catch (const InputError& error) {
      review_.warnings.push_back(fmt::format("no known issue is excused: {}", error.what()));
    }
  }

  Review review() {
    take_up_state();
    do {
      review_next_batch();
    } while (state_.through < review_.newest);
    std::erase_if(state_.findings.untold,
                  [&](const FindingChange& change) { return change.number <= request_.told; });
    state_.findings.changes = std::max(state_.findings.changes, request_.told);
    // With no round to go by, nothing is known to have cleared.
    if (!runs().empty())
      state_.findings.update(summary_.findings, summary_.unreadable_runs.empty());
    review_.changes = state_.findings.untold;
    tell_what_to_test();
    // First, so that no round goes before its counts are safe.
    free_reserve();
    save_state();
    remove_old();
    keep_reserve();
    if (request_.serves && !runs().empty()) write_served_files();
    return std::move(review_);
  }

 private:
  // So many are always read. One that is damaged keeps the verdict from a pass for as long.
  static constexpr RoundNumber latest_rounds = 12;
  // When it starts from nothing, it reads about so many new attempts at a time.
  static constexpr std::size_t batch_attempts = 20'000;
  static constexpr std::size_t batch_rounds = 200;

  [[nodiscard]] std::filesystem::path state_file() const {
    return folders_.own_folder() / "state.json";
  }
  [[nodiscard]] std::span<const StoredRun> runs() const { return stored_->selection().runs; }
  [[nodiscard]] RoundNumber number_of(const StoredRun& run) const {
    return folders_.number_of(std::filesystem::path{run.path}.filename()).value();
  }

  void save_state() const { write_file_atomically(state_file(), to_json_line(state_)); }

  // A full disk must leave room for the two files that the removal of old rounds has to write.
  void free_reserve() const {
    std::error_code ignored;  // a write then says what is wrong
    std::filesystem::remove(folders_.own_folder() / "reserve", ignored);
  }

  void keep_reserve() {
    const FileDescriptor file{
        open((folders_.own_folder() / "reserve").c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666)};
    std::error_code error;
    const std::uint64_t state_bytes = std::filesystem::file_size(state_file(), error);
    if (!file || error ||
        posix_fallocate(file.get(), 0, static_cast<off_t>(2 * state_bytes + 32_KiB)) != 0)
      review_.warnings.emplace_back("the history's disk is full; lower --keep, or make room");
  }

  void take_up_state() {
    try {
      if (const auto text = try_read_file(state_file()))
        state_ = from_json_line<ReviewState>(*text);
    } catch (const InputError& error) {
      review_.warnings.push_back(fmt::format("{} cannot be read, so it is made again: {}",
                                             state_file().string(), error.what()));
    }
    const std::string rules =
        fmt::format("{} {}", format_time(options_.filter.since.value_or(Timestamp{})),
                    request_.options.passes_to_clear.value_or(0));
    review_.newest = std::max(request_.newest.value_or(0), state_.through);
    if (request_.newest && state_.rules == rules) return;
    std::vector<RoundCounts> removed;
    try {
      removed = take_up_counts(folders_).counts;
    } catch (const InputError&) {
      removed.clear();  // remove_old() tells of it
    }
    const std::vector<RoundNumber> rounds = folders_.list();
    if (!rounds.empty()) review_.newest = std::max(review_.newest, rounds.back());
    if (state_.rules == rules) return;
    const RoundNumber before = rounds.empty() ? review_.newest : rounds.front() - 1;
    state_ = {.rules = rules,
              .through = before,
              .earlier = removed.empty() ? RoundCounts{} : removed.front(),
              .ageing = {before},
              .findings = std::move(state_.findings)};
  }

  void read_round(RoundNumber round, FoundRuns& found) const {
    if (!folders_.has(round)) return;
    const std::filesystem::path path = folders_.path_of(round);
    try {
      StoredRun run = read_run(path);
      if (!run.record.labels.contains(watch_label)) return;
      // No round is under way during a review.
      if (run.record.state == RunState::running && run.damaged && round > state_.through) {
        RoundFolders::repair(run);
        run = read_run(path);
      }
      found.runs.push_back(std::move(run));
    } catch (const InputError& error) {
      found.unreadable.push_back({path, error.what()});
    }
  }

  void review_next_batch() {
    stored_.reset();
    FoundRuns found;
    for (const RoundNumber round : state_.held) read_round(round, found);
    const std::size_t known = found.runs.size();
    for (std::size_t attempts = 0; state_.through < review_.newest && attempts < batch_attempts &&
                                   found.runs.size() < known + batch_rounds;
         ++state_.through) {
      const std::size_t before = found.runs.size();
      read_round(state_.through + 1, found);
      if (found.runs.size() > before) attempts += found.runs.back().attempts.size();
    }
    state_.held.clear();
    drop_passes_dated_ahead(found.runs);
    for (const UnreadableRun& run : found.unreadable) {
      const RoundNumber round = number_of({.path = run.path});
      if (is_recent(round) || may_hide_a_fault()) state_.held.push_back(round);
    }
    stored_ = std::make_unique<StoredHistory>(std::move(found), options_, false);
    summary_ = stored_->review();
    shown_earlier_ = state_.earlier;
    let_go_of_rounds();
    if (state_.through < review_.newest) save_state();
  }

  // After the clock is set back, they would seem to follow a new failure, and clear it.
  void drop_passes_dated_ahead(std::vector<StoredRun>& rounds) {
    const auto last_start = rounds.empty() ? std::nullopt : rounds.back().record.started;
    std::erase_if(rounds, [&](const StoredRun& run) {
      if (run.record.started <= last_start || count_failures({&run, 1}) > 0) return false;
      count_as_earlier(run);
      return true;
    });
  }

  void count_as_earlier(const StoredRun& run) {
    state_.earlier.synthetic = run.record.synthetic;
    state_.earlier.add(run);
  }

  [[nodiscard]] bool is_recent(RoundNumber round) const {
    return round + latest_rounds > review_.newest;
  }

  // Whether a damaged round may be the one that shows a failure which has not cleared.
  [[nodiscard]] bool may_hide_a_fault() const {
    return contains(state_.findings.open, Severity::fail, &Finding::severity);
  }

  void let_go_of_rounds() {
    const std::vector<bool> needs = needed_rounds(runs(), summary_, options_);
    needed_.clear();
    for (std::size_t index = 0; index < needs.size(); ++index) {
      const StoredRun& run = runs()[index];
      const RoundNumber round = number_of(run);
      if (needs[index] || (run.lost.any() && may_hide_a_fault())) needed_.insert(round);
      if (needed_.contains(round) ||
          (is_recent(round) && !is_older_than(request_.options.keep, run.record, options_.now))) {
        state_.held.push_back(round);
      } else {
        count_as_earlier(run);
      }
    }
    std::ranges::sort(state_.held);
  }

  void remove_old() {
    try {
      const Ageing before = state_.ageing;
      remove_old_rounds(folders_, state_.ageing, state_.through, needed_, request_.options.keep,
                        options_.now);
      if (state_.ageing != before) save_state();
    } catch (const std::exception&) {
      review_.warnings.push_back("old rounds are not being removed: " + current_error_text());
    }
  }

  void tell_what_to_test() {
    if (runs().empty()) {
      review_.problems.all = review_.problems.every_host = "no round has ended yet";
      return;
    }
    const auto newest =
        std::ranges::max_element(runs(), {}, [&](const StoredRun& run) { return number_of(run); });
    review_.problems = problems_of(summary_, newest->record);
    tell_of_other_flags(newest->record);
    list_pairs_to_clear();
    list_tested_devices();
    if (request_.newest) return;
    PairAges& ages = review_.ages.emplace();
    for (const StoredRun& run : runs()) {
      ages.turn_to(run.record);
      ages.add(run);
    }
  }

  // No round to come may be able to clear what such rounds have left.
  void tell_of_other_flags(const RunRecord& newest) {
    const auto differs = [&](const StoredRun& run) {
      const RunRecord& old = run.record;
      const auto is_dropped = [&](const std::string& device) {
        return !contains(newest.plan.devices, device) &&
               !contains(newest.untested_devices, device, &UntestedDevice::device);
      };
      const auto is_bad = [](const Attempt& attempt) { return attempt.outcome != Outcome::pass; };
      return std::ranges::any_of(run.attempts, is_bad) &&
             (test_of(old) != test_of(newest) || std::ranges::any_of(old.plan.devices, is_dropped));
    };
    if (review_.problems.all.empty() || newest.plan.devices.empty() ||
        std::ranges::none_of(runs(), differs))
      return;
    review_.problems.all +=
        ". Rounds of another test, or of other devices, still count; --since leaves them out";
  }

  void list_pairs_to_clear() {
    if (summary_.history) {
      for (const PairHistory& pair : summary_.history->pairs) {
        if (pair.standing == Standing::known_issue)
          review_.tracked.push_back({pair.initiator, pair.target});
        if (fails_check(pair.standing))
          review_.to_clear.push_back(
              {pair.initiator, pair.target, pair.directed, pair.standing == Standing::failing});
      }
    }
    for (const PairHealth& pair : summary_.pairs) {
      if (pair.status == Status::incomplete || pair.status == Status::untested ||
          (pair.failed > 0 && !summary_.history))
        review_.to_clear.push_back({pair.initiator, pair.target, pair.directed, true});
    }
  }

  void list_tested_devices() {
    std::set<std::string_view> tested;
    for (const PairHealth& pair : summary_.pairs) {
      if (pair.passed + pair.failed > 0) tested.insert({pair.initiator.str(), pair.target.str()});
    }
    for (const DeviceHealth& row : summary_.device_health) {
      if (tested.contains(row.device) && !stored_->selection().replaced.contains(row.device))
        review_.guids[row.device] = row.guid.empty() ? unknown_fact : row.guid;
    }
  }

  void write_served_files() try {
    if (!options_.filter.since) add_earlier_counts(summary_, shown_earlier_);
    for (const auto& entry :
         {std::pair{served_summary, Format::json}, std::pair{served_page, Format::html},
          std::pair{served_metrics, Format::prometheus}}) {
      stream_file_atomically(folders_.own_folder() / entry.first, [&](const TextSink& sink) {
        render(entry.second, summary_, runs(), {}, sink);
      });
    }
    review_.has_files = true;
  } catch (const EnvironmentError& error) {
    review_.warnings.push_back(fmt::format("the report is not served: {}", error.what()));
  }

  const ReviewRequest& request_;
  RoundFolders folders_;
  HistoryOptions options_;
  ReviewState state_;
  std::unique_ptr<StoredHistory> stored_;
  Summary summary_;
  RoundCounts shown_earlier_;  // the rounds that `summary_` is not made of
  std::set<RoundNumber> needed_;
  Review review_;
};

}  // namespace

Review review_rounds(const ReviewRequest& request, Timestamp now) {
  try {
    return Reviewer{request, now}.review();
  } catch (const std::exception&) {
    return {.error = current_error_text()};
  }
}

}  // namespace pairqual
