// A history's trends in a few lines, for the terminal and for Markdown.
#pragma once

#include <string>

#include "matrix/records/summary.hpp"
#include "reports/text/terminal.hpp"

namespace pairqual {

// Both are empty where there is no trend.
std::string trend_text(const Summary& summary, const RenderOptions& options);
std::string trend_markdown(const Summary& summary);

}  // namespace pairqual
