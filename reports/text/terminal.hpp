// Text for a terminal: its width and colours, and a finding as it is shown there.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "matrix/records/summary.hpp"

namespace pairqual {

// These bear only on text for a terminal.
struct RenderOptions {
  bool colour = false;
  std::size_t width = 80;
};

// Colour and the window's width only on a terminal, and no colour under NO_COLOR or TERM=dumb.
RenderOptions terminal_options(int descriptor);

// `text` must be printable already.
std::string coloured(std::string_view text, Status status, bool colour);

// A paragraph behind a coloured word.
std::string headed(const std::string& word, Status status, std::string_view text,
                   const RenderOptions& options);

std::string finding_text(const Finding& finding, const RenderOptions& options);

}  // namespace pairqual
