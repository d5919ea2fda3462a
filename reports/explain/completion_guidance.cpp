// One text for each completion status.
#include <array>

#include "reports/explain/story.hpp"

namespace pairqual {
namespace {

constexpr std::string_view found_locally =
    "Packet loss: the device found this by itself, with no answer from its peer.";
constexpr std::string_view peer_answered =
    "A path that carries nothing: the request reached the peer, and an answer came back.";
constexpr std::string_view feature_not_used =
    "A fault in the feature that the status names: pairqual does not use it.";
constexpr std::string_view report_misfit =
    "Send the vendor code and the device's view to the vendor, since this status is not expected "
    "for the ordinary requests of a reliable connection.";

// In the order of enum ibv_wc_status.
constexpr std::array<Guidance, 24> by_status{{
    {"The completion reports success, but does not match the request that was posted.",
     "A device that reported nothing: it wrote a completion.",
     "Compare the completion's id with the outstanding requests, and send both to the vendor."},
    {"A request was longer than the port allows, or a receive was too short for its message.",
     "Packet loss: the device compared lengths, and they did not match.",
     "Compare the request's length with max_msg_sz at both ends.", "ibv_devinfo -v"},
    {"The device found the request or its own queue pair inconsistent.", found_locally,
     "Send the vendor code and the failed request to the vendor, and see whether the provider "
     "library matches the kernel driver."},
    {"The device reported an error in an end-to-end context, which reliable datagrams use.",
     feature_not_used, report_misfit},
    {"The device could not use the request's local buffer under its local key.",
     "A refusal by the peer: the buffer and the key are this end's.",
     "Read this host's kernel log for IOMMU or DMA faults, and compare the request's local "
     "address and key with those of requests that passed."},
    {"The request was flushed: its queue pair was already in the error state.",
     "This request as the cause: the queue pair failed before it reached this request.",
     "Look for an earlier error on that queue, an asynchronous event, or a fault at the peer."},
    {"The device reported a failed memory window binding.", feature_not_used, report_misfit},
    {"An answer arrived whose opcode does not match the request.",
     "A path that carries nothing: an answer arrived.",
     "Compare both ends' firmware, look for a second port with the peer's address, and capture "
     "the packets."},
    {"An incoming write with immediate data was not allowed into this end's buffer.",
     "A path that carries nothing: the request arrived.",
     "Compare the peer's remote address and key with this end's region, and read this host's "
     "kernel log for IOMMU faults."},
    {"The peer refused the request as invalid: an operation that its queue pair does not allow, "
     "too many READs at once, or a length that it cannot accept.",
     peer_answered,
     "Compare the two ends' MTU and READ depth, and read the peer's asynchronous events."},
    {"The peer refused the request's remote key, address range or access right.", peer_answered,
     "Read the peer's asynchronous events and kernel log for IOMMU faults or a reset, and compare "
     "the failed request's remote address and key with those of requests that passed."},
    {"The peer accepted the request as valid, but could not complete it.", peer_answered,
     "Read the peer's kernel log and its PCIe and IOMMU error counts."},
    {"The device sent the request until its retries ran out, and saw no acknowledgement. Either "
     "the requests or the answers were lost, or the peer's queue pair was not receiving.",
     "A device that never accepted the request: it waited for an answer, and timed out.",
     "Check the path in both directions: link state, routes, VLAN, GID choice, MTU and flow "
     "control. The target's receive counters show whether packets arrived."},
    {"The peer kept answering that it had no receive posted, until the retries ran out.",
     peer_answered,
     "See whether the peer's receives were posted, and whether its out-of-buffer counter rose."},
    {"The device reported a violation of a reliable datagram domain.", feature_not_used,
     report_misfit},
    {"The peer reported an invalid reliable datagram request.", feature_not_used, report_misfit},
    {"The peer aborted the operation.", peer_answered,
     "Read the peer's asynchronous events and kernel log for a reset at that time."},
    {"The device reported an invalid end-to-end context number, which reliable datagrams use.",
     feature_not_used, report_misfit},
    {"The device reported an end-to-end context, which reliable datagrams use, in a wrong state.",
     feature_not_used, report_misfit},
    {"The device reported a fatal error of its own.", found_locally,
     "Keep this host's kernel log and the device's health dump before anything resets it.",
     "devlink health"},
    {"The device stopped waiting for an answer.",
     "A device that never accepted the request: it waited for an answer, and timed out.",
     "Check the path in both directions, and whether the peer's queue pair was still ready."},
    {"The device reported an error for which verbs has no more exact status.",
     "A device that reported nothing: it wrote a completion.",
     "Only the vendor code says more: ask the vendor what it means, and read the kernel log."},
    {"The device reported a tag matching error.", feature_not_used, report_misfit},
    {"The device reported an unfinished tag matching rendezvous.", feature_not_used, report_misfit},
}};

}  // namespace

Guidance guidance_for_completion(std::uint32_t status) {
  if (status < by_status.size()) return by_status[status];
  return {"The completion has a status that this pairqual does not know.",
          "A device that reported nothing: it wrote a completion.",
          "Find the number in the host's infiniband/verbs.h, and ask the vendor about the vendor "
          "code."};
}

Guidance guidance_for(const CompletionEvidence& completion) {
  if (!completion.kind || completion.status_name == completion_status_name(completion.status))
    return guidance_for_completion(completion.status);
  switch (*completion.kind) {
    case CompletionClass::flushed:
      return {"The transport gave the request up, because its connection had ended or had failed.",
              "A transport that reported nothing: it wrote a completion.",
              "Look for an earlier error at either end, and test the path between the two."};
    case CompletionClass::refused:
      return {"The target refused the request: it did not accept the key or the address.",
              peer_answered, "Read the target's kernel log, and test it with a third device."};
    case CompletionClass::unanswered:
      return {"The transport could not reach its peer, or lost its connection.",
              "A transport that reported nothing: it wrote a completion.",
              "Check the route, the firewall and the link between the two devices."};
    case CompletionClass::success:
    case CompletionClass::error: break;
  }
  return {"The transport reported an error of its own.",
          "A transport that reported nothing: it wrote a completion.",
          "Look up the status's name in the manual of its library, and read the kernel log."};
}

}  // namespace pairqual
