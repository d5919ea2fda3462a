// PFC and ECN settings of Ethernet interfaces, as the kernel shows them with no vendor's tool.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "base/fields.hpp"

struct nlmsghdr;

namespace pairqual {

// Each setting has bit N set if it is on for priority N. It is absent if it cannot be read.
struct FlowControl {
  std::string interface;
  std::optional<std::uint32_t> pfc;
  std::optional<std::uint32_t> ecn_notifies;  // it answers marked packets with a CNP
  std::optional<std::uint32_t> ecn_reacts;    // it slows down on a CNP

  void fields(auto& field) { BY_NAME(field, interface, pfc, ecn_notifies, ecn_reacts); }
};

// For a VLAN or a bond, of each physical interface under it. `root` holds sys/.
std::vector<FlowControl> read_flow_control(const std::filesystem::path& root,
                                           const std::string& interface);

// From the kernel's answer to DCB_CMD_IEEE_GET.
std::optional<std::uint32_t> pfc_in_reply(const nlmsghdr* reply);

}  // namespace pairqual
