// All that the rest of pairqual knows about a backend. No other code asks which backend it is.
#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "base/fields.hpp"
#include "harness/transport/transport.hpp"

namespace pairqual {

// --subnet and --interface. An address must fit each list that is not empty.
struct NetworkChoice {
  std::vector<std::string> subnets;
  std::vector<std::string> interfaces;  // patterns

  [[nodiscard]] bool empty() const { return subnets.empty() && interfaces.empty(); }
  // The flag that leaves an IP address out, or null.
  [[nodiscard]] const char* leaves_out(const Address& address) const;

  void fields(auto& field) { BY_NAME(field, subnets, interfaces); }
};

struct PortSpec {
  std::string backend;  // its name
  std::string device;
  std::uint32_t port = 1;
  std::optional<std::uint32_t> gid_index;
  std::optional<std::uint32_t> numa_node;  // once known
  NetworkChoice networks;
  std::string provider;               // --provider
  std::string gpu;                    // the PCI address of the card whose memory --memory gives it
  std::vector<std::string> memories;  // the values of --memory, for which it is to find cards

  void fields(auto& field) {
    BY_NAME(field, backend, device, port, gid_index, numa_node, networks, provider, gpu, memories);
  }
};

// The flags that decide which ports a backend has.
struct PortQuery {
  std::uint32_t sim_devices = 0;
  std::string provider;
  bool networks_chosen = false;  // --subnet or --interface is given
};

struct PortList {
  std::vector<std::string> ports;  // device[:port], also those that sysfs shows and verbs does not
  std::string why_none;            // with what to try

  // These two are by port.
  std::map<std::string, std::string> link_layers;
  std::map<std::string, std::string> not_for_data;  // what it is for instead

  std::vector<std::string> unlocked;     // no hardware is behind them, so any run may use them
  std::vector<std::string> no_loopback;  // their traffic to themselves does not pass through them

  void fields(auto& field) {
    BY_NAME(field, ports, why_none, link_layers, not_for_data, unlocked, no_loopback);
  }
};

struct Backend {
  std::string_view name;                        // for --backend
  std::string_view help;                        // a few words
  std::string_view tested;                      // what a pass is about
  std::span<const std::string_view> own_flags;  // a backend that does not list them refuses them
  std::span<const std::string_view> ignored_flags;  // it takes them, and they change nothing
  bool synthetic = false;                           // a pass says nothing about hardware
  bool needs_locks = true;                          // other runs can use the same devices
  bool pins_memory = true;                          // so the memlock limit applies
  double software_gbps = 1;  // for estimates: the speed of a device that is made of software

  // None of these opens a device.
  PortList (*list_ports)(const PortQuery& query) = nullptr;
  // An address in each library that serves one of this host's devices, whose version is recorded.
  std::vector<std::uint64_t> (*driver_addresses)() = nullptr;
  std::unique_ptr<Transport> (*make_transport)(const PortSpec& spec) = nullptr;

  // In place of `tested`, where that depends on what the devices turn out to be. May be null.
  std::string (*tested_with)(std::span<const DeviceInventory> devices) = nullptr;
  std::string_view needed_flag;  // one of its own, which has no default
  // Its devices are accelerators, named by their numbers, as in a queue's grant. They have no port.
  bool devices_are_cards = false;
  const Limits* limits = nullptr;  // where they are the same for all of its devices
  // A further worker is cheap and a stalled one sleeps, so a device can wait for many peers at
  // once.
  bool stalls_cheaply = false;
};

}  // namespace pairqual
