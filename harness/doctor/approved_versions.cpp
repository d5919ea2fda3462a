#include <fmt/format.h>

#include <algorithm>

#include "base/sorted.hpp"
#include "base/text.hpp"
#include "harness/doctor/checks.hpp"
#include "harness/inventory/versions.hpp"
#include "matrix/topology/name_patterns.hpp"
#include "reports/input/columns.hpp"
#include "reports/input/spellings.hpp"

namespace pairqual::doctor {
namespace {

std::string key_of(std::string_view component) {
  std::string key = lower_case(component);
  std::ranges::replace(key, '-', '_');
  std::ranges::replace(key, ' ', '_');
  return key;
}

NamedTexts versions_of(const DeviceInventory& device) {
  return {{"firmware", device.firmware},
          {"driver", device.driver_version},
          {"provider", device.provider}};
}

NamedTexts versions_of(const HostInventory& host) {
  NamedTexts versions{{"kernel", host.kernel}, {"os", host.os}};
  for (const auto& [name, version] : host.versions) versions[key_of(name)] = version;
  for (const auto& [name, version] : host.packages) versions[key_of("package " + name)] = version;
  return versions;
}

bool is_of_devices(const std::string& key) {
  return versions_of(DeviceInventory{}).contains(key);
}

bool matches(const std::string& pattern, std::string_view text) {
  const std::string wanted = lower_case(pattern);
  return wanted.empty() || wanted == lower_case(text) || glob_matches(wanted, lower_case(text));
}

bool fits(const Approval& row, const HostInventory& host) {
  return row.host.empty() || host_matches(row.host, host.name);
}

bool names_device(const std::string& pattern, const DeviceInventory& device) {
  return device_matches(DeviceName::parse(pattern), DeviceName::parse(device.name)) ||
         name_matches(pattern, device.name);
}

bool fits(const Approval& row, const DeviceInventory& device) {
  const auto names_it = [&](const std::string& pattern) { return names_device(pattern, device); };
  return matches(row.board, device.board) &&
         (row.devices.empty() || std::ranges::any_of(row.devices, names_it));
}

// Compares one host's or device's version with the rows that fit it.
void compare(const std::string& subject, const NamedTexts& versions,
             std::span<const Approval* const> rows, Complaints& found) {
  const std::string& component = rows.front()->component;
  const auto had = versions.find(key_of(component));
  const bool known = had != versions.end() && had->second != unknown_fact;
  std::vector<std::string> approved;
  const Approval* limited = nullptr;
  for (const Approval* row : rows) {
    if (known && (matches(row->version, had->second) ||
                  matches(row->version, without_build_stamp(had->second)))) {
      if (row->unread_limit.empty()) return;
      limited = row;
    }
    approved.push_back(row->version);
  }
  if (limited != nullptr) {
    found.push_back(about(
        subject, Severity::problem, Check::expect,
        fmt::format("{} is {}; line {} would approve it, but the column '{}' may limit that line",
                    component, had->second, limited->line, limited->unread_limit),
        fmt::format("limit the line with host, device or board instead. {}", unread_limit_advice)));
    return;
  }
  const std::string is = had == versions.end() ? "not found" : had->second;
  found.push_back(
      about(subject, Severity::problem, Check::expect,
            fmt::format("{} is {}; approved: {}", component, is, join(approved, ", ")),
            known ? "install an approved version, or add this one to the list"
                  : "check its name against the versions that doctor lists; install it, or "
                    "name its source with --version-file or --version-command"));
}

using Approvals = std::vector<const Approval*>;

// A `driver` row may give the version of the RDMA module, or of the module that owns the card.
std::string driver_version_for(const HostFacts& host, const DeviceInventory& device,
                               const Approvals& rows) {
  const std::optional<std::string> parent = host.parent_driver_version(device);
  const auto approves = [&](const Approval* row) {
    return row->unread_limit.empty() && matches(row->version, *parent);
  };
  return parent && std::ranges::any_of(rows, approves) ? *parent : device.driver_version;
}

std::uint64_t check_devices(const HostFacts& host, const Approvals& rows, Complaints& found) {
  std::uint64_t compared = 0;
  for (const DeviceInventory& device : host.inventory.devices) {
    Approvals fitting = rows;
    std::erase_if(fitting, [&](const Approval* row) { return !fits(*row, device); });
    if (fitting.empty()) {
      found.push_back(about(device.name, Severity::warning, Check::expect,
                            fmt::format("{} is not checked: no row matches this device (board {})",
                                        rows.front()->component, device.board),
                            "add a row for it to the list"));
      continue;
    }
    NamedTexts versions = versions_of(device);
    versions["driver"] = driver_version_for(host, device, fitting);
    compare(device.name, versions, fitting, found);
    ++compared;
  }
  return compared;
}

// A `server` or `adapter` column that names nothing in the job may hold models. Its rows would then
// fit nothing and check nothing, so it counts as a column that is not read.
std::vector<Approval> without_models(std::span<const HostFacts> hosts,
                                     std::span<const Approval> approvals) {
  const auto has_device = [&](const std::string& pattern) {
    return pattern != "*" && std::ranges::any_of(hosts, [&](const HostFacts& facts) {
             return std::ranges::any_of(facts.inventory.devices, [&](const auto& device) {
               return names_device(pattern, device);
             });
           });
  };
  const bool names_hosts = std::ranges::any_of(approvals, [&](const Approval& row) {
    return !row.unsure_host.empty() && std::ranges::any_of(hosts, [&](const HostFacts& facts) {
      return fits(row, facts.inventory);
    });
  });
  const bool names_devices = std::ranges::any_of(approvals, [&](const Approval& row) {
    return !row.unsure_devices.empty() && std::ranges::all_of(row.devices, has_device);
  });
  std::vector<Approval> rows(approvals.begin(), approvals.end());
  for (Approval& row : rows) {
    if (!names_hosts && !row.unsure_host.empty()) {
      row.host.clear();
      row.unread_limit = row.unsure_host;
    }
    if (!row.unsure_devices.empty() && (!names_devices || !is_of_devices(key_of(row.component)))) {
      row.devices.clear();
      row.unread_limit = row.unsure_devices;
    }
  }
  return rows;
}

}  // namespace

std::vector<Approval> parse_approvals(std::string_view text, TableNotes* notes) {
  CsvTable table{text, {headings(Heading::component), headings(Heading::version)}};
  table.skip_commented_rows();
  const CsvColumn component = table.column(headings(Heading::component));
  const CsvColumn version = table.column(headings(Heading::version));
  const CsvColumn host = host_column(table);
  const CsvColumn device = table.column(headings(Heading::device));
  const CsvColumn board = table.column(headings(Heading::board));
  const UnreadLimits limits{table};
  if (notes != nullptr) table.note_unread_columns(*notes);
  const auto unsure = [&](CsvColumn column, const ColumnNames& names, const CsvRow& row) {
    const bool may_be_model = !row[column].empty() && row[column] != "*" &&
                              contains(names, lower_case(table.header()[column]));
    return may_be_model ? table.name_of(*column) : "";
  };
  // Left of the component, a host may head a group of rows in one merged cell.
  const std::size_t first_group =
      host < component ? table.first_line([&](const CsvRow& row) { return !row[host].empty(); })
                       : SIZE_MAX;
  std::vector<Approval> approvals;
  table.for_each_row([&](const CsvRow& row) {
    if (row[component].starts_with('#')) return;
    Approval& added = approvals.emplace_back(
        Approval{std::string{row[component]}, std::string{row[version]}, std::string{row[host]},
                 read_device_list(row[device]), std::string{row[board]}, row.line, limits.of(row)});
    added.unsure_host = unsure(host, {"server"}, row);
    added.unsure_devices = unsure(device, {"adapter", "card", "cards", "nic", "hca"}, row);
    if (added.host.empty() && row.line > first_group)
      throw InputError("no host, as after merged cells; write the host, or * for every host");
    // "unknown" must not come to mean every device, nor "not mlx5_0" that device.
    if (!row[device].empty() && (added.devices.empty() || !is_plain_list(row[device])))
      added.devices = {std::string{row[device]}};
    check_pattern(added.host);
    for (const std::string& pattern : added.devices) check_pattern(pattern);
    if (added.component.empty()) throw InputError("no component");
    if (added.version.empty()) {
      throw InputError(
          fmt::format("no version for '{}'; write * to approve any", excerpt(added.component)));
    }
    if (added.version.find_first_of("<>=") == 0) {
      throw InputError(
          fmt::format("'{}' is a comparison; give a version, or a pattern such as 28.*",
                      excerpt(added.version)));
    }
    if (!is_of_devices(key_of(added.component)) &&
        ((!added.devices.empty() && added.unsure_devices.empty()) || !added.board.empty())) {
      throw InputError(
          fmt::format("'{}' belongs to a host; only firmware, driver and provider take a device or "
                      "a board",
                      excerpt(added.component)));
    }
  });
  if (approvals.empty()) throw InputError("the table has no row, so it would check nothing");
  return approvals;
}

std::vector<Approval> read_approvals(const std::string& path, TableNotes* notes) {
  return parse_table_file(
      path, [](std::string_view text, TableNotes& own) { return parse_approvals(text, &own); },
      notes);
}

std::vector<std::size_t> lines_for_other_hosts(std::span<const HostFacts> hosts,
                                               std::span<const Approval> approvals) {
  std::vector<std::size_t> lines;
  for (const Approval& row : without_models(hosts, approvals)) {
    const auto on_it = [&](const HostFacts& facts) {
      const auto may_be_here = [&](const std::string& device) {
        return fits({.host = DeviceName::parse(device).host}, facts.inventory);
      };
      return fits(row, facts.inventory) &&
             (row.devices.empty() || std::ranges::any_of(row.devices, may_be_here));
    };
    if (std::ranges::none_of(hosts, on_it)) lines.push_back(row.line);
  }
  return lines;
}

std::uint64_t check_approvals(std::span<const HostFacts> hosts, std::span<const Approval> approvals,
                              Complaints& found) {
  std::uint64_t compared = 0;
  std::vector<std::string> unchecked;
  const std::vector<Approval> all = without_models(hosts, approvals);
  for (const HostFacts& facts : hosts) {
    const HostInventory& host = facts.inventory;
    std::map<std::string, Approvals> by_component;
    for (const Approval& row : all) {
      if (fits(row, host)) by_component[key_of(row.component)].push_back(&row);
    }
    const std::uint64_t before = compared;
    for (const auto& [key, rows] : by_component) {
      if (is_of_devices(key)) {
        compared += check_devices(facts, rows, found);
      } else {
        compare(host.name, versions_of(host), rows, found);
        ++compared;
      }
    }
    if (compared == before) unchecked.push_back(host.name);
  }
  if (!unchecked.empty()) {
    found.push_back({compared == 0 ? Severity::problem : Severity::warning, Check::expect,
                     unchecked, "no row of the list applies, so no version was checked",
                     "check the list's host, device and board columns"});
  }
  return compared;
}

}  // namespace pairqual::doctor
