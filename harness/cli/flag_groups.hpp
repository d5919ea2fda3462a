// The groups of flags that several commands share, and those of `run`.
#pragma once

#include "cases/catalogue.hpp"
#include "harness/cli/command.hpp"
#include "harness/cli/vary_flag.hpp"
#include "harness/conductor/session.hpp"

namespace pairqual {

// The flags that say which hosts and devices a command is about.
void declare_fleet_flags(Flags& flags, FleetOptions& options);
void declare_device_map_flag(Flags& flags, FleetOptions& options);

// After parsing: turns the queue's card numbers into device lists.
void apply_queue(FleetOptions& options, PairRequest& pairs);

// Throws InputError for a flag that only another backend takes.
void check_backend_flags(const GivenFlags& given, const Backend& chosen);

// The flags that `run` and `exec` share.
// Each of these starts a group in the help.
void declare_pair_flags(Flags& flags, RunOptions& options);
void declare_repetition_flags(Flags& flags, RunOptions& options);
void declare_collector_flags(Flags& flags, RunOptions& options);
inline Flags::Setter rate_limit_into(RateLimit& into, RateLimit::Shares shares) {
  return [&into, shares](const std::string& text) { into = RateLimit::parse(text, shares); };
}
void declare_speed_flags(Flags& flags, SpeedLimits& limits, RecordOptions& record);
void declare_output_flags(Flags& flags, RunOptions& options);

// After parsing: checks their combinations, applies what the queue says, and records the flags in
// force, those of --config included. Throws InputError.
void take_plan_flags(std::string_view command, const GivenFlags& given, RunOptions& options);

// Last of all, once the cases are chosen.
void warn_of_idle_flags(const GivenFlags& given, RunOptions& options);

// The flags of `run`, and those of `exec`. Throws InputError or HelpRequested.
RunOptions parse_run_flags(Arguments arguments);
RunOptions parse_exec_flags(Arguments arguments);
// The same for a command that adds flags or drops some, and then parses them itself.
using FlagReader = std::function<GivenFlags(Flags&, Arguments)>;
RunOptions parse_run_flags_with(Arguments arguments, const FlagReader& read);
RunOptions parse_exec_flags_with(Arguments arguments, const FlagReader& read);
void declare_link_flags(Flags& flags, LinkSettings& link);

// The flags that say which cases to run.
class CaseFlags {
 public:
  // The flags that shape the catalogue and choose from it.
  void declare(Flags& flags);
  void declare_one_off(Flags& flags);
  void declare_memory(Flags& flags);
  void declare_vary(Flags& flags, RecordOptions& record);

  // After parsing. With no --level and no --cases, those of `fallback`. Throws InputError.
  [[nodiscard]] std::vector<Case> chosen(Level fallback) const;
  // Whether the user picked the cases, and not a level.
  [[nodiscard]] bool named() const { return !patterns_.empty() || !files_.empty() || one_off_; }
  [[nodiscard]] const BandwidthShape& bandwidth() const { return bandwidth_; }
  [[nodiscard]] const std::optional<OneOff>& own_transfer() const { return one_off_; }
  [[nodiscard]] const VariedNames& varied() const { return varied_; }
  [[nodiscard]] const std::string& memory() const { return memory_; }

 private:
  OneOff& one_off() { return one_off_ ? *one_off_ : one_off_.emplace(); }

  std::optional<Level> level_;
  std::vector<std::string> patterns_;
  std::vector<std::string> files_;
  BandwidthShape bandwidth_;
  std::optional<OneOff> one_off_;
  VariedNames varied_;
  std::string memory_ = "host";
};

// Puts the chosen cases, or else their variants, into the plan, and their workloads into the
// record. The record's settings must hold only the flags that were given. Throws InputError.
void plan_cases(const std::vector<Case>& chosen, const CaseFlags& cases, const GivenFlags& given,
                RunOptions& options);

}  // namespace pairqual
