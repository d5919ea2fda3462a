// One monitor, as its supervisor sees it.
#pragma once

#include "harness/protocol/command_messages.hpp"
#include "harness/system/awake_timer.hpp"
#include "harness/system/channel.hpp"
#include "harness/system/child_process.hpp"

namespace pairqual {

class CommandProcess {
 public:
  CommandProcess();
  CommandProcess(const CommandProcess&) = delete;
  CommandProcess& operator=(const CommandProcess&) = delete;
  // Does not kill it: it has the command's processes to end first.
  ~CommandProcess();

  void send(const MonitorOrder& order);
  // Never waits. The last report is always a `finished` one, even if the monitor dies or hangs.
  std::optional<CommandReport> receive();
  [[nodiscard]] pollfd wanted_events() const {
    return channel_ ? channel_->wanted_events() : pollfd{-1, 0, 0};
  }

  // Has it end the command at once. Gives whether it has gone.
  bool shut_down();

 private:
  std::optional<Channel> channel_;
  std::optional<ChildProcess> process_;
  std::string error_;
  std::optional<Seconds> answer_due_;
  bool finishing_ = false;  // only its last report is an answer now
  AwakeTimer since_order_;
};

}  // namespace pairqual
