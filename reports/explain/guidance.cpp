#include "reports/explain/guidance.hpp"

namespace pairqual {

Guidance guidance_for(FaultKind kind) {
  switch (kind) {
    case FaultKind::stall:
      return {
          "For the whole stall timeout the transfer made no progress: no completion, and no new "
          "byte at its destination.",
          "A transfer that was only slow: one that keeps delivering bytes is not a stall.",
          "Look at what lies between the two ports: routes, VLANs, access lists, MTU and flow "
          "control. If the device reported no error of its own, repeat with a longer "
          "--error-wait to catch one."};
    case FaultKind::completion_error:
      return {"The device completed a request with an error status.",
              "A device that ignored the request: it took it, and reported on it.",
              "Give the vendor the status, the vendor code and the failed request."};
    case FaultKind::data_mismatch:
      return {"The transfer was reported as done, but the destination holds wrong bytes.",
              "Ordinary packet loss: a reliable connection resends, or reports an error.",
              "Keep workloads off this pair, since nothing would tell them of wrong data, and "
              "repeat with the same --seed to see whether the same bytes go wrong."};
    case FaultKind::connect:
      return {
          "The queue pairs could not be connected. On RoCE this step resolves the peer's route "
          "and MAC address, so it can fail before any RDMA packet is sent.",
          "A fault in this connection's data transfer: it never got that far.",
          "Run pairqual doctor on both hosts and compare the GIDs that they chose. On RoCE, "
          "ping the peer's address from this port's interface and look at ip neigh."};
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
              "Read that host's kernel log for an out-of-memory kill or a segmentation fault, "
              "keep the core dump, and compare its provider library with other hosts'."};
    case FaultKind::teardown:
      return {
          "Releasing a resource failed, or was not confirmed. Memory that the device might "
          "still use was kept, and the worker was not used again.",
          "A failure earlier in the attempt: that would have been the first fault.",
          "See what rdma resource show still lists for the device, and read the kernel log "
          "for a reset or a removal."};
    case FaultKind::slow:
      return {"The work went on, but more slowly than its limit allows.",
              "A path that carries nothing: it made progress.",
              "Repeat on this pair alone. If it is still slow, compare port rate, PCIe link, NUMA "
              "node and retry counters with a pair that is not."};
    case FaultKind::command:
      return {"An outside program reported a failure, or ran past its deadline.",
              "Nothing by itself: pairqual sees the program's result, and not its queues.",
              "Read the program's output. If the devices are verbs devices, pairqual run on the "
              "same pair gives the direction and the queue state."};
    case FaultKind::device_error:
      return {"A call to the local device or its driver was refused.",
              "Packet loss as the direct cause: the call is answered on this host.",
              "Run pairqual doctor on that host, and read its kernel log for a reset or a "
              "firmware error at that time."};
    case FaultKind::isolation:
      return {
          "A request with the key of another protection domain was accepted. It should have "
          "ended in a remote access error.",
          "A path that carries nothing: the request was answered.",
          "Do not rely on this target to keep tenants apart, and send the evidence with the "
          "firmware and driver versions to the vendor."};
  }
  return {};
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
      return {"The wrong bytes are the data of an earlier attempt.",
              "Random damage: the bytes are a valid pattern, only an old one.",
              "Repeat with --isolate case. If fresh processes pass, look at address translations "
              "that outlive their memory region, in the device or the IOMMU."};
    case MismatchKind::misplaced:
      return {"The wrong bytes are this attempt's own data, at another offset than theirs.",
              "Random damage: the bytes are intact.",
              "Compare the distance between the two offsets with the page size, the request size "
              "and powers of two, which point to address arithmetic or translation."};
    case MismatchKind::flipped:
      return {"The data is in its place, with a few bits changed.",
              "Noise on the cable as the likely cause: packets carry a CRC, and one that fails it "
              "is dropped and sent again.",
              "Read both hosts' memory (EDAC) and PCIe (AER) error counts, and see whether the "
              "same bit goes wrong with other peers."};
    case MismatchKind::overrun:
      return {"Guard bytes beside the destination changed, though no request covered them.",
              "A mere loss of data: something wrote where nothing was asked for.",
              "Repeat with odd sizes and offsets (--level full) to find which lengths overrun, "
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
