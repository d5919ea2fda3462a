// The limits, network settings and counters that only `doctor` asks a host for.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>
#include "base/fields.hpp"

namespace pairqual {

// An interface that has an IPv4 address, with the settings in force for it.
struct Ipv4Interface {
  std::string name;
  std::vector<std::string> subnets;
  std::string vrf;  // empty outside any
  std::uint64_t arp_ignore = 0;
  std::uint64_t arp_filter = 0;
  std::uint64_t accept_local = 0;
  std::uint64_t rp_filter = 0;

  void fields(auto& field) {
    BY_NAME(field, name, subnets);
    field.unless_empty("vrf", vrf);
    BY_NAME(field, arp_ignore, arp_filter, accept_local, rp_filter);
  }
};

struct PortCounters {
  std::map<std::string, std::uint64_t> values;
  std::string unread;  // why there are none, if reading them failed

  void fields(auto& field) {
    field("values", values);
    field.unless_empty("unread", unread);
  }
};

struct HostHealth {
  std::optional<std::uint64_t> memlock_bytes;  // the hard limit; absent where none binds
  std::vector<Ipv4Interface> interfaces;
  std::map<std::string, PortCounters> counters;  // by device[:port]

  void fields(auto& field) { BY_NAME(field, memlock_bytes, interfaces, counters); }
};

// `root` holds proc/ and sys/. Only the counters of `ports` are read, each port's by a process of
// its own: the read goes to the firmware, and a process that is stuck there cannot even be killed.
HostHealth read_host_health(const std::string& root, const std::vector<std::string>& ports);

}  // namespace pairqual
