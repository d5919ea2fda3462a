// Which cards a host's jobs use. Those are never taken for a management port or a spare one.
#pragma once

#include <map>
#include <string>

#include "harness/setup/fleet.hpp"

namespace pairqual {

// The model whose cards together have the most PCIe bandwidth. A count of ports would not do, since
// one management card may have four. Nor would their rates, which a port that is down does not
// have.
class ComputeCards {
 public:
  explicit ComputeCards(const Fleet& fleet);

  // By the cards of its own host, since a job's hosts may be of several kinds.
  [[nodiscard]] bool has(const Device& port) const;
  [[nodiscard]] const std::string& model_of_the_job() const { return of_the_job_; }

 private:
  std::map<std::string, std::string> by_host_;
  std::string of_the_job_;
};

// Equal for the ports of one card. Empty if its PCI address is not known.
std::string card_of(const Device& port);
// Equal for like ports in the same place of their hosts, which are cabled for one purpose. Empty if
// its PCI address is not known.
std::string slot_of(const Device& port);

}  // namespace pairqual
