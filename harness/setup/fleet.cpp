#include "harness/setup/fleet.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/errors.hpp"
#include "base/sorted.hpp"
#include "base/text.hpp"
#include "harness/backends/backends.hpp"
#include "harness/setup/steps.hpp"
#include "matrix/plan/device_lists.hpp"
#include "matrix/topology/name_patterns.hpp"

namespace pairqual {
namespace {

using Hellos = std::map<Rank, Hello>;

// A rank may have answered two Restarts.
Hellos hear_from_ranks(Cluster& cluster) {
  Hellos hellos;
  for (Rank rank = 0; rank < cluster.size(); ++rank) {
    while (!cluster.is_lost(rank) && !hellos.contains(rank))
      await<Hello>(cluster, 1, [&](Rank from, Hello hello) { hellos[from] = std::move(hello); });
  }
  return hellos;
}

void check_versions(const Hellos& hellos) {
  std::vector<std::pair<std::string, std::vector<std::string>>> hosts_by_version;
  for (const auto& greeting : hellos) {
    const Hello& hello = greeting.second;
    auto entry = std::ranges::find_if(hosts_by_version,
                                      [&](const auto& one) { return one.first == hello.version; });
    if (entry == hosts_by_version.end())
      entry = hosts_by_version.insert(entry, {hello.version, {}});
    if (!contains(entry->second, hello.host)) entry->second.push_back(hello.host);
  }
  if (hosts_by_version.size() == 1) return;
  const auto parts = transformed(hosts_by_version, [](const auto& entry) {
    return fmt::format("{} on {}", entry.first, short_list(entry.second));
  });
  throw EnvironmentError(fmt::format(
      "the ranks run different builds of pairqual: {}. Install the same build on every host",
      join(parts, "; ")));
}

void check_one_machine(const Hellos& hellos, Rank rank, Rank first_on_host) {
  const Hello& hello = hellos.at(rank);
  if (hello.boot_id != hellos.at(first_on_host).boot_id) {
    throw EnvironmentError(
        fmt::format("ranks {} and {} are on different machines that are both called {}; give them "
                    "different names with --host-name",
                    first_on_host, rank, hello.host));
  }
}

// Otherwise a run would pass on the cards of the first rank alone.
void check_same_cards(const Host& host, Rank rank, const std::vector<std::string>& cards) {
  const std::vector<std::string>& of_first = host.survey.ports.ports;
  if (cards == of_first) return;
  const auto listed = [](const auto& seen) { return seen.empty() ? "none" : join(seen, ","); };
  throw EnvironmentError(fmt::format(
      "the ranks of {} see different cards: rank {} sees {}, and rank {} sees {}. Start one rank "
      "on each host, with all its cards; with Slurm, use --gpus-per-node and not --gpus-per-task",
      host.name, host.ranks.front(), listed(of_first), rank, listed(cards)));
}

// Containers on one machine see the same cards. A pair of such twins would cross no cable.
void refuse_twins(const Fleet& fleet) {
  std::map<std::pair<std::string, std::string>, std::string> first_seen;
  for (const Device& device : fleet.devices) {
    if (device.described.error) continue;
    const std::string& boot = fleet.hosts[device.host].survey.host.boot_id;
    const std::string& guid = device.described.inventory.guid;
    const auto [seen, added] =
        first_seen.try_emplace({boot + guid, device.name.on_host()}, device.name.full());
    if (added || boot == unknown_fact || guid == unknown_fact) continue;
    throw InputError(
        fmt::format("{} and {} are the same port; give each host its own with --devices "
                    "HOST/DEVICE,...",
                    seen->second, device.name.full()));
  }
}

}  // namespace

bool FleetOptions::devices_are_cards() const {
  return !labels_only() && backend_named(survey.backend).devices_are_cards;
}

bool FleetOptions::needs_locks() const {
  return labels_only() || backend_named(survey.backend).needs_locks;
}

std::vector<DeviceName> Fleet::all_ports() const {
  std::vector<DeviceName> ports;
  for (const Host& host : hosts) {
    for (const std::string& port : host.survey.ports.ports)
      ports.push_back(DeviceName::parse(host.name + "/" + port));
  }
  return ports;
}

std::vector<std::uint64_t> Fleet::device_counts() const {
  std::vector<std::uint64_t> counts(hosts.size());
  for (const Device& device : devices) {
    if (device.host < hosts.size()) ++counts[device.host];
  }
  return counts;
}

std::vector<DeviceName> Fleet::chosen_names() const {
  return transformed(devices, &Device::name);
}

std::vector<Placement> Fleet::places() const {
  return transformed(devices, [](const Device& device) {
    const DeviceInventory& facts = device.described.inventory;
    return Placement{device.name.full(), facts.rail, facts.leaf_switch};
  });
}

std::vector<std::optional<Rank>> Fleet::lock_keepers() const {
  std::map<std::string_view, const Host*> by_name;
  for (const Host& host : hosts) by_name[host.name] = &host;
  std::map<std::pair<std::string, std::string>, Rank> keepers;
  return transformed(devices, [&](const Device& device) -> std::optional<Rank> {
    const auto found = by_name.find(device.name.host);
    if (found == by_name.end()) return std::nullopt;
    const Host& host = *found->second;
    if (contains(host.survey.ports.unlocked, device.name.on_host())) return std::nullopt;
    return keepers
        .try_emplace({host.survey.host.boot_id, device.name.on_host()}, host.ranks.front())
        .first->second;
  });
}

std::string Fleet::short_name(DeviceIndex device) const {
  return hosts.size() == 1 ? devices[device].name.on_host() : devices[device].name.full();
}

DeviceIndex Fleet::device_of(std::uint32_t worker) const {
  return static_cast<DeviceIndex>(
      std::ranges::lower_bound(devices, worker / workers_per_device, {}, &Device::slot) -
      devices.begin());
}

Inventory Fleet::inventory() const {
  Inventory all{.time = now_utc(), .missing_devices = missing_devices};
  for (const Host& host : hosts) all.hosts.push_back(host.survey.host);
  for (const Device& device : devices) {
    if (device.host < hosts.size())
      all.hosts[device.host].devices.push_back(device.described.inventory);
  }
  return all;
}

GidChoices GidChoices::parse(std::string_view text) {
  GidChoices choices;
  const std::vector<std::string> terms = split_list(text.empty() ? "," : text);
  for (const std::string& term : terms) {
    const std::size_t equals = term.find('=');
    const auto index = to_number(trim(term.substr(equals + 1)));
    const bool bare = equals == std::string::npos;
    if (!index || *index > 255 || (bare && !choices.terms.empty())) {
      throw InputError(fmt::format(
          "'{}' is not an index from 0 to 255, or a list such as mlx5_0=3,mlx5_1=5", text));
    }
    choices.terms.emplace_back(bare ? "" : term.substr(0, equals),
                               static_cast<std::uint32_t>(*index));
  }
  return choices;
}

Fleet find_hosts(Cluster& cluster, const SurveyRequest& request,
                 const SupervisionSettings& settings) {
  cluster.send(conductor_rank, settings);
  Hellos hellos = hear_from_ranks(cluster);
  // Another build may not understand any further message.
  check_versions(hellos);
  for (Rank rank = conductor_rank + 1; rank < cluster.size(); ++rank) cluster.send(rank, settings);

  std::map<std::string, Host, bool (*)(std::string_view, std::string_view)> by_name{natural_less};
  // A launcher can show each rank other cards, while all ranks of a host see the same NICs.
  const bool every_rank =
      !request.backend.empty() && backend_named(request.backend).devices_are_cards;
  for (const auto& [rank, hello] : hellos) {
    Host& host = by_name[hello.host];
    host.ranks.push_back(rank);
    check_one_machine(hellos, rank, host.ranks.front());
    if (every_rank || host.ranks.size() == 1) cluster.send(rank, request);
  }
  std::map<Rank, std::vector<std::string>> ports_of;
  await<HostSurvey>(cluster, every_rank ? hellos.size() : by_name.size(),
                    [&](Rank from, HostSurvey survey) {
                      const Hello& hello = hellos[from];
                      Host& host = by_name[hello.host];
                      if (every_rank) ports_of[from] = survey.ports.ports;
                      if (from != host.ranks.front()) return;
                      host.survey = std::move(survey);
                      host.name = host.survey.host.name = hello.host;
                      if (!hello.mpi_library.empty())
                        host.survey.host.versions["mpi"] = hello.mpi_library;
                      host.devices_shared_with_mpi = hello.shared_devices;
                      host.grant = hello.grant;
                      host.renamed = hello.renamed;
                    });
  for (const auto& [rank, cards] : ports_of)
    check_same_cards(by_name[hellos[rank].host], rank, cards);
  Fleet fleet;
  for (auto& entry : by_name) fleet.hosts.push_back(std::move(entry.second));
  return fleet;
}

void deal_devices(Fleet& fleet) {
  std::vector<std::size_t> dealt(fleet.hosts.size());
  auto host = fleet.hosts.end();
  for (std::uint32_t slot = 0; Device & device : fleet.devices) {
    device.slot = slot++;
    if (host == fleet.hosts.end() || host->name != device.name.host)
      host = std::ranges::find(fleet.hosts, device.name.host, &Host::name);
    device.host = static_cast<std::size_t>(host - fleet.hosts.begin());
    device.described.inventory.name = device.name.full();
    if (host == fleet.hosts.end() || !contains(host->survey.ports.ports, device.name.on_host())) {
      device.described.error =
          environment_error("the device is not there", "start the job on the hosts that have it");
    } else {
      device.rank = host->ranks[dealt[device.host]++ % host->ranks.size()];
    }
  }
}

void describe_devices(Cluster& cluster, Fleet& fleet, const FleetOptions& options) {
  const std::vector<DeviceName> ports = fleet.all_ports();
  std::map<DeviceName, std::optional<std::uint32_t>> gid_of;
  for (const DeviceName& port : ports) gid_of[port] = std::nullopt;
  for (const auto& [list, index] : options.gids.terms) {
    for (const Selected& selected : select_devices(list, ports))
      gid_of[ports[selected.device]] = index;
  }
  deal_devices(fleet);
  std::size_t asked = 0;
  for (DeviceIndex index = 0; index < fleet.devices.size(); ++index) {
    Device& device = fleet.devices[index];
    if (device.described.error) continue;

    device.port = {.backend = options.survey.backend,
                   .device = device.name.device,
                   .port = device.name.port,
                   .gid_index = gid_of[device.name],
                   .networks = options.networks,
                   .provider = options.survey.provider,
                   .memories = options.memories};
    cluster.order(fleet.route(index), device.port);
    cluster.order(fleet.route(index), DeviceOrder::describe);
    ++asked;
  }
  await<FromWorker>(cluster, asked, [&](Rank /*from*/, FromWorker message) {
    fleet.devices.at(fleet.device_of(message.worker)).described =
        std::get<DeviceReply>(std::move(message.reply));
  });
  for (Device& device : fleet.devices) {
    device.described.inventory.name = device.name.full();
    if (!device.described.error || device.host >= fleet.hosts.size()) continue;
    // One that did not open is a card all the same.
    const auto& link_layers = fleet.hosts[device.host].survey.ports.link_layers;
    if (const auto listed = link_layers.find(device.name.on_host());
        listed != link_layers.end() && options.devices_are_cards())
      device.described.inventory.link_layer = listed->second;
    // The driver's error would give a remedy that cannot help.
    const auto& not_for_data = fleet.hosts[device.host].survey.ports.not_for_data;
    if (const auto why = not_for_data.find(device.name.on_host()); why != not_for_data.end())
      device.described.error = unsupported("unsupported: it is " + why->second);
  }
  refuse_twins(fleet);
  name_fabrics(fleet);
}

}  // namespace pairqual
