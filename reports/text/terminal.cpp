#include "reports/text/terminal.hpp"

#include <sys/ioctl.h>
#include <unistd.h>
#include <algorithm>
#include <cstdlib>

#include "reports/text/text_layout.hpp"
#include "reports/text/wording.hpp"

namespace pairqual {

namespace {

std::string_view variable(const char* name) {
  const char* const value = std::getenv(name);
  return value == nullptr ? "" : value;
}

}  // namespace

RenderOptions terminal_options(int descriptor) {
  RenderOptions options;
  if (isatty(descriptor) == 0) return options;
  options.colour = variable("NO_COLOR").empty() && variable("TERM") != "dumb";
  winsize window{};
  if (ioctl(descriptor, TIOCGWINSZ, &window) == 0 && window.ws_col > 0) {
    options.width = std::max<std::size_t>(window.ws_col, 40);
  }
  return options;
}

std::string coloured(std::string_view text, Status status, bool colour) {
  // In the order of Status.
  constexpr auto styles = names("1;31", "1;35", "33", "33", "32", "2");
  if (!colour) return std::string{text};
  return fmt::format("\x1b[{}m{}\x1b[0m", styles.at(static_cast<std::size_t>(status)), text);
}

std::string headed(const std::string& word, Status status, std::string_view text,
                   const RenderOptions& options) {
  return coloured(word, status, options.colour) +
         paragraph(word + "  ", text, options.width).substr(word.size());
}

std::string finding_text(const Finding& finding, const RenderOptions& options) {
  std::string text = headed(heading_of(finding), tone_of(finding), finding.summary, options);
  const std::vector<Observation> lines = finding.lines();
  std::size_t label_columns = 0;
  for (const Observation& line : lines) {
    label_columns = std::max(label_columns, columns_of(one_line(line.label)));
  }
  for (const Observation& line : lines) {
    const std::string lead = "      " + pad_right(one_line(line.label), label_columns + 2);
    text += text_and_command(lead, line.text, line.command, options.width);
  }
  return text;
}

}  // namespace pairqual
