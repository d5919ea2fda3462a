// Guidance for copies between cards, where that for a NIC would mislead.
#include "reports/explain/story.hpp"

namespace pairqual {

Guidance guidance_for_cards(FaultKind kind) {
  Guidance guidance = guidance_for(kind);
  guidance.command = {};
  switch (kind) {
    case FaultKind::stall:
      guidance.next_step =
          "Check the link between the two cards with the vendor's tool (nvidia-smi or npu-smi), "
          "and read the driver's log. A card that another job keeps busy can also be this slow: "
          "if so, raise --stall-timeout.";
      return guidance;
    case FaultKind::completion_error:
      return {
          "The runtime reported an error for a copy. Its number is the runtime's own.",
          "A runtime that reported nothing.",
          "Look the number up in the runtime's manual, and read the driver's log for that time."};
    case FaultKind::data_mismatch:
      guidance.rules_out = "A copy that the runtime knew to have failed: it reported none.";
      return guidance;
    case FaultKind::connect:
      return {"One card could not get access to the other, or could not map its buffer.",
              "A fault in a copy: none had started.",
              "Look the error up in the runtime's manual, and read the driver's log. With --pairs "
              "loopback, two processes share memory on one card, and need no peer access."};
    case FaultKind::hang:
      guidance.rules_out = "A copy that only did not end: that is a stall, and blocks no call.";
      return guidance;
    case FaultKind::crash:
      guidance.next_step =
          "Read the kernel log for a segmentation fault or a driver's error, keep the core dump, "
          "and check that the runtime's version fits the driver's.";
      return guidance;
    case FaultKind::teardown:
      guidance.next_step =
          "Look the error up in the runtime's manual: a runtime may report a failed copy only "
          "when its stream is released. Read the driver's log.";
      return guidance;
    case FaultKind::slow:
      guidance.next_step =
          "Repeat on this pair alone, with no other job on its cards. If it is still slow, "
          "compare the kind and the state of its link with a pair that is not.";
      return guidance;
    case FaultKind::device_error:
      return {"The card's runtime refused a call.", "",
              "Look the error up in the runtime's manual, and read the driver's log for that time. "
              "After a failed copy, later calls can fail with that copy's error."};
    case FaultKind::command:
    case FaultKind::isolation: break;
  }
  return guidance;
}

Guidance guidance_for_cards(MismatchKind kind) {
  Guidance guidance = guidance_for(kind);
  // The bytes also cross the host's bus, when they are prepared and when they are checked.
  guidance.next_step =
      "Read both cards' memory and link error counts with the vendor's tool. Test each card with "
      "--pairs loopback: if that fails too, the fault is in its memory or its way to the host.";
  if (kind == MismatchKind::flipped) guidance.rules_out = {};
  return guidance;
}

}  // namespace pairqual
