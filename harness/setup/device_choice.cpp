#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/errors.hpp"
#include "base/name_positions.hpp"
#include "base/sorted.hpp"
#include "base/text.hpp"
#include "harness/setup/steps.hpp"
#include "matrix/plan/device_lists.hpp"
#include "matrix/topology/name_patterns.hpp"

namespace pairqual {
namespace {

using Permitted = std::optional<std::set<DeviceName>>;  // absent outside a queue

bool under_a_queue(const Fleet& fleet) {
  return std::ranges::any_of(fleet.hosts, [](const Host& host) { return host.grant.has_value(); });
}

void check_grants(const Fleet& fleet, const FleetOptions& options) {
  for (const Host& host : fleet.hosts) {
    if (!host.grant) {
      throw InputError(fmt::format(
          "other hosts have a queue's grant and {} has none; set TASK_DEVICE there", host.name));
    }
    if (!host.grant->problem.empty())
      throw InputError(fmt::format("{}: {}", host.name, host.grant->problem));
  }
  if (!fleet.free_labels && !options.devices_are_cards() && !options.device_map) {
    throw InputError(fmt::format(
        "the queue grants cards {}, but card numbers are not NIC names: say which verbs devices "
        "they are with a list such as --device-map 5=mlx5_2,6=mlx5_3 or with --device-map suffix",
        fleet.hosts.front().grant->as_given));
  }
}

std::vector<std::string> granted_terms(const Host& host, const FleetOptions& options) {
  return transformed(host.grant->cards, [&](Card card) {
    return options.device_map.value_or(DeviceMap{})
        .translate(fmt::format("{}/{}", host.name, card));
  });
}

// `exec` asks no device anything, so a host has whatever labels are named for it.
void add_labels(Fleet& fleet, std::string_view list) {
  const std::vector<std::string> hosts = texts_of(fleet.hosts, &Host::name);
  for (const std::string& term : expand_ranges(list)) {
    const std::vector<ListTerm> terms = terms_of(term);
    const DeviceName label = DeviceName::parse(terms.empty() ? "" : terms.front().text);
    if (label.device.empty() || label.device == "*") continue;
    const bool exact = contains(hosts, label.host);
    for (Host& host : fleet.hosts) {
      std::vector<std::string>& ports = host.survey.ports.ports;
      if (!is_on_host(label.host, exact, host.name)) continue;
      // A wildcard chooses among the labels that there are. Where it matches none, it is a label.
      if (std::ranges::any_of(
              ports, [&](const std::string& port) { return name_matches(label.on_host(), port); }))
        continue;
      const auto place = std::ranges::lower_bound(ports, label.on_host(), natural_less);
      if (place == ports.end() || *place != label.on_host()) ports.insert(place, label.on_host());
    }
  }
}

// `lists` name the further labels of an `exec`.
Permitted permitted_devices(Fleet& fleet, const FleetOptions& options,
                            const std::vector<std::string>& lists) {
  const bool queued = under_a_queue(fleet);
  if (queued) check_grants(fleet, options);
  std::vector<std::string> granted;
  for (const Host& host : fleet.hosts) {
    if (queued) granted.push_back(join(granted_terms(host, options), ","));
  }
  if (fleet.free_labels) add_labels(fleet, join(granted, ",") + "," + join(lists, ","));
  if (fleet.all_ports().empty()) {
    if (fleet.free_labels)
      throw InputError("exec needs its devices: give --devices, --pair, or --from and --to");
    if (!options.expected_devices.empty()) return std::nullopt;  // that is then a finding
    const Host& first = fleet.hosts.front();
    throw EnvironmentError(fmt::format("no {} on {}{}: {}", options.device_noun(), first.name,
                                       fleet.hosts.size() > 1 ? " or any other host" : "",
                                       first.survey.ports.why_none));
  }
  if (!queued) return std::nullopt;
  const std::vector<DeviceName> ports = fleet.all_ports();
  std::set<DeviceName> permitted;
  for (const Selected& selected : select_devices(join(granted, ","), ports))
    permitted.insert(ports[selected.device]);
  return permitted;
}

[[noreturn]] void refuse_outside_grant(const DeviceName& device,
                                       const std::set<DeviceName>& permitted) {
  throw InputError(fmt::format("{} is outside the queue's grant; granted: {}", device.full(),
                               join(transformed(permitted, &DeviceName::full), ", ")));
}

std::vector<Selected> select_within(const Permitted& permitted, const std::string& list,
                                    std::span<const DeviceName> ports) {
  std::vector<Selected> chosen = select_devices(list, ports);
  if (!permitted) return chosen;
  std::erase_if(chosen, [&](const Selected& selected) {
    if (permitted->contains(ports[selected.device])) return false;
    if (selected.by_name) refuse_outside_grant(ports[selected.device], *permitted);
    return true;
  });
  for (Selected& selected : chosen) selected.by_name = true;  // a granted card is expected to work
  return chosen;
}

NamePositions host_positions(const Fleet& fleet) {
  return NamePositions{texts_of(fleet.hosts, &Host::name)};
}

void note_selection(Fleet& fleet, const FleetOptions& options, std::span<const DeviceName> ports,
                    std::span<const Selected> chosen) {
  for (Host& host : fleet.hosts) host.left_out = leaves_out_host(options.devices, host.name);
  const NamePositions hosts = host_positions(fleet);
  for (const Selected& selected : chosen) {
    const DeviceName& port = ports[selected.device];
    fleet.hosts[hosts.at(port.host)].selected.push_back(port.on_host());
  }
}

// The list of an earlier run may name what has gone since, and its plan is then used instead. So it
// is where a choice needs the ports to be opened.
std::vector<Selected> still_selected(const FleetOptions& options, const PairRequest& pairs,
                                     std::span<const DeviceName> ports,
                                     std::span<const std::string> earlier) {
  const NamePositions in_plan{earlier};
  std::vector<Selected> planned;
  for (DeviceIndex index = 0; index < ports.size(); ++index) {
    if (in_plan.find(ports[index].full())) planned.push_back({index});
  }
  // With both ends given, the others were not opened, and so they stayed.
  const bool chosen_once_open =
      (options.rate_gbps || !options.networks.empty()) && (pairs.from.empty() || pairs.to.empty());
  try {
    return chosen_once_open ? planned : select_devices(options.devices, ports);
  } catch (const InputError&) {
    return planned;
  }
}

void select_link_layer(Fleet& fleet, LinkLayer layer) {
  for (Host& host : fleet.hosts) {
    std::erase_if(host.selected, [&](const std::string& port) {
      const std::string& its = host.survey.ports.link_layers[port];
      return its != unknown_fact && !covers(layer, its);
    });
  }
}

// A port whose link layer cannot be read stays, and then shows what is wrong with it.
void keep_link_layer(Fleet& fleet, LinkLayer layer) {
  const NamePositions hosts = host_positions(fleet);
  std::vector<std::string> there;
  std::erase_if(fleet.devices, [&](const Device& device) {
    const std::string& its =
        fleet.hosts[hosts.at(device.name.host)].survey.ports.link_layers[device.name.on_host()];
    if (its == unknown_fact || covers(layer, its)) return false;
    if (device.typed)
      throw InputError(
          fmt::format("{} is named, but --link-layer leaves it out", device.name.full()));
    add_once(there, its);
    return true;
  });
  select_link_layer(fleet, layer);
  if (fleet.devices.empty() && !there.empty())
    throw EnvironmentError("no port fits --link-layer; the ports are " +
                           list_in_words(there, there.size()));
}

// They are not even opened: a host in switchdev mode may have hundreds.
void leave_out_ports_not_for_data(Fleet& fleet) {
  const NamePositions hosts = host_positions(fleet);
  std::erase_if(fleet.devices, [&](const Device& device) {
    HostSurvey& survey = fleet.hosts[hosts.at(device.name.host)].survey;
    const auto why = survey.ports.not_for_data.find(device.name.on_host());
    if (device.by_name || why == survey.ports.not_for_data.end()) return false;
    survey.host.left_out.push_back({device.name.full(), why->second});
    return true;
  });
}

// A host's groups name more cards than one job has. They are known, and not chosen.
void add_labels_of_groups(Fleet& fleet, const PairRequest& pairs) {
  for (const std::string& group : split(pairs.groups, ';')) add_labels(fleet, group);
}

}  // namespace

void choose_devices(Fleet& fleet, const FleetOptions& options, const PairRequest& pairs) {
  const Permitted permitted =
      permitted_devices(fleet, options, {options.devices, pairs.from, pairs.to});
  const std::vector<DeviceName> ports = fleet.all_ports();
  if (ports.empty()) return;
  const std::vector<Selected> chosen = select_within(permitted, options.devices, ports);
  note_selection(fleet, options, ports, chosen);
  std::map<DeviceIndex, bool> in_pair;  // by --pair, --from or --to; true unless by a wildcard
  for (const std::string& list : {pairs.from, pairs.to}) {
    if (list.empty()) continue;
    for (const Selected& selected : select_within(permitted, list, ports))
      in_pair[selected.device] |= selected.by_name;
  }
  for (const auto& [index, by_name] : in_pair) {
    if (!by_name || std::ranges::binary_search(chosen, index, {}, &Selected::device)) continue;
    throw InputError(
        fmt::format("{} is named for a pair, but --devices leaves it out", ports[index].full()));
  }
  for (const Selected& selected : chosen) {
    const auto named = in_pair.find(selected.device);
    // With both ends given, no other device is even opened.
    if (!pairs.from.empty() && !pairs.to.empty() && named == in_pair.end()) continue;
    const bool by_name = selected.by_name || (named != in_pair.end() && named->second);
    fleet.devices.push_back(
        {.name = ports[selected.device], .by_name = by_name, .typed = by_name && !permitted});
  }
  if (options.link_layer) keep_link_layer(fleet, *options.link_layer);
  leave_out_ports_not_for_data(fleet);
  if (fleet.free_labels) add_labels_of_groups(fleet, pairs);
}

std::vector<std::string> listed_hosts_not_in(const Fleet& fleet, std::string_view devices) {
  constexpr std::size_t most_checked = 10'000;
  std::vector<std::string> warnings;
  for (const ListTerm& term : terms_of(devices)) {
    if (term.excludes) break;
    const std::string hosts = DeviceName::parse(term.text).host;
    auto absent = names_in(hosts, most_checked).value_or(std::vector<std::string>{});
    std::erase_if(absent, [&](const std::string& name) {
      return std::ranges::any_of(fleet.hosts,
                                 [&](const Host& host) { return host_matches(name, host.name); });
    });
    if (absent.empty()) continue;
    warnings.push_back(
        fmt::format("--devices lists hosts that are not in this job, and so are not tested: {}",
                    short_list(absent)));
  }
  return warnings;
}

void take_over_devices(Fleet& fleet, const FleetOptions& options, const PairRequest& pairs,
                       std::span<const std::string> earlier) {
  const Permitted permitted = permitted_devices(fleet, options, {join(earlier, ",")});
  const std::vector<DeviceName> ports = fleet.all_ports();
  note_selection(fleet, options, ports, still_selected(options, pairs, ports, earlier));
  if (options.link_layer) select_link_layer(fleet, *options.link_layer);
  for (const std::string& name : earlier) {
    const Device& device = fleet.devices.emplace_back(Device{.name = DeviceName::parse(name)});
    if (permitted && !permitted->contains(device.name))
      refuse_outside_grant(device.name, *permitted);
  }
  if (fleet.free_labels) add_labels_of_groups(fleet, pairs);
}

void lock_devices(Cluster& cluster, const Fleet& fleet, Seconds timeout,
                  const std::function<void(const std::string&)>& say) {
  const Seconds deadline = cluster.elapsed() + timeout;
  const std::vector<std::optional<Rank>> keepers = fleet.lock_keepers();
  std::map<Rank, LockRequest> requests;
  for (DeviceIndex device = 0; device < keepers.size(); ++device) {
    if (keepers[device])
      add_once(requests[*keepers[device]].devices, fleet.devices[device].name.on_host());
  }
  // Every run takes hosts in the same order, so that two never each wait for the other.
  for (const Host& host : fleet.hosts) {
    const LockRequest& request = requests[host.ranks.front()];
    for (bool told = false; !request.devices.empty(); told = true) {
      std::optional<std::string> holder;
      cluster.send(host.ranks.front(), request);
      await<LockReply>(cluster, 1,
                       [&](Rank /*from*/, const LockReply& reply) { holder = reply.holder; });
      if (!holder) break;
      const std::string what = fmt::format("{}/{}", host.name, *holder);
      if (cluster.elapsed() >= deadline)
        throw EnvironmentError(
            fmt::format("{}; gave up after {} (--lock-timeout)", what, format_duration(timeout)));
      if (!told) say(fmt::format("waiting for up to {}: {}", format_duration(timeout), what));
      next_delivery(cluster, Seconds{0.25});
    }
  }
}

}  // namespace pairqual
