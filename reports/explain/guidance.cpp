#include "reports/explain/story.hpp"

namespace pairqual {

Guidance guidance_for(FaultKind kind) {
  switch (kind) {
    case FaultKind::stall:
      return {
          "For the whole stall timeout the transfer made no progress: no completion, and no new "
          "byte at its destination.",
          "A transfer that was only slow: one that keeps delivering bytes is not a stall.",
          "Check what is between the two ports: routes, VLANs, access lists, MTU and flow "
          "control. If the device reported no error of its own, repeat with a longer --error-wait "
          "to give it time to report one."};
    case FaultKind::completion_error:
      return {"The device completed a request with an error status.",
              "A device that ignored the request: it accepted the request and reported a result.",
              "Give the vendor the status, the vendor code and the failed request."};
    case FaultKind::data_mismatch:
      return {"The transfer was reported as done, but the destination holds wrong bytes.",
              "Ordinary packet loss: a reliable connection resends, or reports an error.",
              "Do not run jobs on this pair: they would get wrong data with no error. Repeat with "
              "the same --seed to see whether the same bytes go wrong."};
    case FaultKind::connect:
      return {
          "The queue pairs could not be connected. On RoCE this step resolves the peer's route "
          "and MAC address, so it can fail before any RDMA packet is sent.",
          "A fault in this connection's data transfer: no transfer had started.",
          "Run doctor on both hosts and compare the GIDs that they chose. On RoCE, ping the peer's "
          "address from this port's interface and look at the neighbour (ARP) table.",
          "pairqual doctor; ip neigh"};
    case FaultKind::hang:
      return {
          "The worker stopped answering: a call did not return by its deadline, or the process "
          "was stopped.",
          "An ordinary lost packet: that ends in a stall or an error completion, and blocks "
          "no call.",
          "Read that host's kernel log for firmware command time-outs and blocked tasks. If "
          "the worker is still there, /proc/PID/stack shows where it waits."};
    case FaultKind::crash:
      return {"The worker process ended in the middle of the attempt.",
              "Another device's driver calls as the cause: each device has a process of its own.",
              "Read that host's kernel log for a segmentation fault or a driver's error, "
              "keep the core dump, and compare its provider library with other hosts'."};
    case FaultKind::teardown:
      return {
          "Releasing a resource failed, or was not confirmed. Memory that the device might "
          "still use was kept, and the worker was not used again.",
          "A failure earlier in the attempt: that would have been the first fault.",
          "See which resources the kernel still lists for the device, and look in the kernel log "
          "for a reset or a removal.",
          "rdma resource show"};
    case FaultKind::slow:
      return {"The transfer continued, but more slowly than its limit allows.",
              "A path that carries nothing: it made progress.",
              "Repeat on this pair alone. If it is still slow, compare port rate, PCIe link, NUMA "
              "node and retry counters with a pair that is not."};
    case FaultKind::command:
      return {
          "An outside program reported a failure, or ran past its deadline.",
          "Nothing: pairqual sees only the program's output and result, not its queues.",
          "Read the program's output. If --fault-pattern is given, the --on-fault command runs as "
          "soon as the fault is printed, while the program still holds its devices. If they "
          "are verbs devices, pairqual's run command on the same pair gives the direction and "
          "the queue state."};
    case FaultKind::device_error:
      return {"A call to the local device or its driver was refused.",
              "Packet loss as the direct cause: the call is answered on this host.",
              "Run doctor on that host, and look in its kernel log for a reset or a firmware error "
              "at that time.",
              doctor_in_guidance};
    case FaultKind::isolation:
      return {
          "A request with the key of another protection domain was accepted. It should have "
          "ended in a remote access error.",
          "A path that carries nothing: the request was answered.",
          "Do not trust this target to isolate users from each other. Send the evidence with the "
          "firmware and driver versions to the vendor."};
  }
  return {};
}

Guidance guidance_without_queue_pairs(FaultKind kind) {
  Guidance guidance = guidance_for(kind);
  if (kind == FaultKind::connect) {
    guidance.meaning = "The two ends could not be connected, or one of their devices was not up.";
    guidance.next_step = "Run doctor at both ends, and compare what it shows of the two devices.";
    guidance.command = doctor_in_guidance;
  } else if (kind == FaultKind::teardown) {
    guidance.next_step = "Look in the kernel log for a reset or a removal of the device.";
    guidance.command = {};
  }
  return guidance;
}

Guidance guidance_for(MismatchKind kind) {
  switch (kind) {
    case MismatchKind::untouched:
      return {
          "The wrong bytes still hold what the destination started with: they were not "
          "written, or the CPU could not see the write yet.",
          "Damage to the bytes on their way: they never appeared.",
          "Compare the first offset with the MTU, the page size and the request size, and see "
          "whether PCIe relaxed ordering is forced on for the device."};
    case MismatchKind::stale:
      return {
          "The wrong bytes are the data of an earlier attempt, or of another lap of a stream.",
          "Random damage: the bytes are a valid pattern, only an old one.",
          "Repeat with --isolate case to use new processes. If those pass, look for address "
          "translations that the device or the IOMMU keeps after their memory region is released."};
    case MismatchKind::misplaced:
      return {
          "The wrong bytes are this attempt's own data, but at the wrong offset.",
          "Random damage: the bytes are intact.",
          "Compare the distance between the two offsets with the page size, the request size "
          "and powers of two. A match suggests an error in address calculation or translation."};
    case MismatchKind::flipped:
      return {"The data is in the right place, with a few bits changed.",
              "Noise on the cable as the likely cause: packets carry a CRC, and one that fails it "
              "is dropped and sent again.",
              "Read both hosts' memory (EDAC) and PCIe (AER) error counts, and see whether the "
              "same bit goes wrong with other peers."};
    case MismatchKind::overrun:
      return {"Guard bytes beside the destination changed, though no request covered them.",
              "Only a loss of data: something wrote to memory outside the request.",
              "Repeat with --level full to try odd sizes and offsets. Find which lengths overrun, "
              "and send that to the vendor."};
    case MismatchKind::corrupt:
      return {"The wrong bytes match nothing that pairqual sent or prepared.",
              "A missing, stale or misplaced block: each of those would have been recognised.",
              "Compare the expected and actual bytes for zeros, headers or another program's "
              "data, and read both hosts' memory, PCIe and IOMMU error logs."};
  }
  return {};
}

std::string_view activity_of(Phase phase) {
  switch (phase) {
    case Phase::open: return "opening the device";
    case Phase::register_memory: return "registering memory";
    case Phase::create: return "creating queues";
    case Phase::connect: return "connecting";
    case Phase::post: return "posting requests";
    case Phase::poll: return "waiting for completions";
    case Phase::verify: return "checking the data";
    case Phase::capture: return "capturing evidence";
    case Phase::destroy: return "releasing resources";
  }
  return "in an unknown phase";
}

}  // namespace pairqual
