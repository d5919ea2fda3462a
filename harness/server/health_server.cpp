#include "harness/server/health_server.hpp"

#include <fmt/format.h>
#include <sys/socket.h>

#include "base/json.hpp"
#include "harness/server/link.hpp"
#include "harness/server/listener.hpp"
#include "harness/system/channel.hpp"
#include "harness/system/child_process.hpp"
#include "harness/system/console.hpp"

namespace pairqual {
namespace {

// The watcher owns the socket, so the port stays its own while a server is replaced.
class ServerHandle final : public HealthServer {
 public:
  ServerHandle(const ListenAddress& address, const std::filesystem::path& folder,
               Seconds alive_timeout)
      : listener_{listen_on(address)},
        arguments_{"pairqual", "health-server", folder.string(),
                   fmt::format("{:f}", alive_timeout.count())} {
    start();
  }
  // This frees the port at once, though the server takes a moment to end.
  ~ServerHandle() override {
    process_.reset();
    shutdown(listener_.socket.get(), SHUT_RDWR);
  }

  [[nodiscard]] std::string url() const override { return listener_.url; }

  void note_progress() override { pulse_.beat(); }

  void publish(const Board& board) override {
    news_ = {board, steady_time(), news_.editions + (board.has_files ? 1 : 0)};
    is_news_sent_ = false;
    send();
  }

  void attend() override {
    if (const auto ending = process_ ? process_->exit_status() : std::nullopt) {
      print_notice(
          fmt::format("the health server ended with {}, and is started again", ending->text()));
      process_.reset();
    }
    if (!process_ && steady_time() - started_ >= restart_pause) {
      try {
        start();
      } catch (const EnvironmentError& error) {
        print_notice(fmt::format("the health server is down: {}", error.what()));
      }
    }
    send();
  }

 private:
  static constexpr Seconds restart_pause{1};

  void start() {
    started_ = steady_time();
    auto [ours, theirs] = socket_pair();
    process_.emplace(Launch{.program = own_program,
                            .arguments = arguments_,
                            .descriptors = {{server_listener_descriptor, listener_.socket.get()},
                                            {server_news_descriptor, theirs.get()},
                                            {server_pulse_descriptor, pulse_.descriptor()}}});
    channel_ = Channel{std::move(ours)};
    is_news_sent_ = false;
  }

  // At most one message waits for a server that does not read.
  void send() {
    if (!channel_.flush() || is_news_sent_) return;
    channel_.send(to_json_line(news_));
    is_news_sent_ = true;
  }

  Listener listener_;
  std::vector<std::string> arguments_;
  Pulse pulse_ = Pulse::create();
  Channel channel_{FileDescriptor{}};
  std::optional<ChildProcess> process_;
  Seconds started_{};
  ServerNews news_;
  bool is_news_sent_ = false;
};

}  // namespace

std::unique_ptr<HealthServer> start_health_server(const ListenAddress& address,
                                                  const std::filesystem::path& folder,
                                                  Seconds alive_timeout) {
  return std::make_unique<ServerHandle>(address, folder, alive_timeout);
}

}  // namespace pairqual
