#include "harness/system/result.hpp"

#include <fmt/format.h>

#include "base/files.hpp"
#include "base/units.hpp"

namespace pairqual {

Error call_failed(std::string_view call, int number) {
  return {.message = fmt::format("{}: {}", call, error_text(number)), .number = number};
}

Error environment_error(std::string message, std::string remedy, std::string command) {
  return {std::move(message), Error::Blame::environment, std::move(remedy), std::move(command)};
}

Error unsupported(std::string message) {
  return {std::move(message), Error::Blame::unsupported};
}

Error no_inline_data(std::uint32_t bytes) {
  return unsupported("the device does not accept inline data of " + format_size(bytes));
}

}  // namespace pairqual
