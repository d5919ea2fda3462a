// What a worker is told and what it answers. All of it travels packed, between processes of one
// build, so none of it is a stable format.
#pragma once

#include <variant>

#include "base/boxed.hpp"
#include "base/fields.hpp"
#include "cases/case.hpp"
#include "harness/transport/backend.hpp"
#include "harness/transport/inject/injection.hpp"

namespace pairqual {

// --- between the two ends of an attempt, carried by their supervisors ---

// One for each of its ports: its own, and then that of a second backend.
struct PortOffers {
  std::vector<PortOffer> offers;

  void fields(auto& field) { BY_NAME(field, offers); }
};

// What the peer needs to use a domain.
struct DomainEndpoints {
  DomainIndex domain = 0;
  RemoteRegion region;
  std::vector<Endpoint> queues;

  void fields(auto& field) { BY_NAME(field, domain, region, queues); }
};

// This end does not have the peer's region of that domain imported, and never will again.
struct ImportReleased {
  DomainIndex domain = 0;
  bool failed = false;  // it still has, until its process ends

  void fields(auto& field) { BY_NAME(field, domain, failed); }
};

struct StepNews {
  std::vector<StepIndex> posted;
  std::vector<StepIndex> finished;

  void fields(auto& field) { BY_NAME(field, posted, finished); }
};

// Asks whether data is arriving. The answer is a number that changes when it is.
struct Probe {
  std::optional<std::uint64_t> answer;

  void fields(auto& field) { field("answer", answer); }
};

// How many receives an end has posted so far for a step that sends to it. Only where a message
// must not arrive before its receive.
struct ReceivesPosted {
  StepIndex sending_step = 0;
  std::uint64_t count = 0;

  void fields(auto& field) { BY_NAME(field, sending_step, count); }
};

// All that a stream has sent, which is now visible at its target. It comes before the step's end.
struct StreamEnded {
  std::uint64_t bytes = 0;

  void fields(auto& field) { BY_NAME(field, bytes); }
};

using PeerNews = std::variant<PortOffers, DomainEndpoints, StepNews, Probe, ReceivesPosted,
                              ImportReleased, StreamEnded>;

struct PeerMail {
  std::uint64_t serial = 0;
  PeerNews news;

  void fields(auto& field) { BY_NAME(field, serial, news); }
};

// --- orders ---

// Where a worker is.
struct Route {
  std::uint32_t rank = 0;
  std::uint32_t worker = 0;

  void fields(auto& field) { BY_NAME(field, rank, worker); }
};

// One end's part in one attempt.
struct Assignment {
  std::uint64_t serial = 0;  // rises through the run, from 1
  End end = End::initiator;
  Route peer;
  std::uint64_t seed = 0;
  Case workload;
  LinkSettings link;
  Seconds stall_timeout{2};
  Seconds error_wait{};
  std::vector<Injection> injections;
  bool fresh_worker = false;
  bool may_keep_memory = false;  // its host has room for every worker to keep its largest region
  bool follows_load_phases = false;  // it is the sender of a pair in a load round
  std::optional<PortSpec> beside;    // for a case that mixes backends
  std::string gpu;  // the PCI address of the card, unless `link.memory` is the host's

  void fields(auto& field) {
    BY_NAME(field, serial, end, peer, seed, workload, link, stall_timeout, error_wait, injections,
            fresh_worker, may_keep_memory, follows_load_phases, beside, gpu);
  }
};

enum class Signal : std::uint8_t {
  halt,       // the other end has stopped, so capture this one
  collect,    // for the supervisor: run --on-fault's command
  tear_down,  // the evidence is on disk
};
constexpr auto names_of(Signal) {
  return names("halt", "collect", "tear_down");
}

struct AttemptSignal {
  std::uint64_t serial = 0;
  Signal signal = Signal::halt;
  std::map<std::string, std::string> variables;  // for the collector's environment
  bool peer_is_lost = false;  // its worker hung or ended, so it will send nothing more

  void fields(auto& field) { BY_NAME(field, serial, signal, variables, peer_is_lost); }
};

// The stages of a load round. The conductor calls each for all senders once all have answered the
// one before, so every figure is taken while all send, and no two clocks have to agree.
enum class LoadPhase : std::uint8_t {
  set_up,   // called by the assignment; answered once the queues are connected
  send,     // answered once requests are posted
  measure,  // answered once the figure is taken; the sending goes on
  stop,     // answered by the end's report
};
constexpr auto names_of(LoadPhase) {
  return names("set_up", "send", "measure", "stop");
}

// The conductor's call, and a sender's answer.
struct PhaseMessage {
  std::uint64_t serial = 0;
  LoadPhase phase = LoadPhase::set_up;

