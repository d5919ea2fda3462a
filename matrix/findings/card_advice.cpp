#include "matrix/findings/card_advice.hpp"

#include <algorithm>

#include "matrix/topology/cards.hpp"

namespace pairqual::diagnosis {

const RunRecord& run_of(const AttemptTable& table, const Row& row) {
  return table.runs()[row.run].record;
}

bool is_of_cards(const AttemptTable& table, const Row& row) {
  return copies_between_cards(run_of(table, row));
}

bool is_of_cards(const Accusation& accused) {
  return std::ranges::all_of(accused.bad, [&](const Result* bad) {
    return is_of_cards(accused.outcomes.table(), *bad->row);
  });
}

const char* next_step_for_cards(Part part) {
  switch (part) {
    case Part::pair:
      return "check the link between these two cards with the vendor's tool (nvidia-smi or "
             "npu-smi), and read the driver's log. A pass with another peer does not show that "
             "this path works";
    case Part::device:
      return "check the card's health and its links with the vendor's tool (nvidia-smi or "
             "npu-smi), and read the driver's log";
    case Part::workload:
      return "compare driver, firmware and runtime versions with a system where it works";
    case Part::island:
    case Part::cut:
      return "compare these groups with the host's map of its cards (nvidia-smi topo -m, or "
             "npu-smi info -t topo). If they are apart by design, give them with --groups";
    default:
      return "check what the host's cards share: the driver, the runtime, and the switch chips "
             "between them. Over PCIe, ACS or the IOMMU can stop copies. With --pairs loopback "
             "each card copies to itself; if that fails too, check the software";
  }
}

const char* doubt_about_cards(Part part) {
  switch (part) {
    case Part::pair: return "either card, or the link between them";
    case Part::device: return "the card, its links or its driver";
    case Part::island: return "a fault in each of these cards";
    case Part::cut: return "isolation by design";
    default: return "the driver, the runtime, or a setting of the host";
  }
}

}  // namespace pairqual::diagnosis
