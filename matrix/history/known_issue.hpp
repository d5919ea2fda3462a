// A fault that someone is tracking. Until it expires, it is shown and does not fail the check.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/units.hpp"

namespace pairqual {

struct KnownIssue {
  // One device, for all its pairs, or two. Each is a pattern, with or without a host, or a number.
  std::vector<std::string> devices;
  bool directed = false;  // the first is the initiator
  std::string host;       // patterns, for one device at least and for those that name none
  std::string cases;      // a glob; empty for any
  Timestamp expires;      // the last instant at which it holds
  std::string note;

  // An attempt with no direction may have failed in either.
  [[nodiscard]] bool covers(const std::string& initiator, const std::string& target,
                            bool has_direction) const;
  [[nodiscard]] bool covers_case(const std::string& name) const;
  // Whether each of its devices may be on one of them.
  [[nodiscard]] bool is_about_any_of(std::span<const std::string> hosts) const;
  // "node1: 5 -> 6, put.* (ticket 12)".
  [[nodiscard]] std::string description() const;
};

}  // namespace pairqual
