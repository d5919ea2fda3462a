// The backends that this build has.
#pragma once

#include <span>
#include <string_view>

#include "harness/transport/backend.hpp"

namespace pairqual {

// The default comes first.
std::span<const Backend* const> all_backends();

// Throws InputError.
const Backend& backend_named(std::string_view name);

// Touches no device until open() is called.
std::unique_ptr<Transport> make_transport(const PortSpec& spec);

// The port of a second backend that works beside this one in domains.mixed. `netdev` is that of
// `own`, or unknown.
Result<PortSpec> port_beside(const PortSpec& own, const std::string& netdev, bool within_a_host);

// A card's memory for the buffers of that port. Touches no card until start() is called.
std::unique_ptr<Memory> make_memory(MemoryKind kind, const PortSpec& spec);

}  // namespace pairqual
