// From the launches of a user's programs to the journal, the inventory and the evidence.
#pragma once

#include "harness/runners/runner_options.hpp"
#include "matrix/records/inventory.hpp"

namespace pairqual {

// One start of the command, or of one step, with its server.
struct ProgramLaunch {
  std::string step;    // empty without --step
  std::string folder;  // within the run directory
  Seconds seconds{};
  // The latest from each end that was started: the command is the initiator's, and the server the
  // target's.
  PerEnd<std::optional<CommandReport>> reports;
  Attempt result;  // only its outcome and what goes with that
  std::vector<SubCase> tests;

  [[nodiscard]] std::string log(End end) const {
    return folder + (end == End::initiator ? "/output.log" : "/server.log");
  }
};

// What tells the steps apart: a name that comes again is "NAME#2".
std::string step_label(std::span<const ProgramStep> steps, std::size_t index);

// Gives `whole` the worst result of its launches, which are the first of `steps`.
void judge_launches(std::span<const ProgramLaunch> launches, std::span<const ProgramStep> steps,
                    Attempt& whole);

// An attempt for each step, each test and each row of figures of `whole`.
std::vector<Attempt> parts_of(const Attempt& whole, std::span<const ProgramLaunch> launches,
                              const ExecOptions& exec);

// Adds the versions that only the programs' output shows, and gives whether any was news. One that
// changes in mid-run starts another inventory. `hosts` are positions in an inventory.
bool add_printed_versions(const ProgramLaunch& launch, PerEnd<std::size_t> hosts,
                          std::vector<Inventory>& inventories);

// Brings what the evidence says of the programs up to date.
void describe_programs(const ProgramLaunch& launch, Evidence& evidence);
// Adds what became of the programs after their fault. `time` is when they had all gone.
void add_endings(const ProgramLaunch& launch, Timestamp time, Evidence& evidence);

}  // namespace pairqual
