// Finds a host's rows of --topology without trying each row, since a file may have one per device.
#pragma once

#include <map>

#include "matrix/topology/topology.hpp"

namespace pairqual {

class RowsByHost {
 public:
  // `rows` must outlive this.
  explicit RowsByHost(std::span<const TopologyRow> rows);

  // In the order of the file.
  [[nodiscard]] std::vector<const TopologyRow*> about(const std::string& host) const;

 private:
  std::map<std::string, std::vector<const TopologyRow*>> of_one_host_;
  std::vector<const TopologyRow*> of_many_;
};

}  // namespace pairqual
