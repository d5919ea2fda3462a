// The values that go into a user's command, and the table of figures that comes out of it.
#pragma once

#include "harness/runners/runner_options.hpp"
#include "harness/setup/fleet.hpp"
#include "matrix/records/attempt.hpp"

namespace pairqual {

// Those that depend only on the pair, by name.
std::map<std::string, std::string> placeholders_of(const Fleet& fleet, Pair pair);

// One attempt for each row of `whole`, which has passed. It has `earlier_parts` other parts.
std::vector<Attempt> attempts_of_rows(std::span<const SizeRow> rows, const ExecOptions& exec,
                                      const Attempt& whole, std::size_t earlier_parts);

}  // namespace pairqual
