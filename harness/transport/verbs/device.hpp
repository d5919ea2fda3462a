// An open verbs device, and what can be asked of one of its ports.
#pragma once

#include <infiniband/verbs.h>

#include <filesystem>

#include "harness/transport/backend.hpp"

namespace pairqual {

// As in Backend.
PortList list_verbs_ports();
std::vector<std::uint64_t> provider_addresses();

// The context's events can be read without waiting.
Result<ibv_context*> open_verbs_device(const std::string& name);

Result<PortOffer> query_offer(ibv_context* context, const PortSpec& spec);

Result<DeviceInventory> describe_verbs_port(ibv_context* context, const PortSpec& spec);

Result<std::vector<AsyncEvent>> take_async_events(ibv_context* context, std::uint32_t port);

// Pinning `wanted_bytes` more failed for want of memory: says what was needed and what is allowed.
Error pinning_error(std::string_view call, std::uint64_t wanted_bytes);

}  // namespace pairqual
