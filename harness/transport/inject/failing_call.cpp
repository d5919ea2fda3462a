// The first call of one phase fails, hangs or crashes.
#include <sys/resource.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

#include "harness/transport/forwarding.hpp"
#include "harness/transport/inject/injection.hpp"

namespace pairqual {
namespace {

class FailingCall final : public ForwardingTransport {
 public:
  FailingCall(Transport& inner, Injection injection)
      : ForwardingTransport{inner}, injection_{injection} {}

  Result<PortOffer> open() override {
    return strikes(Phase::open) ? error() : ForwardingTransport::open();
  }
  Result<Region> register_memory(Handle domain, const Block& block, Ordering ordering) override {
    return strikes(Phase::register_memory)
               ? error()
               : ForwardingTransport::register_memory(domain, block, ordering);
  }
  Result<Queue> create_queue(const QueueShape& shape) override {
    return strikes(Phase::create) ? error() : ForwardingTransport::create_queue(shape);
  }
  Result<bool> connect(Handle queue, const Endpoint& peer) override {
    return strikes(Phase::connect) ? error() : ForwardingTransport::connect(queue, peer);
  }
  Result<Posted> post(Handle queue, const Request& request) override {
    return strikes(Phase::post) ? error() : ForwardingTransport::post(queue, request);
  }
  Result<std::size_t> poll(Handle completions, std::span<Completion> into) override {
    return strikes(Phase::poll) ? error() : ForwardingTransport::poll(completions, into);
  }
  Result<QueueState> query(Handle queue) override {
    return strikes(Phase::capture) ? error() : ForwardingTransport::query(queue);
  }
  Result<> release(Handle resource) override {
    return strikes(Phase::destroy) ? error() : ForwardingTransport::release(resource);
  }

 private:
  bool strikes(Phase phase) {
    if (phase != injection_.phase || std::exchange(struck_, true)) return false;
    while (injection_.kind == InjectionKind::hang) pause();
    if (injection_.kind == InjectionKind::crash) {
      // A planted crash needs neither a core file nor a sanitizer's report.
      const rlimit no_core{0, 0};
      setrlimit(RLIMIT_CORE, &no_core);
      std::signal(SIGSEGV, SIG_DFL);
      std::raise(SIGSEGV);
    }
    return true;
  }

  [[nodiscard]] Error error() const {
    if (injection_.kind != InjectionKind::connect) return call_failed("injected fault", EIO);
    Error unreachable = call_failed("injected fault", ETIMEDOUT);
    unreachable.blame = Error::Blame::path;
    return unreachable;
  }

  Injection injection_;
  bool struck_ = false;
};

}  // namespace

std::unique_ptr<Transport> with_failing_call(Transport& inner, Injection injection) {
  return std::make_unique<FailingCall>(inner, injection);
}

}  // namespace pairqual
