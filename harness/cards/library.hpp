// A vendor's library, loaded by its name, and its functions. Each of them returns 0 or an error.
#pragma once

#include <cstdint>
#include <string>

namespace pairqual {

// What one call to a runtime gave.
struct CardStatus {
  const char* call = "";
  int code = 0;

  [[nodiscard]] bool ok() const { return code == 0; }
};

class CardLibrary {
 public:
  // It is never unloaded.
  explicit CardLibrary(const char* file);

  // Empty if it is loaded and has every function that was required.
  [[nodiscard]] const std::string& problem() const { return problem_; }
  // Of some function, or 0.
  [[nodiscard]] std::uint64_t address() const { return address_; }

  // Null if it has no such function.
  void* find(const char* name, bool required);

 private:
  const char* file_;
  void* handle_;
  std::string problem_;
  std::uint64_t address_ = 0;
};

template <class... Arguments>
class CardFunction {
 public:
  CardFunction(CardLibrary& library, const char* name, bool required = true)
      : name_{name},
        function_{reinterpret_cast<int (*)(Arguments...)>(library.find(name, required))} {}

  explicit operator bool() const { return function_ != nullptr; }
  CardStatus operator()(Arguments... arguments) const { return {name_, function_(arguments...)}; }

 private:
  const char* name_;
  int (*function_)(Arguments...);
};

// For a CardFunction that older libraries lack.
inline constexpr bool if_there = false;

}  // namespace pairqual
