#include "harness/transport/cards/card_backends.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "harness/transport/cards/card_transport.hpp"

namespace pairqual {
namespace {

constexpr auto card_ignores = names("--mtu", "--gid-index", "--qp-timeout", "--retry-count", "--sl",
                                    "--tclass", "--pkey-index", "--no-relaxed-ordering");

template <MemoryKind kind>
PortList list_card_ports(const PortQuery& /*query*/) {
  const Result<std::vector<VisibleCard>> cards = list_cards(kind);
  if (!cards.ok()) return {.why_none = cards.error().message + "; " + cards.error().remedy};
  PortList list;
  for (const VisibleCard& card : *cards) add_once(list.ports, std::to_string(card.number));
  std::ranges::sort(list.ports, natural_less);
  for (const std::string& port : list.ports) list.link_layers[port] = name_of(kind);
  return list;
}

template <MemoryKind kind>
constexpr Backend card_backend(std::string_view help, std::string_view tested) {
  return {.name = name_of(kind),
          .help = help,
          .tested = tested,
          .ignored_flags = card_ignores,
          .pins_memory = false,
          .list_ports = list_card_ports<kind>,
          .driver_addresses = [] { return std::vector{load_runtime(kind)->library().address()}; },
          .make_transport = [](const PortSpec& spec) -> std::unique_ptr<Transport> {
            return std::make_unique<CardTransport>(kind, spec.device);
          },
          .devices_are_cards = true,
          .limits = &copy_limits};
}

}  // namespace

constexpr Backend cuda_backend = card_backend<MemoryKind::cuda>(
    "copies between NVIDIA GPUs", "copies between GPUs by the CUDA driver, and no NIC");
constexpr Backend ascend_backend = card_backend<MemoryKind::ascend>(
    "copies between Ascend cards", "the cards' copy engine, and no URMA queue or NIC");

}  // namespace pairqual
