#include "harness/transport/libfabric/provider_info.hpp"

#include <algorithm>
#include <cstring>
#include <new>

namespace pairqual {
namespace {

// For null, a blank one.
Info copy_of(const fi_info* info) {
  fi_info* const copy = libfabric().dupinfo(info);
  if (copy == nullptr) throw std::bad_alloc{};
  return {copy, libfabric().freeinfo};
}

Info hints_for(const std::string& provider, Features features) {
  Info hints = copy_of(nullptr);
  hints->caps = FI_RMA | FI_READ | FI_WRITE | FI_REMOTE_READ | FI_REMOTE_WRITE | features.caps;
  hints->mode = FI_CONTEXT | FI_CONTEXT2;
  hints->ep_attr->type = FI_EP_RDM;
  hints->tx_attr->op_flags = FI_DELIVERY_COMPLETE;
  hints->tx_attr->msg_order = hints->rx_attr->msg_order = features.order;
  hints->domain_attr->threading = FI_THREAD_DOMAIN;
  hints->domain_attr->mr_mode = FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY |
                                FI_MR_ENDPOINT | ((features.caps & FI_HMEM) != 0 ? FI_MR_HMEM : 0);
  // fi_freeinfo frees it.
  if (!provider.empty()) hints->fabric_attr->prov_name = strdup(provider.c_str());
  return hints;
}

std::uint32_t at_most(std::size_t value, std::uint32_t limit) {
  return static_cast<std::uint32_t>(std::min<std::size_t>(value, limit));
}

}  // namespace

std::string provider_of(const fi_info& info) {
  return info.fabric_attr->prov_name != nullptr ? info.fabric_attr->prov_name : "";
}

std::string device_of(const fi_info& info) {
  const std::string name = info.domain_attr->name != nullptr ? info.domain_attr->name : "";
  // eth0:1 is a further address of eth0.
  return rules_of(info).carrier == Carrier::sockets ? name.substr(0, name.find(':')) : name;
}

Result<std::vector<Info>> find_infos(const std::string& provider, Features features) {
  fi_info* first = nullptr;
  const int code = libfabric().getinfo(libfabric().api_version, nullptr, nullptr, 0,
                                       hints_for(provider, features).get(), &first);
  std::vector<Info> found;
  if (code == -FI_ENODATA) return found;
  if (code != 0) return libfabric_error("fi_getinfo", code);
  const Info list{first, libfabric().freeinfo};
  for (const fi_info* info = first; info != nullptr; info = info->next) {
    // A name such as "ofi_rxm" or "^shm" would let libfabric choose what is tested.
    if (provider.empty() || core_provider_of(provider_of(*info)) == core_provider_of(provider))
      found.push_back(copy_of(info));
  }
  return found;
}

Result<std::vector<Info>> find_domain(const std::string& provider, const std::string& device,
                                      Features features) {
  Result<std::vector<Info>> found = find_infos(provider, features);
  if (!found.ok()) return found;
  std::erase_if(*found, [&](const Info& info) { return device_of(*info) != device; });
  const std::string stack = found->empty() ? "" : provider_of(*found->front());
  std::erase_if(*found, [&](const Info& info) { return provider_of(*info) != stack; });
  return found;
}

Features best_features(const std::string& provider, const std::string& device) {
  const auto stack_with = [&](Features features) {
    const Result<std::vector<Info>> found = find_domain(provider, device, features);
    return found.ok() && !found->empty() ? provider_of(*found->front()) : "";
  };
  const std::string plain = stack_with({});
  Features best;
  // Receives are matched in order, and each atomic expects the result of the one before it. So
  // neither is of use unless it keeps its order.
  constexpr std::uint64_t atomics_in_order =
      FI_ORDER_ATOMIC_RAR | FI_ORDER_ATOMIC_RAW | FI_ORDER_ATOMIC_WAW;
  for (const Features more : {Features{.caps = FI_MSG | FI_SEND | FI_RECV, .order = FI_ORDER_SAS},
                              Features{.caps = FI_ATOMIC, .order = atomics_in_order},
                              Features{.caps = FI_FENCE}, Features{.order = FI_ORDER_RMA_RAW}}) {
    if (more.caps == FI_ATOMIC && !rules_of(provider).has_atomics) continue;
    const Features both{best.caps | more.caps, best.order | more.order};
    if (stack_with(both) == plain) best = both;
  }
  return best;
}

Limits limits_of(const fi_info& info, Features features) {
  const std::uint32_t message_bytes = at_most(info.ep_attr->max_msg_size, 1_GiB);
  const std::uint32_t depth = at_most(info.tx_attr->size, UINT32_MAX);
  const std::uint32_t segments = at_most(info.tx_attr->iov_limit, max_libfabric_segments);
  return {.message_bytes = message_bytes,
          .read_depth = depth,
          .queue_depth = depth,
          .segments = segments,
          .read_segments = segments,
          .atomics = (features.caps & FI_ATOMIC) != 0,
          .messages = (features.caps & FI_MSG) != 0,
          .immediates = rules_of(info).writes_immediates &&
                        info.domain_attr->cq_data_size >= sizeof(std::uint32_t),
          .inline_data = info.tx_attr->inject_size > 0,
          .lists_resources = false,
          .fences_writes = (features.caps & FI_FENCE) != 0,
          .reads_follow_writes = (features.order & FI_ORDER_RMA_RAW) != 0 &&
                                 info.ep_attr->max_order_raw_size >= message_bytes,
          .waits_for_receives = false,
          .reports_refusals = rules_of(info).reports_refusals,
          .flushes = false,
          .may_keep_regions = false,
          .needs_flushing_read = false,  // every request asks for FI_DELIVERY_COMPLETE
          .needs_progress = true};       // also where the provider claims FI_PROGRESS_AUTO
}

}  // namespace pairqual
