// Which GPU holds a NIC's buffers, and what lies between the two.
#pragma once

#include <filesystem>

#include "harness/system/result.hpp"
#include "matrix/records/inventory.hpp"

namespace pairqual {

// `usable` are the cards that the job may use, with only their numbers and addresses. `choice` is a
// value of --memory. The answer depends on no other NIC, so a run of one pair meets the same card.
// `root` holds proc/ and sys/. An error is the environment's.
Result<GpuPath> choose_gpu(const std::filesystem::path& root, const std::string& nic_name,
                           const std::string& nic_address, const std::string& choice,
                           std::vector<GpuPath> usable);

}  // namespace pairqual
