# The shipped recipes are compiled into the program, which so finds them wherever it is moved.
file(GLOB recipe_files CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/recipes/*.conf")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${recipe_files})
set(recipe_rows "")
foreach(recipe_file IN LISTS recipe_files)
  cmake_path(GET recipe_file STEM LAST_ONLY recipe_name)
  file(READ "${recipe_file}" recipe_text)
  string(APPEND recipe_rows "      {\"${recipe_name}\", R\"recipe(${recipe_text})recipe\"},\n")
endforeach()
set(shipped_recipes "${CMAKE_CURRENT_BINARY_DIR}/shipped_recipes.cpp")
file(CONFIGURE OUTPUT "${shipped_recipes}" @ONLY CONTENT [[
#include "harness/cli/shipped_recipes.hpp"

std::span<const pairqual::ShippedRecipe> pairqual::shipped_recipes() {
  static constexpr ShippedRecipe all[] = {
@recipe_rows@  };
  return all;
}
]])
target_sources(pairqual_harness PRIVATE "${shipped_recipes}")
