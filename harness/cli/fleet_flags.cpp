#include <fmt/format.h>

#include <filesystem>

#include "base/sorted.hpp"
#include "base/text.hpp"
#include "harness/backends/backends.hpp"
#include "harness/cli/flag_groups.hpp"
#include "harness/system/routes.hpp"

namespace pairqual {
namespace {

void declare_version_flags(Flags& flags, SurveyRequest& survey) {
  VersionSources& sources = survey.versions;
  const auto declare = [&](const char* flag, const char* form, const char* help, NamedTexts& into) {
    const auto add = [&sources, &into, form](const std::string& text) {
      const std::size_t equals = text.find('=');
      if (equals == std::string::npos || trim(text.substr(equals + 1)).empty()) {
        throw InputError(fmt::format("'{}' is not of the form {}", text, form));
      }
      const std::string name = text.substr(0, equals);
      check_version_name(name);
      if (sources.files.contains(name) || sources.commands.contains(name)) {
        throw InputError(fmt::format("'{}' is given more than once", name));
      }
      into[name] = text.substr(equals + 1);
    };
    flags.values(flag, form, help, add);
  };
  declare("--version-file", "NAME=PATH", "Record a version from this file on each host",
          sources.files);
  declare("--version-command", "NAME=COMMAND", "Record what this shell command prints on each host",
          sources.commands);
  flags.value("--root", "DIR",
              "Read vendors' version files, and doctor's /sys and /proc, under DIR",
              [&](const std::string& text) {
                if (std::error_code ignored; !std::filesystem::is_directory(text, ignored)) {
                  throw InputError(fmt::format("'{}' is not a folder", text));
                }
                survey.root = text;
              });
}

std::vector<std::string> items_of(const std::string& list) {
  std::vector<std::string> items = texts_of(split(list.empty() ? "," : list, ','), trim);
  if (contains(items, "")) throw InputError(fmt::format("'{}' has an empty item", list));
  return items;
}

double parse_rate(const std::string& text) {
  std::string number = lower_case(trim(text));
  for (const std::string_view unit : {"g", "gb", "gbps", "gb/s"}) {
    if (number.ends_with(unit)) number.resize(number.size() - unit.size());
  }
  return parse_decimal(std::string{trim(number)}, 0.001, 1e6);
}

void declare_port_filters(Flags& flags, FleetOptions& options) {
  flags.value("--link-layer", "NAME", "Only these ports: infiniband, ethernet, roce or iwarp",
              [&](const std::string& text) { options.link_layer = parse_link_layer(text); });
  flags.value("--rate", "GBPS",
              "Only the ports of this rate, and those like them that are slower or down",
              [&](const std::string& text) { options.rate_gbps = parse_rate(text); });
  flags.values(
      "--subnet", "CIDR,...", "Only addresses in these subnets, and the ports that have one",
      [&](const std::string& text) {
        for (const std::string& subnet : items_of(text)) {
          if (!parse_subnet(subnet))
            throw InputError(fmt::format("'{}' is not a subnet such as 192.0.2.0/24", subnet));
          options.networks.subnets.push_back(subnet);
          options.survey.networks_chosen = true;
        }
      });
  flags.values("--interface", "GLOB,...",
               "Only addresses of these network interfaces, and the ports that have one",
               [&](const std::string& text) {
                 std::ranges::copy(items_of(text), std::back_inserter(options.networks.interfaces));
                 options.survey.networks_chosen = true;
               });
}

}  // namespace

void declare_fleet_flags(Flags& flags, FleetOptions& options) {
  flags.values("-d,--devices,--device", "LIST",
               "mlx5_0,mlx5_1:2 or 5,6 or 0,2-4 or node1/mlx5_0 or 'mlx5_*'; ^ excludes (default: "
               "the queue's grant, or else every port; for exec they are labels)",
               [&](const std::string& text) {
                 // An unset shell variable must not widen a run to every device.
                 if (trim(text).empty()) throw InputError("the list is empty");
                 options.devices += (options.devices.empty() ? "" : ",") + text;
               });
  flags.value(
      "--host-name", "NAME", "This host's name in the records, where containers change it",
      [&](const std::string& text) {
        if (text.empty() || text.find_first_of("/,:;*?[^ ") != std::string::npos) {
          throw InputError(
              "a host's name cannot be empty, or contain a space or any of / , : ; * ? [ ^");
        }
        options.host_name = text;
      });
  std::vector<std::string> backends;
  for (const Backend* backend : all_backends())
    backends.push_back(fmt::format("{} ({})", backend->name, backend->help));
  flags.value("--backend", "NAME", join(backends, ", "),
              [&](const std::string& text) { options.survey.backend = backend_named(text).name; });
  flags.value("--provider", "NAME", "libfabric's provider, such as efa, cxi, tcp or shm",
              [&](const std::string& text) {
                if (trim(text).empty()) throw InputError("the name is empty");
                options.survey.provider = trim(text);
              });
  flags.value("--sim-devices", "N", "How many simulated devices each host has (4)",
              number_into(options.survey.sim_devices, 1, 256));
  flags.value("-x,--gid-index", "N", "One index, or mlx5_0=3,mlx5_1=5 (chosen for each pair)",
              [&](const std::string& text) { options.gids = GidChoices::parse(text); });
  declare_port_filters(flags, options);
  declare_version_flags(flags, options.survey);
}

void declare_device_map_flag(Flags& flags, FleetOptions& options) {
  flags.value("--device-map", "MAP",
              "Which device each card number of a queue means: 5=mlx5_2,6=mlx5_3, or suffix",
              [&](const std::string& text) { options.device_map = DeviceMap::parse(text); });
}

void apply_queue(FleetOptions& options, PairRequest& pairs) {
  // The list that a queue appends may hold positions and not cards; the grant says which it means.
  if (options.devices == process_variable("TASK_DEVICE")) options.devices.clear();
  if (pairs.groups.empty()) pairs.groups = process_variable("DEVICE_GROUPS").value_or("");
  if (!options.device_map) return;
  for (std::string* list : {&options.devices, &pairs.from, &pairs.to})
    *list = options.device_map->translate(*list);
  std::vector<std::string> groups = split(pairs.groups, ';');
  for (std::string& group : groups) group = options.device_map->translate(group, true);
  pairs.groups = join(groups, ";");
}

void check_backend_flags(const GivenFlags& given, const Backend& chosen) {
  for (const Backend* other : all_backends()) {
    for (const std::string_view flag : other->own_flags) {
      if (has_flag(given, flag) && !contains(chosen.own_flags, flag))
        throw InputError(fmt::format("{} needs --backend {}", flag, other->name));
    }
  }
  if (!chosen.needed_flag.empty() && !has_flag(given, chosen.needed_flag))
    throw InputError(fmt::format("--backend {} needs {}", chosen.name, chosen.needed_flag));
}

}  // namespace pairqual
