#include "harness/supervisor/keeper_process.hpp"

#include "base/json.hpp"
#include "harness/exec/keeper.hpp"

namespace pairqual {

KeeperProcess::KeeperProcess() {
  try {
    auto [ours, theirs] = socket_pair();
    process_.emplace(Launch{.program = own_program,
                            .arguments = {"pairqual", "keeper"},
                            .descriptors = {{keeper_socket_descriptor, theirs.get()}}});
    channel_.emplace(std::move(ours));
  } catch (const EnvironmentError& error) {
    obstacle_ = error.what();
  }
}

KeeperProcess::~KeeperProcess() {
  if (!shut_down()) process_->abandon();
}

void KeeperProcess::send(const KeeperOrder& order) {
  // The keeper enforces the real deadlines. This one is for a keeper that is itself stuck.
  constexpr Seconds slack{60};
  const auto* const command = std::get_if<CommandOrder>(&order);
  const Seconds allowed =
      slack +
      (command != nullptr ? command->timeout : std::get<CommandFinish>(order).collector_timeout);
  answer_due_ = allowed;
  since_order_ = {};
  if (channel_) channel_->send(to_json(order));
}

std::optional<KeeperReport> KeeperProcess::receive() {
  if (channel_) {
    channel_->flush();
    if (const auto line = channel_->receive()) {
      answer_due_.reset();
      return from_json<KeeperReport>(*line);
    }
    if (channel_->closed()) obstacle_ = "the process that watches the command died";
    if (answer_due_ && since_order_.elapsed() > *answer_due_)
      obstacle_ = "the process that watches the command is stuck";
  }
  if (obstacle_.empty()) return std::nullopt;
  return KeeperReport{.obstacle = obstacle_};
}

bool KeeperProcess::shut_down() {
  channel_.reset();
  return !process_ || process_->exit_status();
}

}  // namespace pairqual
