#include "harness/system/module.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <filesystem>

#include "base/errors.hpp"
#include "harness/system/proc_files.hpp"

namespace pairqual {
namespace {

std::filesystem::path module_folder() {
  const std::filesystem::path home = program_folder();
  std::error_code absent;
  const bool is_built_here = std::filesystem::is_directory(home / "lib/pairqual", absent);
  return (is_built_here ? home : home.parent_path()) / "lib/pairqual";
}

}  // namespace

Module::Module(std::string_view name) {
  const std::filesystem::path file = module_folder() / fmt::format("{}.so", name);
  std::error_code unreadable;
  exists_ = std::filesystem::exists(file, unreadable) || unreadable;
  if (!exists_) {
    problem_ = fmt::format("this installation of pairqual has no {}", file.string());
    return;
  }
  handle_ = dlopen(file.c_str(), RTLD_LAZY | RTLD_GLOBAL);
  if (handle_ == nullptr) problem_ = fmt::format("cannot load {}: {}", name, dlerror());
}

const void* Module::address_of(std::string_view name) const {
  if (handle_ == nullptr) throw EnvironmentError(problem_);
  const void* const address = dlsym(handle_, fmt::format("pairqual_{}", name).c_str());
  if (address != nullptr) return address;
  throw EnvironmentError(
      fmt::format("a module is from another build of pairqual; install it again ({})", dlerror()));
}

}  // namespace pairqual
