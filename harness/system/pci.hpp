// A PCI function's place in its host, from sysfs.
#pragma once

#include <filesystem>

#include "matrix/records/inventory.hpp"

namespace pairqual {

// The PCI function that a device belongs to. A subfunction or a virtio device lies below it.
std::optional<std::filesystem::path> pci_function_of(const std::filesystem::path& device);

// The function itself, or for a virtual one, that which has the link and the port.
std::filesystem::path physical_function_of(const std::filesystem::path& function);

// Sets its address and id, its links, and what is near it.
void add_pci_facts(const std::filesystem::path& function, DeviceInventory& facts);

}  // namespace pairqual
