#include "harness/cards/library.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

namespace pairqual {

CardLibrary::CardLibrary(const char* file)
    : file_{file}, handle_{dlopen(file, RTLD_LAZY | RTLD_LOCAL)} {
  if (handle_ == nullptr) problem_ = fmt::format("cannot load {} ({})", file, dlerror());
}

void* CardLibrary::find(const char* name, bool required) {
  if (handle_ == nullptr) return nullptr;
  void* const found = dlsym(handle_, name);
  if (address_ == 0) address_ = reinterpret_cast<std::uintptr_t>(found);
  if (found == nullptr && required && problem_.empty())
    problem_ = fmt::format("{} is too old: it has no {}", file_, name);
  return found;
}

}  // namespace pairqual
