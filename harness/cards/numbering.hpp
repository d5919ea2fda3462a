// A runtime counts only the cards that a job may see, from 0. Health and locks belong to the
// physical card, so these find the number that it has on its host.
#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>

#include "harness/cards/runtime.hpp"

namespace pairqual {

// From a value such as that of ASCEND_RT_VISIBLE_DEVICES. Gives false, and changes nothing, unless
// it has a number of its own for each card.
bool number_by_list(std::span<VisibleCard> cards, const std::optional<std::string>& visible);

// As nvidia-smi does on the host: in the order of the PCI bus. `driver` is the driver's folder in
// sysfs, which has every GPU, also in a container or a Slurm job.
void number_by_bus(std::span<VisibleCard> cards, const std::filesystem::path& driver,
                   const std::optional<std::string>& visible);

// 0000:3b:00.0 for 00000000:3B:00.0. Empty for what is not an address.
std::string as_in_sysfs(std::string_view pci_address);

// In groups of 8, 4, 4, 4 and 12 digits.
std::string uuid_text(std::span<const std::byte, 16> uuid);

}  // namespace pairqual
