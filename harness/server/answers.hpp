// The answer at each path, from what is in memory.
#pragma once

#include <string_view>

#include "harness/server/board.hpp"
#include "harness/server/http/http.hpp"
#include "harness/server/served_files.hpp"

namespace pairqual {

// What the server knows at the moment of a request.
struct WatcherState {
  const Board& board;
  const ServedFiles& files;
  Seconds board_age{};
  Seconds silence{};  // since the watcher last made progress
  Seconds alive_timeout{};
};

HttpAnswer answer_to(std::string_view target, const WatcherState& state);

}  // namespace pairqual
