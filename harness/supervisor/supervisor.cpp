#include "harness/supervisor/supervisor.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <thread>

#include "base/json.hpp"
#include "harness/backends/backends.hpp"
#include "harness/inventory/build_info.hpp"
#include "harness/system/console.hpp"
#include "harness/system/proc_files.hpp"
#include "harness/system/stop_signals.hpp"

namespace pairqual {
namespace {

using namespace std::chrono_literals;

// To list cards is to start their runtime, which may take minutes.
Seconds survey_deadline(const SurveyRequest& request) {
  return !request.backend.empty() && backend_named(request.backend).devices_are_cards ? 180s : 60s;
}

std::string why_survey_failed(const CommandResult& result) {
  const char* const advice = result.timed_out ? "; a driver may be stuck, so look at dmesg"
                             : result.status  ? "; a driver's library may be broken"
                                              : "";
  return fmt::format("reading its devices did not finish ({}){}", result.ending, advice);
}

// The conductor also waits for its files, so it may be silent for longer.
constexpr int conductors_allowance = 6;
// A launcher leaves about a second between its signal and its kill.
constexpr Seconds ping_timeout = 350ms;
constexpr Seconds shortest_poll_interval = 200us;

template <class Done>
void sleep_until(Done done, Seconds limit) {
  const Clock::time_point begun = Clock::now();
  while (!done() && Clock::now() - begun < limit) std::this_thread::sleep_for(1ms);
}

}  // namespace

Supervisor::Supervisor(const std::string& host_name) {
  catch_stop_signals();
  unblock_console();
  hello_ = {.host = host_name.empty() ? own_host_name() : host_name,
            .boot_id = boot_id().value_or(unknown_fact),
            .version = fmt::format("{} ({})", pairqual_version(), pairqual_commit()),
            .mpi_library = job_.library_version(),
            .shared_devices = job_.shared_devices(),
            .grant = read_grant(),
            .renamed = !host_name.empty()};
  send(conductor_rank, hello_);
}

ExitCode Supervisor::run(const std::function<ExitCode(Cluster&)>& conduct) {
  if (job_.rank() != conductor_rank) return serve();
  stand_in_.emplace(job_, watch_.watched());
  const ExitCode code = conduct(*this);
  stand_in_.reset();
  return finish_with(code, [&] {
    stop_workers();
    dismiss(code);
  });
}

void Supervisor::dismiss(ExitCode code) {
  flush_console();  // a launcher ends every rank once one has left
  // Leaving without MPI_Finalize is what makes the launcher end a rank that no longer answers.
  const bool together = !watch_.any_lost() && !interruption();
  for (const Rank rank : watch_.watched()) send(rank, Finish{static_cast<int>(code), together});
  sleep_until([&] { return job_.all_sent(); }, together ? 5s : 0.1s);
  if (together) job_.finalize(static_cast<int>(code));
}

ExitCode Supervisor::serve() {
  while (!interruption()) {
    const std::optional<Delivery> delivery = receive(1s);
    if (!delivery) continue;
    stop_workers();
    const auto* const finish = std::get_if<Finish>(&delivery->message);
    if (finish == nullptr)
      throw EnvironmentError(
          fmt::format("rank {} no longer gets messages from rank 0", job_.rank()));
    if (finish->all_ranks_present) job_.finalize(finish->exit_code);
    return static_cast<ExitCode>(finish->exit_code);
  }
  send(conductor_rank, Leaving{});
  stop_workers();
  // mpirun kills all ranks as soon as one has gone, and rank 0 is still saving the run.
  sleep_until([&] { return job_.all_sent(); }, 100ms);
  std::this_thread::sleep_for(600ms);
  return ExitCode::incomplete;
}

void Supervisor::send(Rank to, RankMessage message) {
  last_activity_ = Clock::now();
  if (to == job_.rank()) return to_self_.push_back(std::move(message));
  if (!watch_.is_lost(to)) job_.send(to, encode(message));
}

std::optional<Delivery> Supervisor::receive(Seconds timeout) {
  const Clock::time_point begun = Clock::now();
  Seconds pause{};
  while (inbox_.empty()) {
    const bool happened = pump(pause);
    const Seconds left = timeout - (Clock::now() - begun);
    if (!inbox_.empty()) break;
    if (left <= 0s || interruption()) return std::nullopt;
    pause = happened || !to_self_.empty() ? 0s : left;
  }
  std::optional<Delivery> first = std::move(inbox_.front());
  inbox_.pop_front();
  return first;
}

std::optional<std::string> Supervisor::interruption() const {
  return stop_signal();
}

std::vector<Rank> Supervisor::ping_ranks() {
  for (const Rank rank : watch_.watched()) send(rank, Ping{});
  const auto all_answered = [&] {
    pump();
    return watch_.unanswered().empty();
  };
  sleep_until(all_answered, ping_timeout);
  std::vector<Rank> absent = watch_.unanswered();
  // A loss that was noticed and not yet taken would go unread from here on.
  std::erase_if(inbox_, [&](const Delivery& delivery) {
    const bool loss = std::holds_alternative<RankLost>(delivery.message);
    if (loss) absent.push_back(delivery.from);
    return loss;
  });
  for (const Rank rank : absent) watch_.lose(rank);
  return absent;
}

void Supervisor::stop_workers() {
  survey_.reset();
  // --after also runs for an attempt that has just been given up.
  for (const RankMessage& message : to_self_) {
    const auto* const order = std::get_if<ToMonitor>(&message);
    if (order != nullptr && std::holds_alternative<HookOrder>(order->order))
      on_monitor_order(*order);
  }
  std::erase_if(to_self_, [](const auto& one) { return std::holds_alternative<ToMonitor>(one); });
  const auto all_gone = [&] {
    bool gone = true;
    for (auto& entry : slots_) gone = entry.second.shut_down() && gone;
    for (auto& entry : commands_) gone = entry.second->shut_down() && gone;
    return gone;
  };
  sleep_until(all_gone, interruption() ? 0.15s : 2s);
  std::erase_if(stuck_slots_, [](WorkerSlot& slot) { return slot.shut_down(); });
  for (auto& entry : slots_) {
    if (!entry.second.shut_down()) stuck_slots_.push_back(std::move(entry.second));
  }
  slots_.clear();
  commands_.clear();
  locks_.release();
}

void Supervisor::restart() {
  stop_workers();
  early_orders_.clear();
  send(conductor_rank, hello_);
}

bool Supervisor::take_rank_messages() {
  bool happened = false;
  while (auto received = job_.receive()) {
    const bool had_met_all = watch_.has_met_all();
    watch_.hear(received->first);
    // Until then, the help texts tell what is wrong with the network.
    if (!had_met_all && watch_.has_met_all()) MpiJob::silence_help_texts();
    if (watch_.is_lost(received->first)) continue;  // its pairs have been given up
    RankMessage message = decode_rank_message(received->second);
    if (std::holds_alternative<Heartbeat>(message)) continue;
    deliver(received->first, std::move(message));
    happened = true;
  }
  return happened;
}

bool Supervisor::pump(Seconds timeout) {
  // To look for messages costs more than to handle one, and a wait is likely to come next.
  const bool looks = timeout > 0s || Clock::now() - last_wait_ >= shortest_poll_interval;
  const std::span<const pollfd> ready = looks ? wait(timeout) : std::span<const pollfd>{};
  bool happened = looks && take_rank_messages();
  for (auto& entry : slots_) happened = entry.second.tick(ready) || happened;
  happened = pump_commands() || happened;
  if (const auto result = survey_ ? survey_->poll() : std::nullopt) finish_survey(*result);
  for (RankMessage& message : std::exchange(to_self_, {})) deliver(job_.rank(), std::move(message));
  watch_ranks();
  if (happened) last_activity_ = Clock::now();
  return happened;
}

bool Supervisor::pump_commands() {
  bool happened = false;
  for (auto next = commands_.begin(); next != commands_.end();) {
    const auto entry = next++;
    while (auto report = entry->second->receive()) {
      const bool last = report->stage == CommandReport::Stage::finished;
      send(conductor_rank,
           FromMonitor{entry->first.first, entry->first.second, std::move(*report)});
      happened = true;
      if (!last) continue;
      leaving_commands_.push_back(std::move(commands_.extract(entry).mapped()));
      break;
    }
  }
  std::erase_if(leaving_commands_, [](const auto& monitor) { return monitor->shut_down(); });
  return happened;
}

std::span<const pollfd> Supervisor::wait(Seconds timeout) {
  timeout = std::min<Seconds>(timeout, 50ms);
  // MPI has no descriptor to sleep on, so it is polled: soon after activity, then ever less often.
  if (size() > 1)
    timeout = std::min(timeout, std::clamp<Seconds>((Clock::now() - last_activity_) / 4,
                                                    shortest_poll_interval, 10ms));
  descriptors_.clear();
  for (const auto& entry : slots_) entry.second.prepare_wait(descriptors_, timeout);
  for (const auto& entry : commands_) descriptors_.push_back(entry.second->wanted_events());
  if (survey_) {
    descriptors_.push_back(survey_->wanted_events());
    timeout = std::min(timeout, survey_->timeout());
  }
  wait_for_events(descriptors_, timeout);
  last_wait_ = Clock::now();
  std::erase_if(descriptors_, [](const pollfd& one) { return one.revents == 0; });
  return descriptors_;
}

void Supervisor::deliver(Rank from, RankMessage&& message) {
  if (auto* const order = std::get_if<ToWorker>(&message)) {
    on_worker_order(std::move(*order));
  } else if (const auto* const settings = std::get_if<SupervisionSettings>(&message)) {
    settings_ = *settings;
  } else if (std::holds_alternative<Ping>(message)) {
    watch_.hear_answer(from);
    if (job_.rank() != conductor_rank) send(conductor_rank, Ping{});
  } else if (std::holds_alternative<Leaving>(message)) {
    watch_.hear_leaving(from, elapsed());
  } else if (const auto* const wanted = std::get_if<LockRequest>(&message)) {
    send(conductor_rank, LockReply{locks_.try_lock(wanted->devices)});
  } else if (const auto* const command = std::get_if<ToMonitor>(&message)) {
    on_monitor_order(*command);
  } else if (const auto* const request = std::get_if<SurveyRequest>(&message)) {
    start_survey(*request);
  } else if (auto* const brief = std::get_if<BriefLockRequest>(&message)) {
    send(conductor_rank,
         BriefLockReply{brief->serial, brief->devices, locks_.try_lock_briefly(brief->devices)});
  } else if (const auto* const release = std::get_if<BriefLockRelease>(&message)) {
    locks_.release_brief(release->devices);
  } else if (std::holds_alternative<Restart>(message)) {
    restart();
  } else {
    inbox_.push_back({from, std::move(message)});
  }
}

void Supervisor::on_monitor_order(const ToMonitor& message) {
  const std::pair key{message.serial, message.end};
  if (!commands_.contains(key)) {
    if (!std::holds_alternative<CommandOrder>(message.order) &&
        !std::holds_alternative<HookOrder>(message.order))
      return;  // it has finished
    commands_[key] = std::make_unique<CommandProcess>();
  }
  commands_[key]->send(message.order);
}

void Supervisor::on_worker_order(ToWorker&& message) {
  const std::uint32_t worker = message.worker;
  if (auto* const spec = std::get_if<PortSpec>(&message.order)) {
    WorkerSlot& added =
        slots_.try_emplace(worker, *this, worker, std::move(*spec), settings_).first->second;
    for (WorkerSlot& stuck : stuck_slots_) added.take_worker_of(stuck);
    for (Order& early : early_orders_[worker]) added.order(std::move(early));
    early_orders_.erase(worker);
  } else if (const auto slot = slots_.find(worker); slot != slots_.end()) {
    slot->second.order(std::move(message.order));
  } else {
    early_orders_[worker].push_back(std::move(message.order));
  }
}

void Supervisor::start_survey(const SurveyRequest& request) {
  // Each further one would stay in the same driver.
  if (is_left_over(last_survey_))
    return finish_survey({.ending = "an earlier try is still stuck", .timed_out = true});
  survey_ = std::make_unique<CapturedCommand>(
      Launch{.program = own_program, .arguments = {"pairqual", "survey", to_json_line(request)}},
      CommandLimits{.deadline = survey_deadline(request),
                    .output_bytes = 16_MiB,
                    .captured = Captured::answer});
  last_survey_ = survey_->id();
}

void Supervisor::finish_survey(const CommandResult& result) {
  survey_.reset();
  HostSurvey survey{.ports = {.why_none = why_survey_failed(result)}};
  try {
    if (result.succeeded()) survey = from_json_line<HostSurvey>(result.output);
  } catch (const InputError& error) {
    // A library may end the process with exit 0 before it has answered.
    survey.ports.why_none = fmt::format("reading its devices gave no answer ({})", error.what());
  }
  send(conductor_rank, std::move(survey));
}

void Supervisor::watch_ranks() {
  const Clock::time_point now = Clock::now();
  if (!interruption()) report_lost(watch_.singled_out(now - started_));
  if (now - last_heartbeat_ < RankWatch::heartbeat_interval) return;
  last_heartbeat_ = now;
  report_lost(watch_.beat(settings_.rank_timeout *
                          (job_.rank() == conductor_rank ? 1 : conductors_allowance)));
  for (const Rank rank : watch_.watched()) job_.send(rank, encode(RankMessage{Heartbeat{}}));
  if (stand_in_) stand_in_->note_heartbeat(watch_.watched());
}

void Supervisor::report_lost(const std::vector<Rank>& ranks) {
  for (const Rank rank : ranks) {
    watch_.lose(rank);
    inbox_.push_back({rank, RankLost{}});
  }
}

}  // namespace pairqual
