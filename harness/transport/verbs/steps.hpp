// What the verbs transport does with a device, in order: open and describe it, connect a queue
// pair, and post and poll.
#pragma once

#include <infiniband/verbs.h>

#include <filesystem>

#include "harness/system/interfaces.hpp"
#include "harness/transport/backend.hpp"
#include "harness/transport/verbs/connection.hpp"
#include "matrix/providers/providers.hpp"

namespace pairqual {

// As in Backend.
PortList list_verbs_ports();
std::vector<std::uint64_t> provider_addresses();

// The context's events can be read without waiting.
Result<ibv_context*> open_verbs_device(const std::string& name);

inline constexpr std::string_view representor_reason =
    "a representor, which has no GID table and no RC queue pairs";

const Provider& provider_of(const ibv_context& context);
// In sysfs.
std::filesystem::path port_folder(const ibv_context& context, const PortSpec& spec);
// The one under its VLANs. It is "unknown" for InfiniBand.
std::string interface_of(const std::filesystem::path& port);

// `known_keys` are those of the last call, if there was one.
Result<PortOffer> query_offer(ibv_context* context, const PortSpec& spec,
                              std::span<const PartitionKey> known_keys,
                              WatchedInterfaces& interfaces);

Result<DeviceInventory> describe_verbs_port(ibv_context* context, const PortSpec& spec);

Result<std::vector<AsyncEvent>> take_async_events(ibv_context* context, std::uint32_t port);

// Pinning `wanted_bytes` more failed for want of memory: says what was needed and what is allowed.
Error pinning_error(std::string_view call, std::uint64_t wanted_bytes);

// The kernel gives EAGAIN for that, and for nothing else that a creation can meet.
Error cgroup_limit_error(std::string_view call);

// A receiver that is late with its receives is never a fault; the stall timeout bounds the wait.
inline constexpr std::uint8_t endless_rnr_retries = 7;

unsigned remote_access(const Limits& limits);

// Takes an RC queue pair from RESET to RTS with addresses that the two ends have exchanged.
Result<> connect_directly(ibv_qp* qp, std::uint8_t port, const Connection& connection);

// Sorts a failure to reach the peer: the path's fault, or this host's addressing or settings.
Error unreachable(std::string_view call, int error_number, const Connection& connection);

// The data path: posting and polling. It allocates nothing.
// For a call that failed. Some providers give the number, some its negative, and some -1 with
// errno.
int error_number(int result);

Result<Posted> post_request(ibv_qp* qp, const Request& request);
Result<std::size_t> poll_completions(ibv_cq* cq, std::span<Completion> into);

}  // namespace pairqual
