// A fault that someone is tracking. Until it expires, it is shown and does not fail the check.
#pragma once

#include <string>
#include <vector>

#include "base/units.hpp"

namespace pairqual {

struct KnownIssue {
  // One device, for all its pairs, or two. Each is a glob, with or without a host, or a number.
  std::vector<std::string> devices;
  bool directed = false;  // the first is the initiator
  std::string host;       // a glob for the devices that name none; empty for any
  std::string cases;      // a glob; empty for any
  Timestamp expires;      // the last instant at which it holds
  std::string note;

  // An attempt with no direction may have failed in either.
  [[nodiscard]] bool covers(const std::string& initiator, const std::string& target,
                            bool has_direction) const;
  [[nodiscard]] bool covers_case(const std::string& name) const;
  // "node1: 5 -> 6, put.* (ticket 12)".
  [[nodiscard]] std::string description() const;
};

}  // namespace pairqual
