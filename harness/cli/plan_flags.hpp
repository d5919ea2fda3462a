// The flags that `run` and `exec` share.
#pragma once

#include "harness/cli/command.hpp"
#include "harness/conductor/run_options.hpp"

namespace pairqual {

// Each of these starts a group in the help.
void declare_pair_flags(Flags& flags, RunOptions& options);
void declare_repetition_flags(Flags& flags, RunOptions& options);
void declare_collector_flags(Flags& flags, RunOptions& options);
void declare_speed_flags(Flags& flags, SpeedLimits& limits, RecordOptions& record);
void declare_output_flags(Flags& flags, RunOptions& options);

// After parsing: checks their combinations, applies what the queue says, and records the flags in
// force, those of --config included. Throws InputError.
void take_plan_flags(std::string_view command, const GivenFlags& given, RunOptions& options);

template <class Number>
Flags::Setter number_into(Number& into, std::uint64_t minimum, std::uint64_t maximum) {
  return [&into, minimum, maximum](const std::string& text) {
    into = static_cast<Number>(parse_number(text, minimum, maximum));
  };
}

template <class Decimal>
Flags::Setter decimal_into(Decimal& into, double maximum) {
  return [&into, maximum](const std::string& text) { into = parse_decimal(text, 0, maximum); };
}

void require_at_least(const std::string& text, Seconds given, Seconds minimum);

template <class Duration>
Flags::Setter duration_into(Duration& into, Seconds minimum = {}) {
  return [&into, minimum](const std::string& text) {
    into = parse_duration(text);
    require_at_least(text, parse_duration(text), minimum);
  };
}

}  // namespace pairqual
