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

Error second_backend_fails(const std::string& how) {
  return environment_error("the second backend does not work even alone: " + how,
                           "test libfabric by itself with --backend libfabric: --provider shm "
                           "within a host, and --provider tcp between hosts");
}

Error no_inline_data(std::uint32_t bytes) {
  return unsupported("the device does not accept inline data of " + format_size(bytes));
}

}  // namespace pairqual
