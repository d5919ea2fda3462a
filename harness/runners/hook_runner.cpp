// --before and --after: a user's commands at both ends of each attempt of another runner.
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/sorted.hpp"
#include "base/text.hpp"
#include "harness/runners/runner.hpp"

namespace pairqual {
namespace {

class HookRunner final : public Runner {
 public:
  HookRunner(const RunnerContext& context, std::unique_ptr<Runner> inner)
      : Runner{context}, inner_{std::move(inner)} {
    last_serial_ = std::uint64_t{1} << 40U;  // clear of the inner runner's
  }

  void start(Task task) override {
    if (!task.skip_reason.empty()) {
      inner_->start(std::move(task));
      return advance();
    }
    const Attempt attempt = begin_attempt(task);
    task.attempt_id = attempt.id;
    Hooked& hooked = hooked_[++last_serial_] = {.ended = {std::move(task)}, .attempt = attempt};
    serial_of_[attempt.id.str()] = last_serial_;
    if (supervision_.before.empty()) return start_attempt(hooked);
    run_hook(last_serial_, hooked);
  }

  void on_message(RankMessage&& message) override {
    const auto* const answer = std::get_if<FromMonitor>(&message);
    const auto entry = answer == nullptr ? hooked_.end() : hooked_.find(answer->serial);
    if (answer == nullptr || entry == hooked_.end()) {
      inner_->on_message(std::move(message));
    } else {
      take_result(entry->second, answer->end, answer->report);
      if (!awaits(entry->second)) move_on(entry->first);
    }
    advance();
  }

  void attend() override {
    inner_->attend();
    advance();
  }

  void abandon(std::optional<Rank> rank) override {
    if (rank) lost_.insert(*rank);
    inner_->abandon(rank);
    advance();
    for (const std::uint64_t serial : serials()) {
      Hooked& hooked = hooked_.at(serial);
      if (hooked.part == Part::attempt || !needs_rank(hooked.ended.task, rank)) continue;
      if (hooked.part == Part::before) run_after(serial, hooked);
      for (const End end : both_ends)
        hooked.awaited[end] = hooked.awaited[end] && rank && !is_lost(hooked, end);
      if (!awaits(hooked)) move_on(serial);
    }
    start_round();
  }

  void close_devices(const std::vector<bool>& usable) override { inner_->close_devices(usable); }
  [[nodiscard]] bool busy() const override { return !hooked_.empty() || inner_->busy(); }

  [[nodiscard]] std::vector<Pair> pairs_under_way() const override {
    return transformed(hooked_, [](const auto& entry) { return entry.second.ended.task.pair; });
  }

  [[nodiscard]] bool has_direction(const Case& workload) const override {
    return inner_->has_direction(workload);
  }

 private:
  enum class Part : std::uint8_t { before, attempt, after };

  struct Hooked {
    Ended ended;
    Attempt attempt;  // as it began
    Part part = Part::before;
    PerEnd<bool> awaited;
    Seconds started{};    // of the hooks that run now
    std::string problem;  // of --before
    Seconds spent{};      // in hooks
  };

  static bool awaits(const Hooked& hooked) {
    return hooked.awaited.initiator || hooked.awaited.target;
  }

  [[nodiscard]] bool is_lost(const Hooked& hooked, End end) const {
    return lost_.contains(fleet_.devices[hooked.ended.task.pair[end]].rank);
  }

  [[nodiscard]] std::vector<std::uint64_t> serials() const {
    return transformed(hooked_, [](const auto& entry) { return entry.first; });
  }

  void run_hook(std::uint64_t serial, Hooked& hooked) {
    const bool after = hooked.part == Part::after;
    const std::optional<Attempt>& result = hooked.ended.attempt;
    hooked.started = cluster_.elapsed();
    for (const End end : both_ends) {
      HookOrder order{
          after ? supervision_.after : supervision_.before, supervision_.collector_timeout,
          inner_->hook_variables(hooked.ended.task, result.value_or(hooked.attempt), end), after};
      if (after) order.variables["PAIRQUAL_OUTCOME"] = result ? name_of(result->outcome) : "none";
      order_monitor(serial, hooked.ended.task, end, std::move(order));
      hooked.awaited[end] = !is_lost(hooked, end);
    }
  }

