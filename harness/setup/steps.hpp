// The steps from a surveyed fleet to a plan, in the order in which prepare_run() takes them.
#pragma once

#include "base/errors.hpp"
#include "harness/protocol/rank_messages.hpp"
#include "harness/setup/fleet_options.hpp"
#include "harness/setup/plan_options.hpp"
#include "matrix/records/run_record.hpp"

namespace pairqual {

// The labels of `exec` are chosen as the devices of `run` are if a flag says that they are verbs
// devices, or a wildcard matches one. A number alone never is one: it may be a card's.
bool may_name_verbs_devices(const FleetOptions& options, const PairRequest& pairs);
// Sets `fleet.free_labels`, or else gives the hosts their verbs ports.
void decide_on_labels(Fleet& fleet, const FleetOptions& options, const PairRequest& pairs);
// Deals the chosen labels, and gives each the facts and the address of what it names.
void describe_labels(Fleet& fleet, const FleetOptions& options);

// Which devices a command may touch: those that its flags choose, within the queue's grant.
// Fills `fleet.devices`. For `exec`, the labels that the flags and the grant name become the hosts'
// ports first. Throws InputError, or EnvironmentError if no host has a device.
void choose_devices(Fleet& fleet, const FleetOptions& options, const PairRequest& pairs);

// A warning for each host list in --devices that has hosts which the job does not have.
std::vector<std::string> listed_hosts_not_in(const Fleet& fleet, std::string_view devices);

// As choose_devices(), for the devices of an earlier run, which must lie within the grant too.
void take_over_devices(Fleet& fleet, const FleetOptions& options, const PairRequest& pairs,
                       std::span<const std::string> earlier);

// Waits for the locks on the chosen devices, host by host. Throws EnvironmentError at `timeout`.
void lock_devices(Cluster& cluster, const Fleet& fleet, Seconds timeout,
                  const std::function<void(const std::string&)>& say);

// Sets the `fabric` of each usable device.
void name_fabrics(Fleet& fleet);
// For may_meet(). A port that is down could be on any fabric of its link layer.
inline std::string fabric_or_link_layer(const Device& device) {
  const DeviceInventory& facts = device.described.inventory;
  return !facts.fabric.empty() || facts.link_layer == unknown_fact ? facts.fabric
                                                                   : facts.link_layer;
}
// Whether two ports, and not two functions of one, have the same LID.
bool have_one_lid(const DeviceInventory& one, const DeviceInventory& other);
bool is_routable(const PortNetwork& network);

// These take described devices out of the fleet, and end their workers. A port that was named, or
// that --topology gives a switch, is never left out.
// Those that carry no data, and those that --rate, --subnet or --interface do not choose. Throws
// InputError, or EnvironmentError if none is left.
void filter_ports(Cluster& cluster, Fleet& fleet, const FleetOptions& options);
// Those that are down and show no sign that they should be up.
void leave_out_spare_ports(Cluster& cluster, Fleet& fleet);
// Those that are alone on a fabric, such as a management port, unless their like have peers or
// they are compute ports.
void leave_out_lone_ports(Cluster& cluster, Fleet& fleet);

// Gives the devices their rails and switches. `rows` are those of the file `path`, and come back as
// identify_ports() gives them. Returns warnings about where the two differ. Throws InputError if
// the file contradicts itself, or is about none of the fleet's devices.
std::vector<std::string> apply_topology(Fleet& fleet, std::vector<TopologyRow>& rows,
                                        const std::string& path);

// The devices that `rows` name for that host and that are not among its `ports`.
std::vector<std::string> listed_but_not_among(std::span<const std::string> ports,
                                              const std::string& host,
                                              std::span<const TopologyRow> rows);

// As an earlier run recorded them, so that its file is not needed again.
void take_over_topology(Fleet& fleet, std::span<const Inventory> earlier);

// Whether all hosts and devices are there. What is absent fails no transfer, so it must be counted.
// Sets `fleet.missing_devices` by --expect-devices and --expect-hosts. Returns a warning for each
// other host that has more than expected, or fewer than its like. `topology` may be empty.
std::vector<std::string> check_expected_devices(Fleet& fleet, const FleetOptions& options,
                                                std::span<const TopologyRow> topology);

std::vector<std::string> warnings_about(const Fleet& fleet, const PairPlan& pairs,
                                        const FleetOptions& options, const PlanOptions& plan);

// The load rounds of a run, from its cases and its pairs.
// Only usable devices take part. A case for which the pairs allow no round gets one of a single
// pair, which cannot run and so records why.
std::vector<LoadRound> plan_load(const Fleet& fleet, const PlanOptions& options,
                                 const PairSet& planned);

// In one repetition of the plan.
std::size_t attempts_in(std::span<const LoadRound> rounds);

// Waiting for ranks before a run has begun, when a signal or a lost rank simply ends the command.
// Throws EnvironmentError.
inline std::optional<Delivery> next_delivery(Cluster& cluster, Seconds timeout) {
  if (const auto signal = cluster.interruption())
    throw EnvironmentError("interrupted by " + *signal);
  std::optional<Delivery> delivery = cluster.receive(timeout);
  if (delivery && std::holds_alternative<RankLost>(delivery->message)) {
    throw EnvironmentError("rank " + std::to_string(delivery->from) +
                           " stopped answering before the run began");
  }
  return delivery;
}

// Takes `count` messages of one kind. Each is promised: a rank answers or is reported lost.
template <class Message, class Take>
void await(Cluster& cluster, std::size_t count, Take take) {
  while (count > 0) {
    std::optional<Delivery> delivery = next_delivery(cluster, Seconds{1});
    if (auto* const message = delivery ? std::get_if<Message>(&delivery->message) : nullptr) {
      take(delivery->from, std::move(*message));
      --count;
    }
  }
}

}  // namespace pairqual
