// Where a survey's facts about a host come from.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "matrix/records/inventory.hpp"

namespace pairqual {

// What this process could take without being killed for it: the lesser of what the host has free
// and what each of its control groups has left. `root` holds proc/ and sys/.
std::optional<std::uint64_t> available_memory(const std::filesystem::path& root);

// How many processors this process can keep busy: the least of its affinity and of its control
// groups' quotas.
std::optional<std::uint32_t> usable_cpus(const std::filesystem::path& root);

// At most how many more processes and threads it can start: the least of `ulimit -u` and of what
// each of its control groups has left.
std::optional<std::uint64_t> available_processes(const std::filesystem::path& root);

// Rises when the kernel kills a process for memory, before that process ends. Only the rise means
// anything: the host and each control group count the same kill.
std::uint64_t out_of_memory_count(const std::filesystem::path& root);

// "sha256:" and the first 16 digits that sha256sum prints. Nothing if the file cannot be read.
std::optional<std::string> file_digest(const std::filesystem::path& file);

// The verbs libraries that this process has really loaded, whatever the package database says:
// `rdma_core`, and the digests of libibverbs, librdmacm and the libraries that hold `addresses`.
std::map<std::string, std::string> library_versions(std::span<const std::uint64_t> addresses);

// The installed packages that bear on RDMA: verbs, drivers, firmware, MPI and the kernel.
// Sets `package_manager` and `packages`, from dpkg's database or else from rpm.
void add_packages(HostInventory& host);

std::map<std::string, std::string> parse_dpkg_status(std::string_view text);
// Lines of "NAME VERSION". Several versions of one package are joined by commas.
std::map<std::string, std::string> parse_rpm_list(std::string_view text);

}  // namespace pairqual
