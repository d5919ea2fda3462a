#include "harness/watch/watcher.hpp"

#include <fmt/format.h>

#include <thread>

#include "base/json.hpp"
#include "base/sorted.hpp"
#include "base/text.hpp"
#include "harness/backends/backends.hpp"
#include "harness/system/channel.hpp"
#include "harness/system/console.hpp"
#include "harness/system/proc_files.hpp"
#include "harness/watch/finding_hook.hpp"
#include "harness/watch/rounds.hpp"
#include "harness/watch/watch_text.hpp"
#include "matrix/records/pair_count.hpp"
#include "matrix/records/round_counts.hpp"
#include "reports/text/text_layout.hpp"

namespace pairqual {
namespace {

// Rounds that a history would not mix, or that have other devices, belong to different watchers.
std::string watcher_name(const RunOptions& run) {
  std::string name = "watch-" + run.record.labels.at(watch_label);
  if (run.fleet.labels_only()) return name + "+exec";
  const SurveyRequest& survey = run.fleet.survey;
  if (survey.backend != SurveyRequest{}.backend) name += "+" + survey.backend;
  if (!survey.provider.empty()) name += "+" + survey.provider.substr(0, survey.provider.find('/'));
  const bool only_by_injection = is_synthetic(run) && !backend_named(survey.backend).synthetic;
  return only_by_injection ? name + "+injected" : name;
}

// Longer than any one attempt, with its hooks.
Seconds usual_alive_timeout(const RunOptions& run) {
  Seconds longest = 3 * run.fleet.supervision.collector_timeout;
  if (run.plan.command) {
    longest += run.exec.server_timeout +
               run.plan.command->timeout * std::max<std::size_t>(run.exec.steps.size(), 1);
  }
  for (const Case& workload : run.plan.cases) longest += timed_duration(workload);
  return Seconds{300} + longest;
}

class Watcher {
 public:
  Watcher(Cluster& job, const RunOptions& run, const WatchOptions& options)
      : run_{run}, options_{options}, cluster_{job, [this] { do_chores(); }} {}

  ExitCode run() {
    if (options_.listen) {
      server_ = start_health_server(*options_.listen, folders_.own_folder(),
                                    options_.alive_timeout.value_or(usual_alive_timeout(run_)));
      print_notice("listening on " + server_->url());
    }
    say(fmt::format("watching: {} every {}; writing to {}",
                    list_in_words(texts_of(run_.plan.cases, &Case::name), 4),
                    format_duration(options_.interval), options_.review.history));
    take_up_history();
    Seconds regular_at = cluster_.elapsed();
    while (const std::optional<RoundKind> kind = wait_for_round(regular_at)) {
      const Seconds began = cluster_.elapsed();
      run_round(*kind);
      if (*kind == RoundKind::regular) regular_at = began + options_.interval;
      last_kind_ = *kind;
    }
    return stop();
  }

 private:
  static constexpr Seconds review_timeout{600};
  static constexpr Seconds hooks_allowance{2};

  void say(const std::string& line) const { print_watch_notice(is_synthetic(run_), line); }

  void do_chores() {
    hook_.attend();
    if (std::exchange(attempts_seen_, rounds_.attempts()) != rounds_.attempts()) note_progress();
    if (round_is_long_at_ && cluster_.elapsed() >= *round_is_long_at_) tell_of_new_failure();
    if (server_) server_->attend();
  }

  // Its retests and controls may take many times as long as the round should.
  void tell_of_new_failure() {
    const Attempt* const failure = rounds_.new_failure();
    if (failure == nullptr) return;
    round_is_long_at_.reset();
    VerdictProblems problems = problems_;
    if (!problems.all.empty()) return;  // a healthy host must not answer for another's dead card
    problems.all = one_line(fmt::format("{} has failed {}; the cause is not known yet",
                                        pair_name(*failure), failure->case_name));
    for (const std::string& device : {failure->initiator.str(), failure->target.str()})
      problems.by_host[host_of_device(device)] = problems.all;
    publish(problems, false);
  }

