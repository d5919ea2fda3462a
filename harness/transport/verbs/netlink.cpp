#include "harness/transport/verbs/netlink.hpp"

#include <fmt/format.h>
#include <rdma/rdma_netlink.h>
#include <unistd.h>

#include <algorithm>

#include "base/text.hpp"
#include "harness/system/netlink.hpp"

namespace pairqual {
namespace {

using Attributes = std::initializer_list<std::pair<std::uint16_t, std::uint32_t>>;

int on_attribute(const nlattr* attribute, void* data) {
  auto& into = *static_cast<ResourceReplies*>(data);
  const bool in_entry = !into.entries.empty() && mnl_attr_validate(attribute, MNL_TYPE_U32) == 0;
  switch (mnl_attr_get_type(attribute)) {
    case RDMA_NLDEV_ATTR_RES_QP_ENTRY:
    case RDMA_NLDEV_ATTR_RES_CQ_ENTRY:
    case RDMA_NLDEV_ATTR_RES_MR_ENTRY: into.entries.emplace_back(); [[fallthrough]];
    case RDMA_NLDEV_ATTR_RES_QP:
    case RDMA_NLDEV_ATTR_RES_CQ:
    case RDMA_NLDEV_ATTR_RES_MR: return mnl_attr_parse_nested(attribute, on_attribute, data);
    case RDMA_NLDEV_ATTR_RES_PID:
      if (in_entry) into.entries.back().process = mnl_attr_get_u32(attribute);
      break;
    case RDMA_NLDEV_ATTR_RES_CQN:
      if (in_entry) into.entries.back().cq_number = mnl_attr_get_u32(attribute);
      break;
    case RDMA_NLDEV_ATTR_RES_RAW: {
      const auto* const bytes = static_cast<const std::byte*>(mnl_attr_get_payload(attribute));
      into.raw.assign(bytes, bytes + mnl_attr_get_payload_len(attribute));
      break;
    }
    default: break;
  }
  return MNL_CB_OK;
}

Result<ResourceReplies> ask_kernel(std::uint16_t command, std::uint16_t flags,
                                   Attributes attributes) {
  ResourceReplies replies;
  const int error = ask_netlink(
      NETLINK_RDMA, static_cast<std::uint16_t>(RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, command)), flags,
      [&](nlmsghdr* request) {
        for (const auto& [type, value] : attributes) mnl_attr_put_u32(request, type, value);
      },
      [&](const nlmsghdr* reply) {
        parse_resource_reply({reinterpret_cast<const std::byte*>(reply), reply->nlmsg_len},
                             replies);
      });
  if (error != 0) return call_failed("netlink", error);
  return replies;
}

Result<ResourceReplies> own_resources(std::uint16_t command, std::uint32_t device_index) {
  auto replies = ask_kernel(command, NLM_F_DUMP, {{RDMA_NLDEV_ATTR_DEV_INDEX, device_index}});
  if (replies.ok()) {
    std::erase_if(replies->entries,
                  [](const auto& entry) { return std::cmp_not_equal(entry.process, getpid()); });
  }
  return replies;
}

DeviceRecord raw_context(std::string name, std::uint16_t command, Attributes attributes) {
  DeviceRecord record{.name = std::move(name), .source = "netlink"};
  const auto replies = ask_kernel(command, NLM_F_ACK, attributes);
  if (replies.ok()) record.raw_hex = to_hex(replies->raw);
  if (record.raw_hex.empty()) {
    record.unavailable = fmt::format("{}; only mlx5 and hns give it, and only with CAP_NET_ADMIN",
                                     replies.ok() ? "the reply is empty" : replies.error().message);
  }
  return record;
}

}  // namespace

void parse_resource_reply(std::span<const std::byte> message, ResourceReplies& into) {
  if (message.size() < sizeof(nlmsghdr)) return;
  const auto payload = message.subspan(sizeof(nlmsghdr));
  mnl_attr_parse_payload(payload.data(), payload.size(), on_attribute, &into);
}

Result<Counts> count_kernel_resources(std::uint32_t device_index) {
  Counts counts;
  for (const auto& [kind, command] : {std::pair{"qp", RDMA_NLDEV_CMD_RES_QP_GET},
                                      {"cq", RDMA_NLDEV_CMD_RES_CQ_GET},
                                      {"mr", RDMA_NLDEV_CMD_RES_MR_GET}}) {
    const auto replies = own_resources(static_cast<std::uint16_t>(command), device_index);
    if (!replies.ok()) return replies.error();
    counts[kind] = replies->entries.size();
  }
  return counts;
}

std::vector<DeviceRecord> read_raw_contexts(std::uint32_t device_index, std::uint32_t port,
                                            std::uint32_t qpn) {
  constexpr std::size_t max_records = 5;
  std::vector<DeviceRecord> records{raw_context("qp context", RDMA_NLDEV_CMD_RES_QP_GET_RAW,
                                                {{RDMA_NLDEV_ATTR_DEV_INDEX, device_index},
                                                 {RDMA_NLDEV_ATTR_PORT_INDEX, port},
                                                 {RDMA_NLDEV_ATTR_RES_LQPN, qpn}})};
  if (!records.front().unavailable.empty()) return records;
  // Neither verbs nor netlink says which of a process's CQs serves a given QP.
  const auto queues = own_resources(RDMA_NLDEV_CMD_RES_CQ_GET, device_index);
  if (!queues.ok()) {
    records.push_back(
        {.name = "cq context", .source = "netlink", .unavailable = queues.error().message});
    return records;
  }
  for (const ResourceReplies::Entry& entry : queues->entries) {
    if (records.size() == max_records) break;
    records.push_back(raw_context(
        fmt::format("cq context {}", entry.cq_number), RDMA_NLDEV_CMD_RES_CQ_GET_RAW,
        {{RDMA_NLDEV_ATTR_DEV_INDEX, device_index}, {RDMA_NLDEV_ATTR_RES_CQN, entry.cq_number}}));
  }
  return records;
}

}  // namespace pairqual
