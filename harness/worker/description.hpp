// What a worker tells of its device before a run.
#pragma once

#include "harness/protocol/worker_messages.hpp"

namespace pairqual {

DeviceReply describe_device(Transport& device);

}  // namespace pairqual
