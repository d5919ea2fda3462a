// --recipe: the flags and the command for a known tool. docs/recipes.md describes the files.
#pragma once

#include "harness/cli/command.hpp"

namespace pairqual {

void declare_recipe_flag(Flags& flags);

// After parsing: replaces --recipe in `given` with the flags that it stands for, and builds the
// command around the user's `words`, or around each --step in `given`. A run so records all that it
// needs, and never reads the recipe again. Does nothing without --recipe. Throws InputError.
void apply_recipe(const Flags& flags, GivenFlags& given, std::vector<std::string>& words);

}  // namespace pairqual
