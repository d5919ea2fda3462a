// The job's hosts and devices: who is there, which devices are chosen, and what they are.
#pragma once

#include "harness/protocol/rank_messages.hpp"
#include "matrix/records/pair_set.hpp"
#include "matrix/topology/device_name.hpp"
#include "matrix/topology/topology.hpp"

namespace pairqual {

struct FleetOptions;

struct Host {
  std::string name;
  bool renamed = false;  // by --host-name
  std::vector<Rank> ranks;
  std::vector<std::string> devices_shared_with_mpi;
  std::optional<Grant> grant;
  HostSurvey survey;
  std::vector<std::string> selected;  // its ports that the flags and the grant allow
  bool left_out = false;              // by --devices: a login node may be there only to conduct
};

struct Device {
  DeviceName name;
  std::size_t host = 0;  // past the last, if a resumed job lacks its host
  Rank rank = 0;
  bool by_name = false;  // the user named it, or a queue granted it
  bool typed = false;    // the user named it
  DeviceReply described;
  bool label = false;      // only a name for a user's command; nothing is asked of it
  std::string address;     // a label's IP address, if it has one
  PortSpec port;           // as its workers are told
  std::uint32_t slot = 0;  // numbers its workers, and stays when devices before it are left out

  [[nodiscard]] bool usable() const {
    return !described.error && (label || described.inventory.port_state == "ACTIVE");
  }
};

struct Fleet {
  std::vector<Host> hosts;
  std::vector<Device> devices;  // the chosen ones
  std::vector<MissingDevices> missing_devices;
  bool free_labels = false;  // of `exec`: each host has whatever labels are named for it

  // Every port of every host, in order.
  [[nodiscard]] std::vector<DeviceName> all_ports() const;
  [[nodiscard]] std::vector<DeviceName> chosen_names() const;
  [[nodiscard]] Inventory inventory() const;
  [[nodiscard]] std::vector<Placement> places() const;
  // By host: how many of the chosen devices it has.
  [[nodiscard]] std::vector<std::uint64_t> device_counts() const;
  // By device: the rank that takes its lock, if it has one. Two "hosts" may be one machine.
  [[nodiscard]] std::vector<std::optional<Rank>> lock_keepers() const;
  // Without its host, if there is only one.
  [[nodiscard]] std::string short_name(DeviceIndex device) const;

  // A device's first worker does nearly all. The others are started only to be the target of a
  // loopback pair or of one among many senders, or while others wait out stalls.
  static constexpr std::uint32_t workers_per_device = 16;
  [[nodiscard]] Route route(DeviceIndex device, std::uint32_t worker = 0) const {
    return {devices[device].rank, workers_per_device * devices[device].slot + worker};
  }
  [[nodiscard]] DeviceIndex device_of(std::uint32_t worker) const;
};

// --gid-index: one value, or DEVICES=INDEX terms, of which the last that fits a device counts.
struct GidChoices {
  std::vector<std::pair<std::string, std::uint32_t>> terms;

  // Throws InputError.
  static GidChoices parse(std::string_view text);
};

// Hears from every rank that is not lost, and surveys every host. Opens no device. Throws
// EnvironmentError.
Fleet find_hosts(Cluster& cluster, const SurveyRequest& request,
                 const SupervisionSettings& settings);

// Deals `fleet.devices` among their hosts' ranks. One that its host does not have gets an error.
void deal_devices(Fleet& fleet);

// Deals them, has a worker open and describe each, and names their fabrics.
void describe_devices(Cluster& cluster, Fleet& fleet, const FleetOptions& options);

}  // namespace pairqual
