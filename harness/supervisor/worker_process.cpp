#include "harness/supervisor/worker_process.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <csignal>

#include "base/errors.hpp"
#include "base/sorted.hpp"
#include "harness/backends/backends.hpp"
#include "harness/worker/worker.hpp"

namespace pairqual {
namespace {

using namespace std::chrono_literals;

// Pinning and freeing memory are single calls whose time grows with its size.
constexpr double slowest_bytes_per_second = 16.0 * 1_MiB;
// Loading the program from a network file system is slow and says nothing about a device.
constexpr Seconds start_timeout = 60s;
// Nor does the start of a card's runtime, which goes through all the cards of its host.
constexpr Seconds runtime_timeout = 120s;
constexpr Seconds death_timeout = 5s;

// A process brings these on itself. Any other comes from a person, a queue, a limit or the kernel.
constexpr std::array signals_of_a_crash{SIGSEGV, SIGBUS, SIGABRT, SIGILL, SIGFPE, SIGTRAP, SIGSYS};

StopCause killed_from_outside(const ExitStatus& status) {
  return {.local = true,
          .error = environment_error(
              "a worker was ended from outside, by " + status.text(),
              "find what sent the signal: a person, a job queue, or the kernel when memory ran "
              "out. Read that host's kernel log, then run again"),
          .killed = true};
}

// A card's runtime may wait for all of its copies before it lets go of any memory, and a copy from
// or to the host may need the engine that one of them holds.
bool may_wait_for_requests(const Ledger& ledger) {
  constexpr std::array calls{Call::fill, Call::verify, Call::release_import, Call::free_memory};
  const auto queues = std::span{ledger.queues}.first(
      std::min<std::size_t>(ledger.queue_count, ledger.queues.size()));
  return contains(calls, ledger.call.load()) &&
         std::ranges::any_of(queues,
                             [](const LedgerQueue& queue) { return queue.outstanding() > 0; });
}

}  // namespace

WorkerProcess::WorkerProcess(const PortSpec& spec)
    : on_a_card_{backend_named(spec.backend).devices_are_cards} {
  auto [ours, theirs] = socket_pair();
  channel_.emplace(std::move(ours));
  process_.emplace(Launch{.program = own_program,
                          .arguments = {"pairqual", "worker", spec.device},
                          .descriptors = {{worker_socket_descriptor, theirs.get()},
                                          {worker_ledger_descriptor, ledger_.descriptor()}}});
  send(spec);
}

void WorkerProcess::send(const Order& order) {
  channel_->send(encode(order));
}

std::optional<Reply> WorkerProcess::receive(bool ask_socket) {
  if (ask_socket) channel_->flush();
  const auto message = ask_socket ? channel_->receive() : channel_->take_buffered();
  if (!message) return std::nullopt;
  return decode_reply(*message);
}

void WorkerProcess::restart_watch() {
  silence_ = {};
  starved_before_.reset();
}

std::optional<StopCause> WorkerProcess::watch(Seconds hang_timeout) {
  if (channel_->closed()) {
    if (const auto status = process_->exit_status()) {
      if (status->signal != 0 && !contains(signals_of_a_crash, status->signal))
        return killed_from_outside(*status);
      return stop_cause(FaultKind::crash, "ended with " + status->text());
    }
  }
  if (const std::uint64_t beat = ledger().beat; std::exchange(last_beat_, beat) != beat)
    restart_watch();
  const Seconds silence = silence_.elapsed();
  if (ledger().call == Call::start_runtime) hang_timeout = std::max(hang_timeout, runtime_timeout);
  const Seconds allowed =
      last_beat_ == 0
          ? start_timeout
          : hang_timeout +
                Seconds{static_cast<double>(std::min(ledger().call_bytes.load(), 1024_GiB)) /
                        slowest_bytes_per_second};
  if (silence < allowed / 4) return std::nullopt;
  // Time in which a busy host gave it no CPU is not held against it. Any of its threads may be the
  // one that the others wait for.
  const std::map<std::string, Seconds> waits = process_->times_kept_from_cpu();
  if (!starved_before_) starved_before_ = waits;
  Seconds starved{};
  for (const auto& [thread, wait] : waits)
    starved = std::max(starved, wait - (*starved_before_)[thread]);
  if (silence - starved < allowed) return std::nullopt;
  return stop_cause(FaultKind::hang, "did not respond for " + format_duration(silence));
}

StopCause WorkerProcess::stop_cause(FaultKind kind, const std::string& what) const {
  if (ledger().beat == 0) {
    return {
        .local = true,
        .error = environment_error("a worker did not start: it " + what,
                                   "check that the program and its libraries load on that host")};
  }
  if (ledger().call == Call::start_runtime) {
    return {.local = true,
            .error = environment_error(
                "a library or runtime did not start: its worker " + what,
                "check that the vendor's own tools work on that host. If they are only slow, raise "
                "--hang-timeout")};
  }
  const std::string call{name_of(ledger().call.load())};
  if (ledger().beside_alone)
    return {.error = second_backend_fails(fmt::format("its worker {}, in {}", what, call))};
  // A stalled copy would explain that, and its cause may be the path or the other card.
  const bool behind_copies =
      kind == FaultKind::hang && on_a_card_ && may_wait_for_requests(ledger());
  return {
      .fault = Fault{.kind = kind,
                     .phase = std::min(ledger().phase.load(), Phase::destroy),
                     .time = now_utc(),
                     .summary = fmt::format(
                         "worker {}, in {}{}", what, call,
                         behind_copies ? ", which may wait for copies that have not finished" : ""),
                     .call = call},
      .local = !behind_copies};
}

void WorkerProcess::kill() {
  process_->kill();
  if (!killed_at_) killed_at_ = Clock::now();
}

bool WorkerProcess::unkillable() {
  if (!killed_at_ || gone()) return false;
  // The kernel has to unpin and free whatever it still held.
  const Seconds allowed =
      death_timeout + Seconds{static_cast<double>(std::min(ledger().peak_bytes, 1024_GiB)) /
                              (8 * slowest_bytes_per_second)};
  return Clock::now() - *killed_at_ > allowed;
}

}  // namespace pairqual
