#include "tests/harness/support/two_ends.hpp"

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "cases/catalogue.hpp"
#include "harness/runners/results.hpp"

namespace pairqual {
namespace {

constexpr std::uint64_t serial = 1;

struct Exchange {
  std::mutex mutex;
  std::condition_variable changed;
  PerEnd<std::deque<std::string>> orders;
  EndReports reports;

  void signal_both(Signal signal) {
    for (const End end : both_ends) {
      orders[end].push_back(encode(Order{AttemptSignal{serial, signal}}));
    }
    changed.notify_all();
  }
};

// Messages travel as text, as they do between processes.
class ThreadLink final : public SupervisorLink {
 public:
  ThreadLink(Exchange& exchange, End end) : exchange_{exchange}, end_{end} {}

  void send(const Reply& reply) override {
    const std::lock_guard lock{exchange_.mutex};
    if (const auto* const mail = std::get_if<PeerMail>(&reply)) {
      exchange_.orders[other(end_)].push_back(encode(Order{*mail}));
    } else if (const auto* const answer = std::get_if<PhaseMessage>(&reply)) {
      const auto next = static_cast<LoadPhase>(static_cast<int>(answer->phase) + 1);
      exchange_.orders[end_].push_back(encode(Order{PhaseMessage{serial, next}}));
    } else {
      EndReports& reports = exchange_.reports;
      reports.add(std::get<EndReport>(decode_reply(encode(reply))));
      if (reports.first_stopped) {
        exchange_.signal_both(reports.reached(Stage::holding) ? Signal::tear_down : Signal::halt);
      }
    }
    exchange_.changed.notify_all();
  }

  std::optional<Order> receive(Seconds timeout) override {
    std::unique_lock lock{exchange_.mutex};
    std::deque<std::string>& orders = exchange_.orders[end_];
    if (!exchange_.changed.wait_for(lock, timeout, [&] { return !orders.empty(); })) {
      return std::nullopt;
    }
    Order order = decode_order(orders.front());
    orders.pop_front();
    return order;
  }

 private:
  Exchange& exchange_;
  End end_;
};

}  // namespace

Judged run_two_ends(Assignment assignment, Transport& initiator, Transport& target) {
  PerEnd<KeptMemory> kept;
  return run_two_ends(std::move(assignment), initiator, target, kept);
}

Judged run_two_ends(Assignment assignment, Transport& initiator, Transport& target,
                    PerEnd<KeptMemory>& kept) {
  return run_two_ends(std::move(assignment), {{&initiator}, {&target}}, kept);
}

Judged run_two_ends(Assignment assignment, const PerEnd<Equipment>& equipment,
                    PerEnd<KeptMemory>& kept) {
  assignment.serial = serial;
  Exchange exchange;
  Judged judged;
  const auto work = [&](End end) {
    Assignment own = std::get<Assignment>(decode_order(encode(Order{assignment})));
    own.end = end;
    own.follows_load_phases = own.follows_load_phases && end == End::initiator;
    ThreadLink link{exchange, end};
    const SharedLedger ledger = SharedLedger::create();
    judged.fit[end] = run_attempt(own, equipment[end], ledger.get(), link, kept[end]);
  };
  {
    const std::jthread first{work, End::initiator};
    const std::jthread second{work, End::target};
    std::unique_lock lock{exchange.mutex};
    if (!exchange.changed.wait_for(lock, std::chrono::minutes{1},
                                   [&] { return exchange.reports.reached(Stage::finished); })) {
      exchange.signal_both(Signal::tear_down);
      throw std::runtime_error(assignment.workload.name + " did not finish");
    }
  }
  judged.attempt = {.initiator = "host/near", .target = "host/far"};
  if (equipment.initiator.memory->kind() != MemoryKind::host)
    judged.attempt.extras.edit().gpus.emplace();
  judged.evidence = judge_attempt(exchange.reports, assignment.workload, false, {}, judged.attempt);
  return judged;
}

Case built_in(std::string_view name) {
  static const std::vector<Case> all = catalogue();
  return cases_named(all, std::array{std::string{name}}).at(0);
}

}  // namespace pairqual