  void note_progress() {
    if (server_) server_->note_progress();
  }

  // Gives nothing once a signal has come.
  std::optional<RoundKind> wait_for_round(Seconds regular_at) {
    Seconds extra_at = cluster_.elapsed() + rounds_.extra_interval();
    // Even when the regular rounds leave no time between them.
    if (last_kind_ == RoundKind::regular) extra_at = std::min(extra_at, regular_at);
    while (!cluster_.interruption()) {
      note_progress();
      const Seconds now = cluster_.elapsed();
      if (cluster_.losses() > losses_recorded_) return RoundKind::regular;
      if (now >= extra_at && extra_at <= regular_at) {
        if (rounds_.any_due()) return RoundKind::extra;
        extra_at = now + rounds_.extra_interval();
      }
      if (now >= regular_at) return RoundKind::regular;
      cluster_.receive(std::min(extra_at, regular_at) - now);
    }
    return std::nullopt;
  }

  // No round can have its number before this has worked.
  void take_up_history() {
    constexpr Seconds pause{2};
    Review review = review_in_a_child(std::nullopt);
    while (!review.error.empty()) {
      report_error(review.error);
      const Seconds again = cluster_.elapsed() + std::max(pause, rounds_.extra_interval());
      for (; cluster_.elapsed() < again && !cluster_.interruption(); note_progress())
        cluster_.receive(pause);
      review = review_in_a_child(std::nullopt);
    }
    if (cluster_.interruption()) return;
    // The host may have been restarted, so what passed before is not enough.
    review.has_files = review.has_files && !review.problems.all.empty();
    for (std::string* problem : {&review.problems.all, &review.problems.every_host}) {
      if (problem->empty()) *problem = "no round has ended yet";
    }
    take(review);
  }

  void run_round(RoundKind kind) {
    const Seconds began = cluster_.elapsed();
    const RoundNumber before = rounds_.newest();
    const std::size_t losses = cluster_.losses();
    std::string error;
    round_is_long_at_ = began + options_.round_time;
    try {
      rounds_.run(kind);
    } catch (const EnvironmentError& cause) {
      error = cause.what();
    }
    round_is_long_at_.reset();
    if (cluster_.interruption()) return;
    // A rank that was lost meanwhile gets a round of its own, which sets its host's devices aside.
    losses_recorded_ = losses;
    if (error.empty() && rounds_.newest() == before) return;
    last_round_ = cluster_.elapsed() - began;
    rounds_ended_ += error.empty() ? 1 : 0;
    note_progress();
    Review review = review_in_a_child(rounds_.newest());
    if (cluster_.interruption()) return;
    if (!review.error.empty()) return report_error(review.error);
    if (!error.empty()) {
      review.has_files = review.has_files && !review.problems.all.empty();
      review.problems.all = review.problems.every_host = error;
    }
    take(review);
  }

  void report_error(const std::string& error) {
    withdraw_served_files();
    publish({error, error}, true);
    tell_of_readiness({error});
  }

  // An old verdict must not be served as today's.
  void withdraw_served_files() const {
    std::error_code ignored;  // /readyz still tells the truth
    for (const char* name : {served_summary, served_page, served_metrics})
      std::filesystem::remove(folders_.own_folder() / name, ignored);
  }

  Review review_in_a_child(std::optional<RoundNumber> newest) {
    const ReviewRequest request{options_.review, name_, newest, hook_.told(), server_ != nullptr};
    CapturedCommand child{
        {.program = own_program, .arguments = {"pairqual", "review", to_json_line(request)}},
        {.deadline = review_timeout, .output_bytes = 4_GiB, .captured = Captured::answer}};
    while (!cluster_.interruption()) {
      const std::optional<CommandResult> result = child.poll();
      if (result && !result->succeeded())
        return {.error = fmt::format("the review of the history failed ({})", result->ending)};
      if (result) return from_json_line<Review>(result->output);
      pollfd events = child.wanted_events();
      wait_for_events({&events, 1}, child.timeout());
      cluster_.receive({});
    }
    return {};
  }

