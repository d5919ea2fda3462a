// Which pairqual this is. The build writes the definitions.
#pragma once

#include <string_view>

namespace pairqual {

std::string_view pairqual_version();
// With "-dirty" if the checkout had changes; "unknown" if it was not built from a git checkout.
std::string_view pairqual_commit();

}  // namespace pairqual
