// Outcomes, numbers and device lists, as other tools and people spell them.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "matrix/records/attempt.hpp"

namespace pairqual {

struct SpeltOutcome {
  Outcome outcome = Outcome::skip;
  FaultKind fault = FaultKind::command;  // if it failed
};

// Throws InputError.
SpeltOutcome read_outcome(std::string_view text);

// A finite number, 0 or more, with a decimal point or comma.
std::optional<double> read_decimal(std::string_view text);

// "8.4", "8,4", "8.4s", "120 ms", "0:03:11". Throws InputError.
Seconds read_seconds(std::string_view text);

// Whether a cell means no value: empty, "-", "n/a", "null"...
bool means_nothing(std::string_view text);

// "[5, 6]", "5 6", "5/6", "mlx5_0;mlx5_1". A spreadsheet's "5.0" is 5. Throws InputError.
std::vector<std::string> read_device_list(std::string_view text);
// With gpu[1-2]/mlx5_0 as its two devices. Throws InputError for brackets that hold more.
std::vector<std::string> written_out(const std::vector<std::string>& devices);
// One device. Throws InputError, naming `role`, for none or several.
std::string read_device(std::string_view role, std::string_view text);

}  // namespace pairqual
