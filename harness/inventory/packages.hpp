// The installed packages that bear on RDMA: verbs, drivers, firmware, MPI and the kernel.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "matrix/records/inventory.hpp"

namespace pairqual {

// Sets `package_manager` and `packages`, from dpkg's database or else from rpm.
void add_packages(HostInventory& host);

std::map<std::string, std::string> parse_dpkg_status(std::string_view text);
// Lines of "NAME VERSION". Several versions of one package are joined by commas.
std::map<std::string, std::string> parse_rpm_list(std::string_view text);

}  // namespace pairqual
