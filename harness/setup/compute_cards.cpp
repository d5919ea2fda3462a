#include "harness/setup/compute_cards.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <tuple>

namespace pairqual {
namespace {

struct ModelWeight {
  double gbps = 0;
  bool infiniband = false;
  double best_rate = 0;
  std::size_t ports = 0;
  std::set<std::string> cards;

  void add(const Device& port) {
    const DeviceInventory& facts = port.described.inventory;
    if (!facts.pcie) {
      gbps += facts.rate_gbps.value_or(0);
    } else if (cards.insert(card_of(port)).second) {
      // With its line code, which keeps the sums exact, so that like links tie.
      gbps += facts.pcie->max_speed_gts * facts.pcie->max_width;
    }
    infiniband = infiniband || facts.link_layer == "InfiniBand";
    if (port.usable()) best_rate = std::max(best_rate, facts.rate_gbps.value_or(0));
    ++ports;
  }
};
using ModelWeights = std::map<std::string, ModelWeight>;

std::string heaviest_of(const ModelWeights& models) {
  const auto most = std::ranges::max_element(models, {}, [](const auto& model) {
    const ModelWeight& weight = model.second;
    return std::tuple{weight.gbps, weight.infiniband, weight.best_rate, weight.ports};
  });
  return most == models.end() ? "" : most->first;
}

}  // namespace

ComputeCards::ComputeCards(const Fleet& fleet) {
  ModelWeights all;
  std::map<std::string, ModelWeights> by_host;
  for (const Device& port : fleet.devices) {
    const std::string model = model_of(port.described.inventory);
    all[model].add(port);
    by_host[port.name.host][model].add(port);
  }
  of_the_job_ = heaviest_of(all);
  for (const auto& [host, models] : by_host) by_host_[host] = heaviest_of(models);
}

bool ComputeCards::has(const Device& port) const {
  return by_host_.at(port.name.host) == model_of(port.described.inventory);
}

std::string card_of(const Device& port) {
  const std::string& address = port.described.inventory.pci_address;
  if (address == unknown_fact) return {};
  return port.name.host + " " + address.substr(0, address.rfind('.'));
}

std::string slot_of(const Device& port) {
  const DeviceInventory& facts = port.described.inventory;
  if (facts.pci_address == unknown_fact) return {};
  return fmt::format("{} {} {}", model_of(facts), facts.pci_address, port.name.port);
}

}  // namespace pairqual
