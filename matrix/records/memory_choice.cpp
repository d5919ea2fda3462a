#include "matrix/records/memory_choice.hpp"

#include <fmt/format.h>

#include "base/errors.hpp"
#include "base/regex.hpp"
#include "base/text.hpp"

namespace pairqual {

std::string usual_memory_choice(std::string_view text) {
  constexpr std::string_view prefix = "cuda:";
  // lspci leaves out the domain, and nvidia-smi gives it eight digits.
  static const BuiltInRegex address{R"(^([0-9a-f]{4,8}:)?[0-9a-f]{2}:[0-9a-f]{2}\.[0-7]$)"};
  std::string choice = lower_case(trim(text));
  if (choice == host_memory_choice || choice == "cuda") return choice;
  const std::string card = choice.starts_with(prefix) ? choice.substr(prefix.size()) : "";
  if (const auto number = to_number(card)) return fmt::format("cuda:{}", *number);
  if (!address.matches(card)) {
    throw InputError(fmt::format(
        "'{}' is not host, cuda, or cuda with a card, as in cuda:3 or cuda:0000:17:00.0", text));
  }
  const std::size_t bus = card.size() - std::string_view{"17:00.0"}.size();
  return fmt::format("cuda:{:04x}:{}",
                     bus == 0 ? 0 : to_number(card.substr(0, bus - 1), 16).value(),
                     card.substr(bus));
}

std::string gpu_memory_of(Variant variant) {
  std::string choice = variant.values()[memory_setting];
  return choice == host_memory_choice ? "" : choice;
}

Variant without_memory(Variant variant) {
  Variant::Values values = variant.values();
  values.erase(memory_setting);
  return Variant{values};
}

std::string_view via_text(GpuVia via) {
  switch (via) {
    case GpuVia::pcie_switch: return "through a PCIe switch";
    case GpuVia::processor: return "through the processor";
    case GpuVia::two_processors: return "through two processors";
    case GpuVia::unknown: break;
  }
  return "by a way that the host does not show";
}

}  // namespace pairqual