  void fields(auto& field) { BY_NAME(field, serial, phase); }
};

enum class DeviceOrder : std::uint8_t { describe, close };
constexpr auto names_of(DeviceOrder) {
  return names("describe", "close");
}

// A worker's first order is its PortSpec.
using Order =
    std::variant<PortSpec, DeviceOrder, Assignment, AttemptSignal, PeerMail, PhaseMessage>;

// --- replies ---

struct DeviceReply {
  DeviceInventory inventory;
  std::optional<Error> error;
  std::optional<FaultKind> lost;      // hang or crash, added by the supervisor
  std::string not_for_data;           // as in PortList
  bool has_unchosen_network = false;  // as in PortOffer
  bool counts_retries = false;
  bool was_used = false;  // it has a routable address, or its link has been up since the boot
  // The subnets that its interface has routes to. Absent if that is not known.
  std::optional<std::vector<std::string>> routes;
  std::optional<std::vector<std::string>> reaches;  // as in PortOffer
  std::optional<Error> gpu_problem;                 // why a value of --memory gives it no card

  void fields(auto& field) {
    BY_NAME(field, inventory, error, lost, not_for_data, has_unchosen_network, counts_retries,
            was_used, routes, reaches, gpu_problem);
  }
};

// An end that stops early reports several times, each report replacing the last, so that a hang
// while capturing costs only what was still to come. Any other reports once, `finished`.
enum class Stage : std::uint8_t {
  capturing,
  captured,   // it has captured a stall, and waits for the device's own error
  holding,    // it has captured all that it can, and keeps its queues until told to tear down
  collected,  // the supervisor has run --on-fault's command
  finished,
};
constexpr auto names_of(Stage) {
  return names("capturing", "captured", "holding", "collected", "finished");
}

struct Landing {
  StepIndex step = 0;
  std::uint64_t right_bytes = 0;

  void fields(auto& field) { BY_NAME(field, step, right_bytes); }
};

struct Measurements {
  std::uint64_t bytes_verified = 0;
  std::optional<std::uint64_t> request_bytes;
  std::optional<double> gbps;
  std::optional<Latency> latency;
  std::optional<std::uint64_t> retransmissions;
  std::vector<LinkDown> links_down;
  std::optional<AddressKind> address_kind;
  std::optional<PartitionKey> pkey;  // the initiator's
  std::vector<QueueResult> queues;
  Counts leaked;
  std::string memory_route;  // as in Region

  void fields(auto& field) {
    BY_NAME(field, bytes_verified, request_bytes, gbps, latency, retransmissions, address_kind,
            pkey, queues, leaked);
    field.unless_empty("links_down", links_down);
    field.unless_empty("memory_route", memory_route);
  }
};

// Why an end stopped: a fault, or an error of the environment.
struct StopCause {
  std::optional<Fault> fault;
  bool local = false;  // the cause is at this end, and not on the way to the peer
  std::optional<Error> error;
  std::optional<ReasonCode> code;
  bool killed = false;  // the error is that a signal from outside ended the worker

  void fields(auto& field) { BY_NAME(field, fault, code, local, error, killed); }
};

struct EndReport {
  std::uint64_t serial = 0;
  End end = End::initiator;
  Stage stage = Stage::finished;
  std::optional<StopCause> stop_cause;  // its own, met before it heard of any other
  bool halted = false;      // for a cause of its own or of its peer; its worker will end
  bool unkillable = false;  // its process is stuck in the kernel

  Measurements measured;
  UsuallyDefault<EndEvidence> evidence;  // large, and rank 0 moves each report several times
  std::vector<StepState> steps;
  std::vector<Landing> landings;
  std::vector<Fault> consequences;
  Cleanup cleanup;

  void fields(auto& field) {
    BY_NAME(field, serial, end, stage, stop_cause, halted, unkillable);

    field("measured", measured);
    if (!halted) return;
    field("evidence", evidence.edit());
    BY_NAME(field, steps, landings, consequences, cleanup);
  }
};

using Reply = std::variant<DeviceReply, EndReport, PeerMail, PhaseMessage>;

// A worker's line to its supervisor.
class SupervisorLink {
 public:
  virtual ~SupervisorLink() = default;
  virtual void send(const Reply& reply) = 0;
  // Sleeps for at most `timeout`.
  virtual std::optional<Order> receive(Seconds timeout) = 0;
};

std::string encode(const Order& order);
std::string encode(const Reply& reply);
Order decode_order(std::string_view text);
Reply decode_reply(std::string_view text);

}  // namespace pairqual
