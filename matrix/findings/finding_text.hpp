// Phrases that all kinds of finding share.
#pragma once

#include <string>
#include <vector>

#include "base/statistics.hpp"
#include "matrix/outcomes/outcomes.hpp"
#include "matrix/records/finding.hpp"

namespace pairqual::diagnosis {

std::vector<std::string> device_names(const AttemptTable& table,
                                      const std::vector<DeviceIndex>& devices);
// Each once, as first met.
std::vector<std::string> case_names(const std::vector<const Row*>& rows);
// "A -> B", or "A <-> B" if it is undirected.
std::string link_name(const AttemptTable& table, Link link);
// How many attempts they are, with those that they stand for.
std::uint64_t total_weight(const std::vector<const Row*>& rows);
// "0 of 4 attempts passed".
std::string passed_of(Tally tally);
// The same, but a program's tests are counted apart from the launches that ran them:
// "0 of 3 launches passed (0 of 6 tests)".
std::string passed_of(const AttemptTable& table, const std::vector<const Row*>& passed,
                      const std::vector<const Row*>& failed);
// One test of a program that `exec` ran, and not the whole.
bool is_part_of_a_launch(const AttemptTable& table, const Row& row);

// The standing finding that names this device and no other, or null.
Finding* finding_on(const std::string& device, std::vector<Finding>& findings);
// Of a finding on one role of a device.
void widen_to_the_device(Finding& finding);
// Whether it began earlier, as far as is known.
bool precedes(const Row* left, const Row* right);
// Sets the first fault and the commands that reproduce and explain it.
void cite_first_fault(const AttemptTable& table, const Row& failure, Finding& finding);

}  // namespace pairqual::diagnosis
