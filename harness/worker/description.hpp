// What a worker tells of its device before a run.
#pragma once

#include "harness/protocol/worker_messages.hpp"

namespace pairqual {

DeviceReply describe_device(Transport& device);

// Chooses a card for each of the port's `memories`. It starts the cards' runtime to ask for them.
Result<> add_gpus(const PortSpec& spec, DeviceInventory& facts);

}  // namespace pairqual