  // Also with no --after, since it ends what --before left running.
  void run_after(std::uint64_t serial, Hooked& hooked) {
    hooked.part = Part::after;
    run_hook(serial, hooked);
  }

  void take_result(Hooked& hooked, End end, const CommandReport& report) {
    const bool after = hooked.part == Part::after;
    // A --before that was given up may still answer.
    if (!hooked.awaited[end] || (after && report.stage != CommandReport::Stage::finished)) return;
    hooked.awaited[end] = false;
    const CollectorEvidence hook = report.hook.value_or(CollectorEvidence{report.error});
    const char* const flag = after ? "after" : "before";
    if (!hook.output.empty()) {
      journal_.save_file(
          fmt::format("commands/{}/{}-{}.log", hooked.attempt.id.str(), flag, name_of(end)),
          hook.output);
    }
    if (hook.result.empty() || hook.result == "exit 0") return;
    const std::string_view output = trim(hook.output);
    constexpr std::size_t longest_quote = 300;
    const std::string problem = fmt::format("--{} failed at the {} ({}){}{}", flag, name_of(end),
                                            hook.result, output.empty() ? "" : ": ",
                                            output.substr(output.rfind('\n') + 1, longest_quote));
    if (!after && hooked.problem.empty()) hooked.problem = problem;
    if (!after || std::exchange(has_warned_, true)) return;
    journal_.record().warnings.push_back(
        fmt::format("{}; this was first seen in attempt {}", problem, hooked.attempt.id.str()));
  }

  // Both ends' hooks have ended.
  void move_on(std::uint64_t serial) {
    Hooked& hooked = hooked_.at(serial);
    hooked.spent += cluster_.elapsed() - hooked.started;
    if (hooked.part == Part::after) {
      // The journal has its own time already. This one tells how much the next attempt needs.
      if (hooked.ended.attempt) hooked.ended.attempt->seconds += hooked.spent;
      ended_.push_back(std::move(hooked.ended));
      serial_of_.erase(hooked.attempt.id.str());
      hooked_.erase(serial);
      return;
    }
    const bool in_a_round = hooked.ended.task.load_round.has_value();
    if (!hooked.problem.empty()) {
      refuse(hooked);
      run_after(serial, hooked);
    } else if (!in_a_round) {
      start_attempt(hooked);
    }
    if (in_a_round) start_round();
  }

  // The conditions that the user asked for are not there, so a result would mean nothing.
  void refuse(Hooked& hooked) {
    Attempt& attempt = hooked.ended.attempt.emplace(hooked.attempt);
    attempt.outcome = Outcome::error;
    attempt.reason = hooked.problem;
    attempt.remedy = "make the command of --before exit with 0, within --on-fault-timeout";
    journal_.add(attempt);
  }

  void start_attempt(Hooked& hooked) {
    hooked.part = Part::attempt;
    inner_->start(hooked.ended.task);
    if (supervision_.before.empty()) advance();
  }

  // The attempts of a load round must start together.
  void start_round() {
    const auto is_preparing = [](const auto& entry) {
      return entry.second.part == Part::before && awaits(entry.second);
    };
    if (std::ranges::any_of(hooked_, is_preparing)) return;
    for (auto& entry : hooked_) {
      if (entry.second.part == Part::before) start_attempt(entry.second);
    }
  }

  void advance() {
    while (std::optional<Ended> ended = inner_->take_ended()) {
      const auto known = serial_of_.find(ended->task.attempt_id.str());
      if (known == serial_of_.end()) {
        ended_.push_back(std::move(*ended));
        continue;
      }
      const std::uint64_t serial = known->second;
      Hooked& hooked = hooked_.at(serial);
      hooked.ended = std::move(*ended);
      run_after(serial, hooked);
      if (!awaits(hooked)) move_on(serial);
    }
  }

  std::unique_ptr<Runner> inner_;
  std::map<std::uint64_t, Hooked> hooked_;  // by serial
  std::map<std::string, std::uint64_t> serial_of_;
  std::set<Rank> lost_;
  bool has_warned_ = false;
};

}  // namespace

std::unique_ptr<Runner> with_hooks(const RunnerContext& context, std::unique_ptr<Runner> runner) {
  if (context.supervision.before.empty() && context.supervision.after.empty()) return runner;
  return std::make_unique<HookRunner>(context, std::move(runner));
}

}  // namespace pairqual
