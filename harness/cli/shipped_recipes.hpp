// The files recipes/*.conf, which cmake/recipes.cmake compiles into the program.
#pragma once

#include <span>
#include <string_view>

namespace pairqual {

struct ShippedRecipe {
  std::string_view name;
  std::string_view text;
};

std::span<const ShippedRecipe> shipped_recipes();

}  // namespace pairqual
