// Each endpoint of the shm provider is a file of about 16 MiB in /dev/shm, which libfabric removes
// only if the endpoint is closed.
#pragma once

#include <string>

#include "harness/system/result.hpp"

namespace pairqual {

// The name for one more endpoint. However this process ends, a watcher then removes the file. If
// the watcher is killed too, the next process that calls this does.
Result<std::string> name_for_shm_endpoint();

}  // namespace pairqual
