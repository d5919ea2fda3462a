#include "base/enum_names.hpp"

#include <fmt/core.h>

#include "base/errors.hpp"
#include "base/text.hpp"

namespace pairqual {

void throw_unknown(std::string_view what, std::string_view name,
                   std::span<const std::string_view> valid) {
  throw InputError(fmt::format("unknown {} '{}'; valid: {}", what, name, join(valid, ", ")));
}

}  // namespace pairqual
