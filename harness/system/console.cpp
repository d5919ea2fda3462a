#include "harness/system/console.hpp"

#include <fmt/core.h>
#include <unistd.h>
#include <cstdio>

#include "base/files.hpp"
#include "base/text.hpp"

namespace pairqual {

void print_result(std::string_view text) {
  write_all(STDOUT_FILENO, text, "standard output");
}

void print_notice(std::string_view text) {
  std::fputs(fmt::format("pairqual: {}\n", printable(text)).c_str(), stderr);
}

}  // namespace pairqual
