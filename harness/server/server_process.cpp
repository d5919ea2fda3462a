#include "harness/server/server_process.hpp"

#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <mutex>
#include <thread>

#include "base/json.hpp"
#include "harness/server/answers.hpp"
#include "harness/server/link.hpp"
#include "harness/system/channel.hpp"
#include "harness/system/child_process.hpp"
#include "harness/system/console.hpp"

namespace pairqual {
namespace {

struct ServerKnowledge {
  ServerNews news;
  ServedFiles files = files_before_first_round();
};

// Files are read in a thread of their own, so that a file system that hangs holds up no answer.
class NewsReader {
 public:
  explicit NewsReader(std::filesystem::path folder) : folder_{std::move(folder)} {}

  [[nodiscard]] std::shared_ptr<const ServerKnowledge> known() const {
    const std::scoped_lock lock{mutex_};
    return known_;
  }

  // Until the watcher has gone.
  void follow() {
    Channel channel{FileDescriptor{server_news_descriptor}};
    while (!channel.closed()) {
      pollfd events = channel.wanted_events();
      wait_for_events({&events, 1}, Seconds{60});
      std::optional<std::string> newest;
      while (auto line = channel.receive()) newest = std::move(line);
      if (newest) learn(from_json_line<ServerNews>(*newest));
    }
  }

 private:
  void learn(ServerNews news) {
    const auto before = known();
    const bool is_same = news.editions == before->news.editions && before->files.problem.empty();
    auto next = std::make_shared<const ServerKnowledge>(
        ServerKnowledge{std::move(news), is_same ? before->files : read_served_files(folder_)});
    const std::scoped_lock lock{mutex_};
    known_ = std::move(next);
  }

  std::filesystem::path folder_;
  mutable std::mutex mutex_;
  std::shared_ptr<const ServerKnowledge> known_ = std::make_shared<const ServerKnowledge>();
};

// Either thread ends the process, with no destructor that the other could meet.
[[noreturn]] void end_server_after(const std::function<void()>& work) {
  try {
    work();
  } catch (const std::exception& error) {
    print_notice(std::string{"the health server: "} + error.what());
    std::_Exit(static_cast<int>(ExitCode::incomplete));
  }
  std::_Exit(0);
}

}  // namespace

void run_health_server(const std::filesystem::path& folder, Seconds alive_timeout) {
  bind_life_to_parent();
  std::signal(SIGHUP, SIG_IGN);
  // It also serves where its priority cannot be lowered.
  [[maybe_unused]] const int niceness = nice(10);
  const Pulse pulse{FileDescriptor{server_pulse_descriptor}};
  const FileDescriptor listener{server_listener_descriptor};
  NewsReader reader{folder};
  std::thread{end_server_after, [&] { reader.follow(); }}.detach();
  end_server_after([&] {
    serve_http(listener, [&](std::string_view target) {
      const auto known = reader.known();
      return answer_to(target, {.board = known->news.board,
                                .files = known->files,
                                .board_age = steady_time() - known->news.told,
                                .silence = pulse.silence(),
                                .alive_timeout = alive_timeout});
    });
  });
}

}  // namespace pairqual
