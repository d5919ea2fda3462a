// --expect: a site's table of approved versions.
#pragma once

#include <span>

#include "harness/doctor/examination.hpp"

namespace pairqual::doctor {

// One row. All but the component are patterns, and an empty host, device or board fits any.
struct Approval {
  std::string component;
  std::string version;
  std::string host;
  std::string device;
  std::string board;
};

// Throws InputError, also for a table with no row.
std::vector<Approval> parse_approvals(std::string_view text);
// The same, and the error names the file.
std::vector<Approval> read_approvals(const std::string& path);

// Of the rows for one component that fit a host or device, any may match. Gives how many versions
// were compared.
std::uint64_t check_approvals(std::span<const HostFacts> hosts, std::span<const Approval> approvals,
                              Complaints& found);

}  // namespace pairqual::doctor
