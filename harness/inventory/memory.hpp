#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

namespace pairqual {

// What this process could take without being killed for it: the lesser of what the host has free
// and what each of its control groups has left. `root` holds proc/ and sys/.
std::optional<std::uint64_t> available_memory(const std::filesystem::path& root);

}  // namespace pairqual
