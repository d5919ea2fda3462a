#include "matrix/plan/device_lists.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/errors.hpp"
#include "base/sorted.hpp"
#include "base/text.hpp"
#include "matrix/topology/name_patterns.hpp"

namespace pairqual {
namespace {

using Devices = std::span<const DeviceName>;

[[noreturn]] void refuse(const std::string& problem, Devices available) {
  const std::vector<std::string> valid = texts_of(available, &DeviceName::full);
  throw UnknownDevice(fmt::format("{}; valid: {}", problem, short_list(valid, 64)));
}

std::vector<DeviceIndex> on_hosts(const std::string& hosts, Devices available) {
  const bool exact = contains(available, hosts, &DeviceName::host);
  std::vector<DeviceIndex> found;
  bool on_it = false;
  for (DeviceIndex index = 0; index < available.size(); ++index) {
    if (index == 0 || available[index].host != available[index - 1].host)
      on_it = is_on_host(hosts, exact, available[index].host);
    if (on_it) found.push_back(index);
  }
  return found;
}

void add_number(std::uint64_t number, const DeviceName& term, Devices available,
                std::vector<DeviceIndex>& into) {
  std::map<std::string, std::vector<std::string>> by_host;
  for (const DeviceIndex index : on_hosts(term.host, available)) {
    const DeviceName& device = available[index];
    std::vector<std::string>& matches = by_host[device.host];
    if (device.number() != number || device.port != term.port) continue;
    matches.push_back(device.on_host());
    into.push_back(index);
  }
  for (const auto& [host, matches] : by_host) {
    if (matches.empty())
      refuse(fmt::format("no device on {} has the number {}", host, number), available);
    if (matches.size() > 1) {
      throw InputError(fmt::format("the number {} matches several devices on {}: {}; name one",
                                   number, host, join(matches, ", ")));
    }
  }
}

std::string hint_for(const std::string& text, Devices available) {
  if (text.empty() || text.find('/') != std::string::npos) return {};
  if (!on_hosts(text, available).empty())
    return fmt::format(" (for all devices of a host, write '{}/*')", text);
  const auto begins_so = [&](const DeviceName& device) { return device.device.starts_with(text); };
  if (std::ranges::none_of(available, begins_so)) return {};
  return fmt::format(" (for all names that begin with it, write '{}*')", text);
}

std::vector<DeviceIndex> matches_of(const ListTerm& listed, Devices available) {
  const std::string& text = listed.text;
  const DeviceName term = DeviceName::parse(text);
  std::vector<DeviceIndex> matches;
  const std::size_t dash = term.device.find('-');
  const auto first = to_number(term.device.substr(0, dash));
  const auto last = dash == std::string::npos ? first : to_number(term.device.substr(dash + 1));
  if (first && last) {
    // Each number must match, so a huge range is refused within a few steps.
    for (std::uint64_t number = *first; number <= *last; ++number) {
      add_number(number, term, available, matches);
      if (matches.empty()) break;
    }
  } else {
    const bool any_port =
        (listed.any_port || has_wildcard(term.device)) && text.find(':') == std::string::npos;
    for (const DeviceIndex index : on_hosts(term.host, available)) {
      const DeviceName& device = available[index];
      if ((any_port || device.port == term.port) && name_matches(term.device, device.device))
        matches.push_back(index);
    }
  }
  if (!matches.empty()) return matches;
  refuse(fmt::format("unknown device '{}'{}", text, hint_for(text, available)), available);
}

}  // namespace

std::vector<ListTerm> terms_of(std::string_view list) {
  std::vector<ListTerm> terms;
  ListTerm term;
  for (const std::string& part : split_list(trim(list))) {
    std::string_view text = trim(part);
    for (const auto& [mark, flag] : {std::pair{'^', &term.excludes}, {'=', &term.any_port}}) {
      if (!text.starts_with(mark)) continue;
      *flag = true;
      text.remove_prefix(1);
    }
    term.text = text;
    terms.push_back(term);
  }
  return terms;
}

std::vector<Selected> select_devices(std::string_view list, Devices available) {
  const std::vector<ListTerm> terms = terms_of(list);
  std::vector<bool> chosen(available.size(), terms.empty() || terms.front().excludes);
  std::vector<bool> by_name(available.size());
  for (const ListTerm& term : terms) {
    const std::uint32_t named_port = DeviceName::parse(term.text).port;
    for (const DeviceIndex index : matches_of(term, available)) {
      chosen[index] = !term.excludes;
      by_name[index] =
          by_name[index] || (!has_wildcard(term.text) && available[index].port == named_port);
    }
  }
  std::vector<Selected> selected;
  for (DeviceIndex index = 0; index < available.size(); ++index) {
    if (chosen[index]) selected.push_back({index, by_name[index]});
  }
  return selected;
}

bool is_on_host(const std::string& hosts, bool exact, const std::string& host) {
  return hosts.empty() || (exact ? hosts == host : host_matches(hosts, host));
}

bool leaves_out_host(std::string_view list, const std::string& host) {
  const std::vector<ListTerm> terms = terms_of(list);
  bool wanted = terms.empty() || terms.front().excludes;
  for (const ListTerm& term : terms) {
    const DeviceName name = DeviceName::parse(term.text);
    if (is_on_host(name.host, false, host) && (!term.excludes || name.device == "*"))
      wanted = !term.excludes;
  }
  return !wanted;
}

DeviceLists::DeviceLists(Devices chosen, Devices all_ports)
    : chosen_{chosen.size()}, known_{chosen.begin(), chosen.end()} {
  const std::set<DeviceName> taken{chosen.begin(), chosen.end()};
  for (const DeviceName& port : all_ports) {
    if (!taken.contains(port)) known_.push_back(port);
  }
  for (DeviceIndex index = 0; index < known_.size(); ++index)
    of_host_[known_[index].host].push_back(index);
}

// A file of pairs has two such lists on each line, and may have several lines for each device.
std::optional<std::vector<DeviceIndex>> DeviceLists::on_one_host(std::string_view list) const {
  const std::vector<ListTerm> terms = terms_of(list);
  if (terms.size() != 1 || terms.front().excludes) return std::nullopt;
  const auto host = of_host_.find(DeviceName::parse(terms.front().text).host);
  if (host == of_host_.end() || host->first.empty()) return std::nullopt;
  const std::vector<DeviceIndex>& own = host->second;
  const auto names = transformed(own, [&](DeviceIndex index) { return known_[index]; });
  try {
    return transformed(select_devices(list, names), [&](Selected one) { return own[one.device]; });
  } catch (const UnknownDevice&) {
    return std::nullopt;  // the message lists the devices of all hosts
  }
}

std::vector<DeviceIndex> DeviceLists::indexes(std::string_view list) const {
  std::optional<std::vector<DeviceIndex>> found = on_one_host(list);
  if (!found) found = transformed(select_devices(list, known_), &Selected::device);
  std::erase_if(*found, [&](DeviceIndex index) { return index >= chosen_; });
  return std::move(*found);
}

std::vector<bool> DeviceLists::mask(std::string_view list) const {
  std::vector<bool> listed(chosen_);
  for (const DeviceIndex index : indexes(list)) listed[index] = true;
  return listed;
}

}  // namespace pairqual
