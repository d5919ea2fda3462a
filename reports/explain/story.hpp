// A failed attempt in plain words, not yet laid out. The terminal, the page and Markdown all tell
// this one story.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/fields.hpp"
#include "matrix/records/evidence.hpp"

namespace pairqual {

struct Moment {
  Seconds after_start{};
  std::string text;
  bool first_fault = false;

  void fields(auto& field) {
    field("after_start_seconds", after_start);
    BY_NAME(field, text, first_fault);
  }
};

// One fact at both ends.
struct EndComparison {
  std::string what;
  PerEnd<std::string> values;
  std::string source;  // record, query or ring

  void fields(auto& field) {
    field("what", what);
    values.fields(field);
    field("source", source);
  }
};

// The two ends of one connection, side by side.
struct QueueComparison {
  std::string title;
  std::vector<EndComparison> rows;

  void fields(auto& field) { BY_NAME(field, title, rows); }
};

struct Passage {
  std::string title;
  std::vector<std::string> lines;
  bool verbatim = false;  // another program's output, whose lines are not to be broken

  void fields(auto& field) { BY_NAME(field, title, lines, verbatim); }
};

struct FaultStory {
  std::string attempt;
  std::string case_name;
  PerEnd<std::string> devices;
  bool directed = true;
  bool synthetic = false;
  std::optional<Timestamp> time;
  std::string kind;  // of the fault, or "environment"
  std::string observed;
  std::string missing_evidence;  // why there is no more than the journal's line
  std::string data_landed;
  std::vector<Moment> timeline;  // up to the first fault
  std::vector<Moment> consequences;
  std::vector<QueueComparison> queues;
  std::vector<Passage> details;
  std::vector<std::string> meaning;
  std::vector<std::string> ruled_out;
  std::vector<std::string> next_steps;
  std::vector<std::string> commands;  // for those steps, ready to paste

  void fields(auto& field) {
    field("attempt", attempt);
    field("case", case_name);
    devices.fields(field);
    BY_NAME(field, directed, synthetic, time, kind, observed, missing_evidence, data_landed,
            timeline, consequences, queues, details, meaning, ruled_out, next_steps, commands);
  }
};

// `run` tells what kind of device it is about.
FaultStory tell_fault(const Attempt& attempt, const Evidence& evidence, const RunRecord& run = {});

// Reads the attempt's evidence from the run. Where there is none, or it is unreadable, the story
// says so and holds what the journal knows.
FaultStory tell_fault(const StoredRun& run, const Attempt& attempt);

// Of a user's program pairqual sees only the output and the result, whatever the kind of its fault.
inline bool is_of_a_command(const Fault& fault) {
  return fault.call == "command";
}

// "status 12 (transport retry counter exceeded), vendor code 0x81".
std::string describe_status(const CompletionEvidence& completion);

// The first few connections, which are the faulty ones.
std::vector<QueueComparison> compare_queues(const Evidence& evidence, bool of_queue_pairs);

// Requests, steps, counters, the device's view, logs, collector output and cleanup.
std::vector<Passage> captured_details(const Evidence& evidence);

// As a whole command of a `Guidance`, it gets the flags of the run.
inline constexpr std::string_view doctor_in_guidance = "pairqual doctor";

// What each kind of fault means, in plain words. These texts say what was observed and where to
// look next. None of them declares a cause.
struct Guidance {
  std::string_view meaning;
  std::string_view rules_out;
  std::string_view next_step;
  std::string_view command;  // for the next step; empty if there is none
};

Guidance guidance_for(FaultKind kind);
// The same for devices that have no queue pairs.
Guidance guidance_without_queue_pairs(FaultKind kind);
Guidance guidance_for(MismatchKind kind);
Guidance guidance_for_cards(FaultKind kind);
Guidance guidance_for_cards(MismatchKind kind);
// `status` is an enum ibv_wc_status. One that is not known gets a general text.
Guidance guidance_for_completion(std::uint32_t status);
// By its status if that is one of verbs, and otherwise by its class.
Guidance guidance_for(const CompletionEvidence& completion);

// "waiting for completions".
std::string_view activity_of(Phase phase);

}  // namespace pairqual
