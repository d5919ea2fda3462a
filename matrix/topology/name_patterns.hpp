// Names of hosts and devices as users write them in tables and flags, in any letter case.
//
// A pattern has a shell's *, ? and [...], and Slurm's numbers in brackets: gpu[01-16,20]. Brackets
// that both could have written mean what they mean to a shell, so gpu[12] is gpu1 or gpu2. After a
// leading zero they have both meanings: gpu[01] is also gpu01.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "matrix/topology/device_name.hpp"

namespace pairqual {

// As split(), at each of `separators` that is not within brackets.
std::vector<std::string> split_list(std::string_view list, std::string_view separators = ",");

// Throws InputError for numbers in brackets that are no list, such as [16-01]. So may the rest.
void check_pattern(std::string_view pattern);

// No range is written out, so its size does not matter.
bool name_matches(const std::string& pattern, const std::string& name);

// Whether it has patterns and nothing else, unlike "not gpu01", "gpu01 (old)", "^gpu01,gpu02" and
// "gpu01 - gpu04". Between spaces, a name needs a digit or a wildcard.
bool is_plain_list(std::string_view list);

// `hosts` is a plain list, or else one name. Either side may lack the end of the other's domain: a
// is a.site1, which is not a.site2. An IP address has no domain.
bool host_matches(const std::string& hosts, const std::string& host);

// Whether `full` is `name` and then a domain.
bool adds_domain(std::string_view name, std::string_view full);
// What all spellings of a host have in common: its name in lower case, without a domain.
std::string short_host_name(std::string_view host);

// No host means every host, and a number means the device whose name ends in it.
bool device_matches(const DeviceName& pattern, const DeviceName& device);

// Whether it has only names and numbers in brackets, and no wildcard.
bool is_name_list(std::string_view list);
// The names of such a list in Slurm's order, unless there are more than `limit`.
std::optional<std::vector<std::string>> names_in(std::string_view list, std::size_t limit);
// The names of a list in one of Slurm's own files, where gpu[12] is gpu12. Throws InputError if it
// is no such list, or has more than `limit`.
std::vector<std::string> slurm_names_in(std::string_view list, std::size_t limit);

}  // namespace pairqual
