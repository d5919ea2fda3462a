// What every device call returns: its value, or what went wrong and whose fault that is.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <variant>

#include "base/end.hpp"
#include "base/fields.hpp"

namespace pairqual {

struct Error {
  enum class Blame : std::uint8_t {
    device,       // this end's device refused
    path,         // the peer could not be reached
    environment,  // limits, addressing or permissions: never a bad pair
    unsupported,  // the device lacks the feature
  };

  std::string message;
  Blame blame = Blame::device;
  std::string remedy;   // for the environment's errors; the same for all errors of one cause
  std::string command;  // for the remedy
  int number = 0;       // errno, where there is one

  void fields(auto& field) { BY_NAME(field, message, blame, remedy, command); }
};
constexpr auto names_of(Error::Blame) {
  return names("device", "path", "environment", "unsupported");
}

// "CALL: No such device".
Error call_failed(std::string_view call, int number);
Error environment_error(std::string message, std::string remedy, std::string command = "");
Error unsupported(std::string message);
Error no_inline_data(std::uint32_t bytes);
Error second_backend_fails(const std::string& how);

inline constexpr const char* memlock_remedy =
    "raise the memlock limit: in this shell, in /etc/security/limits.conf for a login, with "
    "LimitMEMLOCK for a service, or with --ulimit memlock=-1 for a container";
inline constexpr const char* memlock_command = "ulimit -l unlimited";

template <class T = std::monostate>
class [[nodiscard]] Result {
 public:
  Result() = default;
  Result(T value) : content_{std::move(value)} {}
  Result(Error error) : content_{std::move(error)} {}

  [[nodiscard]] bool ok() const { return content_.index() == 0; }
  [[nodiscard]] const Error& error() const { return std::get<Error>(content_); }
  T& operator*() { return std::get<T>(content_); }
  const T& operator*() const { return std::get<T>(content_); }
  T* operator->() { return &**this; }
  const T* operator->() const { return &**this; }

 private:
  std::variant<T, Error> content_;
};

}  // namespace pairqual
