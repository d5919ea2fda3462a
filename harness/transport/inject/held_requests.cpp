// Requests are kept from the device: forever (stall), until they fail (completion-error), or to be
// let through piece by piece (slow).
#include <algorithm>
#include <chrono>
#include <deque>

#include "harness/transport/forwarding.hpp"
#include "harness/transport/inject/injection.hpp"

namespace pairqual {
namespace {

constexpr double slow_bytes_per_second = 5e6;
constexpr std::uint32_t slow_piece_bytes = 64_KiB;

class HeldRequests final : public ForwardingTransport {
 public:
  HeldRequests(Transport& inner, InjectionKind kind) : ForwardingTransport{inner}, kind_{kind} {}

  Result<Queue> create_queue(const QueueShape& shape) override {
    Result<Queue> queue = ForwardingTransport::create_queue(shape);
    if (queue.ok()) lines_.push_back({.queue = queue->handle, .completions = shape.completions});
    return queue;
  }

  Result<> release(Handle resource) override {
    Result<> released = ForwardingTransport::release(resource);
    if (released.ok()) {
      std::erase_if(lines_, [&](const Line& line) { return line.queue.object == resource.object; });
    }
    return released;
  }

  Result<> stop(Handle queue) override {
    line_of(&Line::queue, queue)->stopped = true;
    return ForwardingTransport::stop(queue);
  }

  Result<Posted> post(Handle queue, const Request& request) override {
    if (request.opcode == Opcode::receive) return ForwardingTransport::post(queue, request);
    line_of(&Line::queue, queue)->held.push_back(request);
    return Posted::accepted;
  }

  Result<std::size_t> poll(Handle completions, std::span<Completion> into) override {
    Line* const line = line_of(&Line::completions, completions);
    if (line == nullptr) return ForwardingTransport::poll(completions, into);
    if (kind_ == InjectionKind::slow) {
      if (const Result<> posted = post_piece(*line); !posted.ok()) return posted.error();
    }
    Result<std::size_t> polled = ForwardingTransport::poll(completions, into);
    if (!polled.ok()) return polled;
    std::size_t count = 0;
    for (const Completion& completion : into.first(*polled)) {
      if (ends_its_request(*line, completion)) into[count++] = completion;
    }
    if (kind_ == InjectionKind::completion_error && !line->stopped && !line->held.empty() &&
        count < into.size()) {
      if (const Result<> stopped = stop(line->queue); !stopped.ok()) return stopped.error();
      into[count++] = fail_first(*line, completion_status::retry_exceeded);
    }
    while (line->stopped && line->in_flight == 0 && !line->held.empty() && count < into.size()) {
      into[count++] = fail_first(*line, completion_status::flushed);
    }
    return count;
  }

 private:
  using Clock = std::chrono::steady_clock;

  struct Line {
    Handle queue;
    Handle completions;
    std::deque<Request> held;     // the first shrinks as its pieces complete
    std::uint32_t in_flight = 0;  // bytes of the first that the device has
    bool stopped = false;
  };

  Line* line_of(Handle Line::*role, Handle handle) {
    const auto found = std::ranges::find_if(
        lines_, [&](const Line& line) { return (line.*role).object == handle.object; });
    return found == lines_.end() ? nullptr : &*found;
  }

  Result<> post_piece(Line& line) {
    const Clock::time_point now = Clock::now();
    if (line.stopped || line.in_flight > 0 || line.held.empty() || now < next_piece_) return {};
    Request piece = line.held.front();
    if (piece.opcode == Opcode::write || piece.opcode == Opcode::read) {
      piece.length = std::min(piece.length, slow_piece_bytes);
    }
    const Result<Posted> posted = ForwardingTransport::post(line.queue, piece);
    if (!posted.ok()) return posted.error();
    if (*posted == Posted::not_yet) return {};
    line.in_flight = std::max(piece.length, 1U);
    // Catches up on a late poll, so that the rate does not depend on how the caller sleeps.
    next_piece_ =
        std::max(next_piece_, now - std::chrono::milliseconds{20}) +
        std::chrono::round<Clock::duration>(Seconds{piece.length / slow_bytes_per_second});
    return {};
  }

  // False for a piece that is not its request's last.
  static bool ends_its_request(Line& line, const Completion& completion) {
    if (line.in_flight == 0 || completion.id != line.held.front().id) return true;
    Request& request = line.held.front();
    const std::uint32_t moved = std::exchange(line.in_flight, 0);
    if (completion.kind != CompletionClass::success || moved >= request.length) {
      line.held.pop_front();
      return true;
    }
    request.length -= moved;
    request.local_address += moved;
    request.remote_address += moved;
    return false;
  }

  static Completion fail_first(Line& line, std::uint32_t status) {
    const Completion completion = completion_with(line.held.front().id, status);
    line.held.pop_front();
    return completion;
  }

  InjectionKind kind_;
  std::vector<Line> lines_;
  Clock::time_point next_piece_;
};

}  // namespace

std::unique_ptr<Transport> with_held_requests(Transport& inner, InjectionKind kind) {
  return std::make_unique<HeldRequests>(inner, kind);
}

}  // namespace pairqual
