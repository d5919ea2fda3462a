#include "harness/inventory/flow_control.hpp"

#include <linux/dcbnl.h>
#include <linux/rtnetlink.h>
#include <net/if.h>

#include <cstddef>

#include "base/files.hpp"
#include "base/text.hpp"
#include "harness/system/netlink.hpp"

namespace pairqual {
namespace {

int on_ieee_attribute(const nlattr* attribute, void* pfc) {
  constexpr std::size_t place = offsetof(ieee_pfc, pfc_en);
  if (mnl_attr_get_type(attribute) == DCB_ATTR_IEEE_PFC &&
      mnl_attr_get_payload_len(attribute) > place) {
    *static_cast<std::optional<std::uint32_t>*>(pfc) =
        static_cast<const std::uint8_t*>(mnl_attr_get_payload(attribute))[place];
  }
  return MNL_CB_OK;
}

int on_dcb_attribute(const nlattr* attribute, void* pfc) {
  if (mnl_attr_get_type(attribute) != DCB_ATTR_IEEE) return MNL_CB_OK;
  return mnl_attr_parse_nested(attribute, on_ieee_attribute, pfc);
}

std::optional<std::uint32_t> ask_for_pfc(const std::string& interface) {
  if (interface.size() >= IF_NAMESIZE) return std::nullopt;
  std::optional<std::uint32_t> pfc;
  const int error = ask_netlink(
      NETLINK_ROUTE, RTM_GETDCB, NLM_F_ACK,
      [&](nlmsghdr* request) {
        static_cast<dcbmsg*>(mnl_nlmsg_put_extra_header(request, sizeof(dcbmsg)))->cmd =
            DCB_CMD_IEEE_GET;
        mnl_attr_put_strz(request, DCB_ATTR_IFNAME, interface.c_str());
      },
      [&](const nlmsghdr* reply) { pfc = pfc_in_reply(reply); });
  return error == 0 ? pfc : std::nullopt;
}

// NVIDIA's own mlx5 driver has a file for each priority. Linux's has none.
std::optional<std::uint32_t> enabled_priorities(const std::filesystem::path& folder) {
  std::uint32_t enabled = 0;
  for (std::uint32_t priority = 0; priority < IEEE_8021QAZ_MAX_TCS; ++priority) {
    const std::optional<std::uint64_t> on = read_number(folder / std::to_string(priority));
    if (!on) return std::nullopt;
    if (*on != 0) enabled |= 1U << priority;
  }
  return enabled;
}

std::vector<std::string> lowest_interfaces(const std::filesystem::path& net,
                                           const std::string& top) {
  constexpr std::string_view lower = "lower_";
  std::vector<std::string> seen{top};
  std::vector<std::string> lowest;
  for (std::size_t next = 0; next < seen.size(); ++next) {
    bool has_lower = false;
    for (const std::string& entry : list_folder(net / seen[next])) {
      if (!entry.starts_with(lower)) continue;
      has_lower = true;
      add_once(seen, entry.substr(lower.size()));
    }
    if (!has_lower) lowest.push_back(seen[next]);
  }
  return lowest;
}

}  // namespace

std::optional<std::uint32_t> pfc_in_reply(const nlmsghdr* reply) {
  std::optional<std::uint32_t> pfc;
  const int state = mnl_attr_parse(reply, sizeof(dcbmsg), on_dcb_attribute, &pfc);
  return state == MNL_CB_ERROR ? std::nullopt : pfc;
}

std::vector<FlowControl> read_flow_control(const std::filesystem::path& root,
                                           const std::string& interface) {
  const std::filesystem::path net = root / "sys/class/net";
  std::vector<FlowControl> found;
  for (const std::string& name : lowest_interfaces(net, interface)) {
    found.push_back({name, ask_for_pfc(name), enabled_priorities(net / name / "ecn/roce_np/enable"),
                     enabled_priorities(net / name / "ecn/roce_rp/enable")});
  }
  return found;
}

}  // namespace pairqual
