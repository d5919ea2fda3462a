// The two ways in which a command gives up. Each maps to one exit code.
#pragma once

#include <stdexcept>

namespace pairqual {

enum class ExitCode { pass = 0, fail = 1, bad_input = 2, incomplete = 3 };

// A bad flag or input file: exit 2. The message names the cause and, where it can, the valid
// values.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// The machine keeps the command from doing its work (no device, a full disk): exit 3.
class EnvironmentError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace pairqual
