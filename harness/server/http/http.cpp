#include "harness/server/http/http.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <ctime>
#include <list>
#include <set>
#include <sstream>
#include <thread>
#include <utility>
#include <vector>

// After <utility>, which some versions of Boost need and do not include.
#include <boost/asio/basic_socket_acceptor.hpp>
#include <boost/asio/generic/stream_protocol.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/read_until.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/write.hpp>

#include "base/units.hpp"

namespace pairqual {
namespace {

namespace net = boost::asio;
namespace http = boost::beast::http;
using Failure = boost::system::error_code;
using Clock = std::chrono::steady_clock;
using Protocol = net::generic::stream_protocol;
using Socket = net::basic_stream_socket<Protocol, net::io_context::executor_type>;
using Request = http::request<http::empty_body>;

// docs/health-server.md states these.
constexpr std::size_t max_connections = 256;
constexpr std::size_t max_request_bytes = 16_KiB;
constexpr std::size_t max_shared_bodies = 8;
constexpr std::chrono::seconds time_to_ask{10};
constexpr std::chrono::seconds time_to_read{60};
constexpr int cpu_share_divisor = 40;

constexpr int send_buffer_bytes = 256_KiB;
constexpr std::size_t max_discarded_bytes = 1_MiB;

std::chrono::nanoseconds thread_cpu_time() {
  timespec time{};
  if (clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time) != 0) return {};
  return std::chrono::seconds{time.tv_sec} + std::chrono::nanoseconds{time.tv_nsec};
}

// Keeps a thread to its share of one core. It can save up little, because a burst would delay a
// short round.
class Pace {
 public:
  void keep() {
    const std::chrono::nanoseconds used = thread_cpu_time();
    const Clock::time_point now = Clock::now();
    paid_until_ = std::max(paid_until_, now - std::chrono::milliseconds{200}) +
                  (used - std::exchange(used_, used)) * cpu_share_divisor;
    // Each sleep costs CPU too, so short ones are put together.
    if (paid_until_ > now + std::chrono::milliseconds{10})
      std::this_thread::sleep_until(paid_until_);
  }

 private:
  std::chrono::nanoseconds used_ = thread_cpu_time();
  Clock::time_point paid_until_;
};

struct Connection {
  explicit Connection(Socket accepted)
      : socket{std::move(accepted)}, deadline{socket.get_executor()} {}

  Socket socket;
  net::steady_timer deadline;
  std::list<std::shared_ptr<Connection>>::iterator place;  // while the socket is open
  std::string received;
  std::string head;
  HttpAnswer answer;
  std::size_t discarded = 0;
};
using Client = std::shared_ptr<Connection>;

HttpAnswer refusal(http::status status, std::string why) {
  return {.status = static_cast<unsigned>(status), .own = std::move(why)};
}

std::string head_of(const HttpAnswer& answer, bool stays_open) {
  http::response<http::empty_body> response;
  response.result(answer.status);
  if (response.result() != http::status::not_modified) {
    response.set(http::field::content_type, std::string{answer.type});
    response.content_length((answer.shared ? answer.shared->size() : 0) + answer.own.size());
  }
  if (!answer.tag.empty()) response.set(http::field::etag, '"' + answer.tag + '"');
  if (response.result() == http::status::method_not_allowed)
    response.set(http::field::allow, "GET, HEAD");
  response.set(http::field::cache_control, "no-cache");
  response.set("X-Content-Type-Options", "nosniff");
  response.set(http::field::connection, stays_open ? "keep-alive" : "close");
  std::ostringstream text;
  text << response.base();
  return text.str();
}

class Server {
 public:
  Server(const FileDescriptor& listener, const HttpHandler& handler) : handler_{handler} {
    // The family is used only to make a socket, and this one is made already.
    acceptor_.assign(Protocol{AF_INET6, IPPROTO_TCP}, listener.get());
  }

  [[noreturn]] void run() {
    accept();
    for (Pace pace;; pace.keep()) context_.run_one();
  }

 private:
  // A new client takes the place of the one that asked longest ago, so idle ones shut nobody out.
  void accept() {
    acceptor_.async_accept([this](const Failure& failure, Socket socket) {
      const bool is_full = failure == net::error::no_descriptors || open_.size() >= max_connections;
      if (is_full && !open_.empty()) close(*open_.front());
      if (!failure) admit(std::move(socket));
      accept();
    });
  }

  void admit(Socket socket) {
    const Client client = std::make_shared<Connection>(std::move(socket));
    client->place = open_.insert(open_.end(), client);
    Failure failure;
    client->socket.set_option(Socket::send_buffer_size{send_buffer_bytes}, failure);
    if (failure) return close(*client);
    read(client);
  }

