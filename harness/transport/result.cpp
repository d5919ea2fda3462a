#include "harness/transport/result.hpp"

#include <fmt/format.h>

#include "base/files.hpp"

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

}  // namespace pairqual
