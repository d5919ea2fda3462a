// A value of --memory. A case in a GPU's memory is always a variant, such as put.1k[memory=cuda],
// so nothing that is counted by case can pool two kinds of memory.
#pragma once

#include <string>
#include <string_view>

#include "matrix/records/inventory.hpp"
#include "matrix/records/variant.hpp"

namespace pairqual {

inline constexpr const char* memory_setting = "memory";
inline constexpr const char* host_memory_choice = "host";

// host, cuda, cuda:3 or cuda:0000:17:00.0, in one spelling. Throws InputError.
std::string usual_memory_choice(std::string_view text);

// For a native case. Empty if it is in host memory.
std::string gpu_memory_of(Variant variant);
Variant without_memory(Variant variant);

// "through a PCIe switch".
std::string_view via_text(GpuVia via);

}  // namespace pairqual
