// Small pieces of text that the parts of a watcher share.
#pragma once

#include <string>
#include <string_view>

#include "harness/system/console.hpp"

namespace pairqual {

inline std::string host_of_device(std::string_view device) {
  return std::string{device.substr(0, device.find('/'))};
}

inline void print_watch_notice(bool synthetic, const std::string& line) {
  print_notice((synthetic ? "[synthetic] " : "") + line);
}

}  // namespace pairqual
