// What `doctor` asks a host about: the things that belong to the chosen ports.
#pragma once

#include <string>
#include <vector>

#include "base/fields.hpp"

namespace pairqual {

struct HealthRequest {
  std::vector<std::string> ports;  // device[:port]
  std::vector<std::string> ethernet_interfaces;
  std::vector<std::string> cards;  // PCI addresses
  std::vector<std::string> gpus;   // likewise
  std::vector<std::string> parent_drivers;

  void fields(auto& field) {
    BY_NAME(field, ports, ethernet_interfaces, cards, gpus, parent_drivers);
  }
};

}  // namespace pairqual
