// What passes from a watcher to the process of its server.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

#include "base/files.hpp"
#include "harness/server/board.hpp"

namespace pairqual {

// The server's descriptors.
inline constexpr int server_listener_descriptor = 3;
inline constexpr int server_news_descriptor = 4;
inline constexpr int server_pulse_descriptor = 5;

// A clock that both processes share, and that nobody sets.
Seconds steady_time();

// When the watcher last made progress. It is in shared memory, so telling wakes nobody.
class Pulse {
 public:
  // Both throw EnvironmentError.
  static Pulse create();
  explicit Pulse(FileDescriptor memory);

  void beat() { last_->store(steady_time().count()); }
  [[nodiscard]] Seconds silence() const { return steady_time() - Seconds{last_->load()}; }
  [[nodiscard]] int descriptor() const { return memory_.get(); }

 private:
  using Cell = std::atomic<double>;
  static_assert(Cell::is_always_lock_free);

  FileDescriptor memory_;
  std::shared_ptr<Cell> last_;
};

// Only the newest counts, so any may be left out, or sent again to a new server.
struct ServerNews {
  Board board;
  Seconds told{};              // the steady_time() from which the board's times count
  std::uint64_t editions = 0;  // how many boards have had files

  void fields(auto& field) { BY_NAME(field, board, told, editions); }
};

}  // namespace pairqual
