#include "reports/explain/story.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "matrix/findings/commands.hpp"
#include "matrix/records/run_backend.hpp"
#include "matrix/topology/cards.hpp"
#include "reports/store/run_directory.hpp"
#include "reports/text/text_layout.hpp"

namespace pairqual {
namespace {

void add_if_any(std::vector<std::string>& texts, std::string_view text) {
  if (!text.empty()) add_once(texts, text);
}

void add_guidance(FaultStory& story, const Guidance& guidance) {
  add_if_any(story.meaning, guidance.meaning);
  add_if_any(story.ruled_out, guidance.rules_out);
  add_if_any(story.next_steps, guidance.next_step);
  add_if_any(story.commands, guidance.command);
}

void add_guidance(FaultStory& story, FaultKind kind, const RunRecord& run) {
  Guidance guidance =
      uses_queue_pairs(run) ? guidance_for(kind) : guidance_without_queue_pairs(kind);
  const std::string doctor = doctor_command(run);
  if (guidance.command == doctor_in_guidance) guidance.command = doctor;
  add_guidance(story, guidance);
}

FaultStory from_journal(const Attempt& attempt) {
  FaultStory story{
      .attempt = attempt.id,
      .case_name = attempt.case_name,
      .devices = {attempt.initiator, attempt.target},
      .directed = attempt.directed,
      .synthetic = attempt.synthetic,
      .time = attempt.time,
      .observed = attempt.reason.empty() ? "no reason was recorded" : attempt.reason.str()};
  if (attempt.outcome == Outcome::error) {
    story.kind = "environment";
    story.meaning.emplace_back(
        "The attempt could not run because of the environment. This says nothing about the pair.");
  } else {
    story.kind = attempt.fault ? name_of(*attempt.fault) : "failure";
  }
  add_if_any(story.next_steps, attempt.remedy);
  add_if_any(story.commands, pasteable(attempt.extras->remedy_command));
  return story;
}

std::string describe_mismatch(const Mismatch& mismatch) {
  return fmt::format("{} ({}), the first at offset {}{}: expected {}, found {}",
                     count_of(mismatch.wrong_bytes, "wrong byte"), name_of(mismatch.kind),
                     mismatch.first_offset_bytes,
                     mismatch.belongs_at_offset_bytes
                         ? fmt::format(", which holds the data meant for offset {}",
                                       *mismatch.belongs_at_offset_bytes)
                         : "",
                     mismatch.expected_hex, mismatch.actual_hex);
}

std::string describe_fault(const Fault& fault) {
  if (is_of_a_command(fault)) return fault.summary;
  std::string text = fmt::format(
      "{} at the {}, while {}{}", name_of(fault.kind), name_of(fault.end), activity_of(fault.phase),
      fault.call.empty() || fault.call == name_of(fault.phase) ? ""
                                                               : fmt::format(" ({})", fault.call));
  if (fault.completion) {
    return text + fmt::format(": {} {} of {} ended with {}", fault.completion->opcode,
                              fault.completion->id, format_size(fault.completion->length_bytes),
                              describe_status(*fault.completion));
  }
  if (fault.mismatch) return text + ": " + describe_mismatch(*fault.mismatch);
  return fault.summary.empty() ? text : text + ": " + fault.summary;
}

// The request that the fault concerns: the one that failed, or else the oldest still outstanding.
const RequestEvidence* faulty_request(const Evidence& evidence) {
  for (const QueueEvidence& queue : evidence.ends[evidence.first_fault.end].queues) {
    if (queue.failed_request) return &*queue.failed_request;
    if (!queue.outstanding.empty()) return &queue.outstanding.front();
  }
  return nullptr;
}

void tell_timeline(FaultStory& story, const Evidence& evidence) {
  const Fault& first = evidence.first_fault;
  const auto since_start = [&](Timestamp time) { return Seconds{time - evidence.started}; };
  const Seconds fault_time = since_start(first.time);
  story.timeline.push_back({Seconds{}, "the attempt started"});
  if (const RequestEvidence* request = faulty_request(evidence)) {
    const Seconds captured = since_start(evidence.ends[first.end].time.value_or(first.time));
    story.timeline.push_back(
        {std::max(Seconds{}, std::min(captured - request->age_seconds, fault_time)),
         fmt::format("the {} posted {} {} of {}", name_of(first.end), request->opcode, request->id,
                     format_size(request->length_bytes))});
  }
  for (const End end : both_ends) {
    for (const AsyncEvent& event : evidence.ends[end].async_events) {
      // An event is dated when it is read, so one read after the fault may still have preceded it.
      story.timeline.push_back(
          {since_start(event.time),
           fmt::format("the {} read the device event \"{}\"{}", name_of(end), event.event,
                       event.qpn ? fmt::format(" for QP {}", *event.qpn) : "")});
    }
  }
  story.timeline.push_back({fault_time, describe_fault(first), true});
  std::ranges::stable_sort(story.timeline, {}, &Moment::after_start);
  for (const Fault& later : evidence.consequences) {
    story.consequences.push_back({since_start(later.time), describe_fault(later)});
  }
}

std::string describe_landing(const Evidence& evidence) {
  const std::string whole =
      evidence.expected_bytes ? "the " + format_size(*evidence.expected_bytes) : "the data";
  switch (evidence.data_landed) {
    case DataLanded::none: return fmt::format("none of {} reached its destination", whole);
    case DataLanded::all: return fmt::format("all of {} reached its destination", whole);
    case DataLanded::partial:
      if (!evidence.landed_bytes || !evidence.expected_bytes) break;
      return fmt::format("partial: {} of {} bytes are right at the destination",
                         *evidence.landed_bytes, *evidence.expected_bytes);
    case DataLanded::unknown: return "unknown";
  }
  return "partial";
}

void infer_from_landing(FaultStory& story, DataLanded landed, std::string_view opcode) {
  const bool pushes = opcode == "write" || opcode == "write-immediate" || opcode == "send";
  if (landed == DataLanded::partial) {
    story.ruled_out.emplace_back("A path that never carried data: part of it arrived.");
  } else if (landed == DataLanded::all && pushes) {
    story.ruled_out.emplace_back(
        "Loss of the data on its way: all of it arrived. What is missing is the acknowledgement "
        "or the completion.");
  } else if (landed == DataLanded::all) {
    story.ruled_out.emplace_back("Loss of the data on its way: all of it arrived.");
  } else if (landed == DataLanded::none && pushes) {
    story.ruled_out.emplace_back(
        "A lost acknowledgement or completion alone: the data would have landed.");
  } else if (landed == DataLanded::none && opcode == "read") {
    story.meaning.emplace_back(
        "A READ's data travels back to the initiator, so the request or the answer may have been "
        "lost. A PUT on the same path shows which.");
  }
}

// What the queues show about a request that did not complete, or completed with an error.
void infer_from_queues(FaultStory& story, const Evidence& evidence) {
  const Fault& first = evidence.first_fault;
  if (first.kind != FaultKind::stall && first.kind != FaultKind::completion_error) return;
  const RequestEvidence* request = faulty_request(evidence);
  if (request != nullptr && first.kind == FaultKind::stall) {
    story.ruled_out.emplace_back(
        "A request that was never issued: the post call accepted it. That is pairqual's own "
        "record, and does not prove that the device fetched it.");
  }
  const auto& queues = evidence.ends[first.end].queues;
  if (request == nullptr && std::ranges::any_of(queues, &QueueEvidence::unaccepted_tries)) {
    story.meaning.emplace_back(
        "The transport never accepted the request. One that connects at its first request does "
        "this while it cannot reach its peer.");
  }
  infer_from_landing(story, evidence.data_landed, request != nullptr ? request->opcode : "");
  const EndEvidence& peer = evidence.ends[other(first.end)];
  const auto ready = [](const QueueEvidence& q) { return q.state == "RTS" || q.state == "RTR"; };
  if (!peer.queues.empty() && std::ranges::all_of(peer.queues, ready)) {
    story.ruled_out.push_back(
        fmt::format("A peer that had gone away: the {} still had its queue pair, in state {}.",
                    name_of(other(first.end)), peer.queues.front().state));
  }
}

void interpret(FaultStory& story, const Evidence& evidence, const RunRecord& run) {
  const Fault& first = evidence.first_fault;
  if (first.kind == FaultKind::completion_error && first.completion) {
    add_guidance(story, guidance_for(*first.completion));
  } else {
    add_guidance(story, is_of_a_command(first) ? FaultKind::command : first.kind, run);
  }
  if (first.mismatch) add_guidance(story, guidance_for(first.mismatch->kind));
  infer_from_queues(story, evidence);
  if (first.kind != FaultKind::stall) return;
  // A flush may be the work of our own cleanup. Any other status is the device's word on the stall.
  const auto own_error = std::ranges::find_if(evidence.consequences, [&](const Fault& later) {
    return later.completion && later.completion->meaning() != CompletionClass::flushed;
  });
  if (own_error == evidence.consequences.end()) return;
  const Guidance guidance = guidance_for(*own_error->completion);
  story.meaning.push_back(fmt::format("The device's own error followed. {}", guidance.meaning));
  add_if_any(story.ruled_out, guidance.rules_out);
  story.next_steps = {std::string{guidance.next_step}};
  add_if_any(story.commands, guidance.command);
}

void interpret_for_cards(FaultStory& story, const Evidence& evidence) {
  const Fault& first = evidence.first_fault;
  add_guidance(story, guidance_for_cards(first.kind));
  if (first.mismatch) add_guidance(story, guidance_for_cards(first.mismatch->kind));
  infer_from_queues(story, evidence);
  if (!story.queues.empty())
    story.meaning.emplace_back(
        "Each QP here is a stream of the card's runtime, and each request is one copy.");
}

}  // namespace

std::string describe_status(const CompletionEvidence& completion) {
  return fmt::format("status {} ({}), vendor code {:#x}", completion.status,
                     completion.status_name.empty() ? completion_status_name(completion.status)
                                                    : completion.status_name,
                     completion.vendor_code);
}

FaultStory tell_fault(const Attempt& attempt, const Evidence& evidence, const RunRecord& run) {
  FaultStory story = from_journal(attempt);
  story.synthetic |= evidence.synthetic;
  story.kind = name_of(evidence.first_fault.kind);
  if (attempt.reason.empty()) story.observed = evidence.first_fault.summary;
  if (evidence.expected_bytes ||
      (evidence.first_fault.phase >= Phase::post && !is_of_a_command(evidence.first_fault))) {
    story.data_landed = describe_landing(evidence);
  }
  tell_timeline(story, evidence);
  story.queues = compare_queues(evidence, uses_queue_pairs(run));
  story.details = captured_details(evidence);
  copies_between_cards(run) ? interpret_for_cards(story, evidence)
                            : interpret(story, evidence, run);
  return story;
}

FaultStory tell_fault(const StoredRun& run, const Attempt& attempt) {
  std::string missing =
      "This attempt has no evidence file. Imported results have none, and a "
      "run keeps only the first few of a fault that repeats.";
  FaultStory story = from_journal(attempt);
  bool told = false;
  try {
    if (!attempt.evidence.empty()) {
      story = tell_fault(attempt, read_evidence(run, attempt), run.record);
      told = true;
    }
  } catch (const InputError& error) {
    missing = fmt::format("Its evidence cannot be read: {}", error.what());
  }
  story.synthetic |= run.record.synthetic;
  if (told || attempt.outcome == Outcome::error) return story;
  story.missing_evidence = missing;
  if (attempt.fault && copies_between_cards(run.record)) {
    add_guidance(story, guidance_for_cards(*attempt.fault));
  } else if (attempt.fault) {
    add_guidance(story, run.record.made_by("exec") ? FaultKind::command : *attempt.fault,
                 run.record);
  } else {
    story.next_steps.emplace_back(
        "Test the pair with pairqual's run command, which records the direction and both ends' "
        "queues.");
  }
  return story;
}

}  // namespace pairqual