  void close(Connection& client) {
    if (!client.socket.is_open()) return;
    Failure ignored;
    client.socket.close(ignored);
    client.deadline.cancel();
    open_.erase(client.place);
  }

  // For the whole of a step, however its bytes are spread.
  void allow(const Client& client, std::chrono::seconds time) {
    client->deadline.expires_after(time);
    client->deadline.async_wait([this, client](const Failure& cancelled) {
      if (!cancelled && client->deadline.expiry() <= Clock::now()) close(*client);
    });
  }

  // The head is gathered here, because Beast's own limit counts only the part that it has not
  // parsed.
  void read(const Client& client) {
    allow(client, time_to_ask);
    net::async_read_until(client->socket, net::dynamic_buffer(client->received, max_request_bytes),
                          "\r\n\r\n", [this, client](const Failure& failure, std::size_t size) {
                            if (!client->socket.is_open()) return;
                            if (!failure) return respond(client, size);
                            if (failure != net::error::not_found) return close(*client);
                            client->answer = refusal(http::status::request_header_fields_too_large,
                                                     "the request is too long\n");
                            write(client, false, true);
                          });
  }

  void respond(const Client& client, std::size_t size) {
    open_.splice(open_.end(), open_, client->place);
    http::request_parser<http::empty_body> parser;
    parser.header_limit(max_request_bytes);
    Failure failure;
    parser.put(net::buffer(client->received.data(), size), failure);
    client->received.erase(0, size);
    const Request& request = parser.get();
    const bool is_head = request.method() == http::verb::head;
    bool stays_open = false;
    if (failure && failure != http::error::body_limit) {
      client->answer = refusal(http::status::bad_request, "this is not an HTTP request\n");
    } else if (!is_head && request.method() != http::verb::get) {
      client->answer = refusal(http::status::method_not_allowed, "only GET and HEAD are served\n");
    } else if (failure || !parser.is_done()) {
      client->answer = refusal(http::status::payload_too_large, "a request may have no body\n");
    } else {
      client->answer = handler_({request.target().data(), request.target().size()});
      stays_open = request.keep_alive();
    }
    const std::string& tag = client->answer.tag;
    const bool is_known = !tag.empty() && request[http::field::if_none_match].find(
                                              '"' + tag + '"') != std::string::npos;
    if (is_known) client->answer.status = static_cast<unsigned>(http::status::not_modified);
    write(client, stays_open, !is_head && !is_known);
  }

  void write(const Client& client, bool stays_open, bool with_body) {
    HttpAnswer& answer = client->answer;
    client->head = head_of(answer, stays_open);
    if (!with_body) answer = {};
    const std::array<net::const_buffer, 3> parts{
        net::buffer(client->head),
        answer.shared ? net::buffer(*answer.shared) : net::const_buffer{}, net::buffer(answer.own)};
    if (answer.shared) drop_readers_of_old_bodies();
    allow(client, time_to_read);
    // With no size of its own, Asio would send 64 KiB at a time.
    const auto all_at_once = [](const Failure& failure, std::size_t) {
      return failure ? 0 : std::size_t{1_GiB};
    };
    net::async_write(client->socket, parts, all_at_once,
                     [this, client, stays_open](Failure failure, std::size_t) {
                       client->answer = {};
                       if (failure || !client->socket.is_open()) return close(*client);
                       if (stays_open) return read(client);
                       allow(client, time_to_ask);
                       client->socket.shutdown(Socket::shutdown_send, failure);
                       discard(client);
                     });
  }

  // Each slow reader could otherwise keep the files of another round in memory.
  void drop_readers_of_old_bodies() {
    std::set<const std::string*> kept;
    std::vector<Client> dropped;
    std::for_each(open_.rbegin(), open_.rend(), [&](const Client& client) {
      const std::string* const body = client->answer.shared.get();
      if (body == nullptr) return;
      if (kept.size() < max_shared_bodies) kept.insert(body);
      if (!kept.contains(body)) dropped.push_back(client);
    });
    for (const Client& client : dropped) close(*client);
  }

  // Closing a socket that has unread bytes would destroy the answer on its way.
  void discard(const Client& client) {
    client->socket.async_read_some(net::buffer(waste_),
                                   [this, client](const Failure& failure, std::size_t size) {
                                     client->discarded += size;
                                     if (failure || client->discarded > max_discarded_bytes)
                                       return close(*client);
                                     discard(client);
                                   });
  }

  const HttpHandler& handler_;
  net::io_context context_{1};
  net::basic_socket_acceptor<Protocol, net::io_context::executor_type> acceptor_{context_};
  std::list<Client> open_;  // in the order of their last requests
  std::array<char, 65536> waste_{};
};

}  // namespace

void serve_http(const FileDescriptor& listener, const HttpHandler& handler) {
  Server{listener, handler}.run();
}

}  // namespace pairqual
