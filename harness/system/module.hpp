// Loads one of harness/modules/, and with it the host's libraries that it links.
#pragma once

#include <string>
#include <string_view>

namespace pairqual {

class Module {
 public:
  // From lib/pairqual/, beside the program or beside its bin/. It is never unloaded. Its libraries
  // join the program's own, so that their plug-ins and a preloaded wrapper find them.
  explicit Module(std::string_view name);

  // Empty if it is loaded.
  [[nodiscard]] const std::string& problem() const { return problem_; }
  // False if this installation has no such module.
  [[nodiscard]] bool exists() const { return exists_; }

  // The module's variable pairqual_NAME. Throws EnvironmentError.
  template <class Type>
  [[nodiscard]] const Type& get(std::string_view name) const {
    return *static_cast<const Type*>(address_of(name));
  }

 private:
  [[nodiscard]] const void* address_of(std::string_view name) const;

  void* handle_ = nullptr;
  bool exists_ = false;
  std::string problem_;
};

}  // namespace pairqual
