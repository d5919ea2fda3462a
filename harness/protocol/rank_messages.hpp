// What ranks say to each other.
#pragma once

#include "base/fields.hpp"
#include "harness/access/grant.hpp"
#include "harness/inventory/survey.hpp"
#include "harness/protocol/command_messages.hpp"
#include "harness/protocol/worker_messages.hpp"

namespace pairqual {

using Rank = std::uint32_t;
inline constexpr Rank conductor_rank = 0;

// Every rank's first message, and its answer to a Restart.
struct Hello {
  std::string host;
  std::string boot_id;
  std::string version;
  std::string mpi_library;
  std::vector<std::string> shared_devices;  // RDMA devices whose interface MPI's TCP may use
  std::optional<Grant> grant;
  bool renamed = false;  // by --host-name

  void fields(auto& field) {
    BY_NAME(field, host, boot_id, version, mpi_library, shared_devices, grant, renamed);
  }
};

struct SupervisionSettings {
  Seconds hang_timeout{5};
  Seconds rank_timeout{20};
  std::string collector;  // --on-fault
  std::string before;
  std::string after;
  Seconds collector_timeout{30};  // for each of those three

  void fields(auto& field) {
    BY_NAME(field, hang_timeout, rank_timeout, collector, before, after, collector_timeout);
  }
};

// A PortSpec makes a place for that worker; every other order goes to it.
struct ToWorker {
  std::uint32_t worker = 0;
  Order order;

  void fields(auto& field) { BY_NAME(field, worker, order); }
};

struct FromWorker {
  std::uint32_t worker = 0;
  Reply reply;

  void fields(auto& field) { BY_NAME(field, worker, reply); }
};

struct LockRequest {
  std::vector<std::string> devices;

  void fields(auto& field) { field("devices", devices); }
};

struct LockReply {
  std::optional<std::string> holder;  // absent: they are this rank's until the run ends

  void fields(auto& field) { field("holder", holder); }
};

// For the locks of one attempt. It is refused while another run waits for any device of that host.
struct BriefLockRequest {
  std::uint64_t serial = 0;
  std::vector<std::string> devices;

  void fields(auto& field) { BY_NAME(field, serial, devices); }
};

struct BriefLockReply {
  std::uint64_t serial = 0;
  std::vector<std::string> devices;  // as they were asked for
  std::vector<std::string> refused;  // empty if all are this rank's now

  void fields(auto& field) { BY_NAME(field, serial, devices, refused); }
};

struct BriefLockRelease {
  std::vector<std::string> devices;

  void fields(auto& field) { field("devices", devices); }
};

// Ends all that a rank does for a run, so that the job can make another.
struct Restart {
  void fields(auto& /*field*/) {}
};

// A CommandOrder or a HookOrder starts a monitor, unless that serial has one at that end.
struct ToMonitor {
  std::uint64_t serial = 0;
  End end = End::initiator;
  MonitorOrder order;

  void fields(auto& field) { BY_NAME(field, serial, end, order); }
};

struct FromMonitor {
  std::uint64_t serial = 0;
  End end = End::initiator;
  CommandReport report;

  void fields(auto& field) { BY_NAME(field, serial, end, report); }
};

struct Heartbeat {
  void fields(auto& /*field*/) {}
};

// Rank 0 asks with it who is still there, and is answered with the same.
struct Ping {
  void fields(auto& /*field*/) {}
};

// From a rank that a signal is ending.
struct Leaving {
  void fields(auto& /*field*/) {}
};

// Made up by the conductor's own rank for one that has fallen silent.
struct RankLost {
  void fields(auto& /*field*/) {}
};

struct Finish {
  int exit_code = 0;
  bool all_ranks_present = true;

  void fields(auto& field) { BY_NAME(field, exit_code, all_ranks_present); }
};

using RankMessage =
    std::variant<Heartbeat, Hello, SupervisionSettings, SurveyRequest, HostSurvey, ToWorker,
                 FromWorker, LockRequest, LockReply, ToMonitor, FromMonitor, Ping, Leaving,
                 RankLost, Finish, BriefLockRequest, BriefLockReply, BriefLockRelease, Restart>;

struct Delivery {
  Rank from = 0;
  RankMessage message;
};

// The job as the conductor sees it.
class Cluster {
 public:
  virtual ~Cluster() = default;

  [[nodiscard]] virtual Rank size() const = 0;
  virtual void send(Rank to, RankMessage message) = 0;
  void order(Route to, Order order) { send(to.rank, ToWorker{to.worker, std::move(order)}); }
  // Sleeps for at most `timeout`. Every rank answers or is reported lost.
  virtual std::optional<Delivery> receive(Seconds timeout) = 0;
  // Since the job began.
  [[nodiscard]] virtual Seconds elapsed() const = 0;
  // For the stamps of a run and its attempts. A cluster that simulates time has its own clock.
  virtual Timestamp now() { return now_utc(); }
  // The name of the signal that asks the run to end, once one has come.
  [[nodiscard]] virtual std::optional<std::string> interruption() const = 0;
  // The ranks that give no sign of life within a fraction of a second. They are lost from then on.
  virtual std::vector<Rank> ping_ranks() = 0;
  [[nodiscard]] virtual bool is_lost(Rank /*rank*/) const { return false; }
  // Ends this rank's workers and commands now, and gives up its locks.
  virtual void stop_workers() = 0;
};

std::string encode(const RankMessage& message);
RankMessage decode_rank_message(std::string_view text);

}  // namespace pairqual
