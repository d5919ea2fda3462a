// --vary: reading its values, and making a case of each variant.
#pragma once

#include "harness/cli/command.hpp"
#include "harness/conductor/session.hpp"

namespace pairqual {

// One --vary. Its values are in the order typed, and a range is written out.
struct VariedName {
  std::string name;
  std::vector<std::string> values;
};
using VariedNames = std::vector<VariedName>;

Flag& declare_vary_flag(Flags& flags, const char* help, VariedNames& into, RecordOptions& record);

// Every combination. The last name changes fastest. Throws InputError if there are too many.
std::vector<Variant::Values> product_of(const VariedNames& varied);

// For `exec`, once its one case and its workload are set. Throws InputError.
void vary_command(const VariedNames& varied, RunOptions& options);

// Throws InputError if a hook has {NAME}, which would reach its shell in place of the value.
void check_hooks(const VariedNames& varied, const RunOptions& options);

}  // namespace pairqual
