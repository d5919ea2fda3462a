// The files under page/, which the build embeds.
#pragma once

#include <string_view>

namespace pairqual {

extern const std::string_view page_html;
extern const std::string_view page_css;
extern const std::string_view page_script;

}  // namespace pairqual