  void take(const Review& review) {
    rounds_.take(review);
    for (const std::string& warning : review.warnings) {
      if (!contains(review_warnings_, warning)) say("warning: " + warning);
    }
    review_warnings_ = review.warnings;
    if (!review.has_files) withdraw_served_files();
    publish(review.problems, review.has_files || has_served_);
    has_served_ = has_served_ || review.has_files;
    hook_.add(review.changes);
  }

  void publish(const VerdictProblems& problems, bool has_files) {
    problems_ = problems;
    Board board = board_of(problems, rounds_.watched(), rounds_.ages(), rounds_.stale_after(),
                           cluster_.now());
    board.synthetic = is_synthetic(run_);
    board.has_files = has_files;
    board.rounds = rounds_ended_;
    board.last_round = last_round_;
    if (server_) server_->publish(board);
    if (rounds_ended_ > 0) tell_of_readiness(board.all);
  }

  // Only when it changes, since the counts in a reason change with every round.
  void tell_of_readiness(const HostReadiness& readiness) {
    std::string state = readiness.problem;
    if (state.empty() && readiness.fresh_for <= Seconds{}) state = readiness.stale;
    std::string gist = state;
    std::erase_if(gist, [](char c) { return c >= '0' && c <= '9'; });
    if (std::exchange(last_gist_, gist) == gist) return;
    const WatchScope& watched = rounds_.watched();
    say(state.empty() ? fmt::format("ready: {} of {} pass", count_of(watched.pairs.size(), "pair"),
                                    count_of(watched.devices.size(), "device"))
                      : "not ready: " + state);
  }

  // A launcher answers the death of one rank by signalling the rest.
  ExitCode stop() {
    cluster_.ping_ranks();
    ExitCode code = cluster_.losses() == 0 ? ExitCode::pass : ExitCode::incomplete;
    return finish_with(code, [&] {
      for (const LostRank& lost : cluster_.of_lost_hosts())
        say(fmt::format("rank {} on {} stopped answering", lost.rank, lost.host));
      if (cluster_.losses() > losses_recorded_) rounds_.record_losses();
      cluster_.stop_workers();
      hook_.stop_starting();
      const Seconds deadline = cluster_.elapsed() + hooks_allowance;
      for (; hook_.busy() && cluster_.elapsed() < deadline; hook_.attend())
        std::this_thread::sleep_for(std::chrono::milliseconds{5});
      say(fmt::format("stopped by {}, after {}", cluster_.interruption().value_or("a signal"),
                      count_of(rounds_ended_, "round")));
    });
  }

  const RunOptions& run_;
  const WatchOptions& options_;
  WatchedCluster cluster_;
  std::string name_ = watcher_name(run_);
  RoundFolders folders_{options_.review.history, name_};
  FileDescriptor lock_ = folders_.lock();
  FindingHook hook_{options_.on_finding, run_.fleet.supervision.collector_timeout,
                    is_synthetic(run_), folders_.own_folder()};
  Rounds rounds_{cluster_, run_, options_, folders_};
  std::unique_ptr<HealthServer> server_;

  RoundKind last_kind_ = RoundKind::extra;
  std::uint64_t rounds_ended_ = 0;
  Seconds last_round_{};
  std::uint64_t attempts_seen_ = 0;
  std::size_t losses_recorded_ = 0;
  std::optional<Seconds> round_is_long_at_;
  VerdictProblems problems_;  // as last published
  bool has_served_ = false;
  std::vector<std::string> review_warnings_;
  std::optional<std::string> last_gist_;
};

}  // namespace

ExitCode watch(Cluster& cluster, RunOptions run, WatchOptions options) {
  run.record.labels[watch_label] =
      run.fleet.host_name.empty() ? own_host_name() : run.fleet.host_name;
  // The commands in a finding must work in any folder.
  options.review.history = std::filesystem::absolute(options.review.history).lexically_normal();
  return Watcher{cluster, run, options}.run();
}

}  // namespace pairqual
