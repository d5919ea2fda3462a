// What the monitors are told to run for an attempt of `exec`.
#pragma once

#include "harness/runners/launches.hpp"
#include "harness/runners/runner.hpp"

namespace pairqual {

class CommandOrders {
 public:
  using Values = std::map<std::string, std::string>;

  CommandOrders(const RunnerContext& context, const ExecOptions& exec)
      : context_{context}, exec_{exec} {}

  // The attempt's launch that follows `earlier` others. Nothing of it has started.
  [[nodiscard]] ProgramLaunch next_launch(const Attempt& attempt, std::size_t earlier) const;
  // For the last of `launches`: the command at the initiator, or the server at the target.
  [[nodiscard]] CommandOrder program(const Task& task, std::span<const ProgramLaunch> launches,
                                     End end) const;
  // `variables` are those of any hook. The launch's own win over them.
  [[nodiscard]] HookOrder collector(const Task& task, const ProgramLaunch& launch, End end,
                                    Values variables) const;
  // The attempt's placeholders, as variables for a hook.
  [[nodiscard]] Values variables_of(const Task& task, const Attempt& attempt, End end) const;

 private:
  [[nodiscard]] Values placeholders(const Task& task, const std::string& folder) const;
  [[nodiscard]] Values placeholders(const Task& task, const ProgramLaunch& launch) const;

  RunnerContext context_;
  const ExecOptions& exec_;
};

}  // namespace pairqual
