#include "harness/transport/result.hpp"

#include <fmt/core.h>

#include "base/files.hpp"

namespace pairqual {

Error call_failed(std::string_view call, int number) {
  return {.message = fmt::format("{}: {}", call, error_text(number)), .number = number};
}

Error environment_error(std::string message, std::string remedy) {
  return {std::move(message), Error::Blame::environment, std::move(remedy)};
}

Error unsupported(std::string message) {
  return {std::move(message), Error::Blame::unsupported};
}

}  // namespace pairqual
