// The last request of the first transfer delivers wrong data, and completes without error. This has
// to be planted above the device: on the wire it would fail the ICRC and look like loss.
#include <algorithm>

#include "harness/transport/forwarding.hpp"
#include "harness/transport/inject/injection.hpp"

namespace pairqual {
namespace {

class WrongData final : public ForwardingTransport {
 public:
  WrongData(Transport& inner, InjectionKind kind) : ForwardingTransport{inner}, kind_{kind} {}

  Result<> post(Handle queue, const Request& request) override {
    const bool atomic =
        request.opcode == Opcode::fetch_add || request.opcode == Opcode::compare_swap;
    const bool first = !victim_;
    if (!request.ends_transfer || request.opcode == Opcode::receive ||
        (!first && victim_->local_address != request.local_address)) {
      return ForwardingTransport::post(queue, request);
    }
    victim_ = request;  // a timed transfer posts it again and again
    Request changed = request;
    const bool resizes = kind_ == InjectionKind::missing_byte || kind_ == InjectionKind::overrun;
    if (resizes && !atomic && !request.send_inline) {
      changed.length = kind_ == InjectionKind::overrun ? request.length + 1 : request.length - 1;
    } else if (request.opcode == Opcode::read || atomic) {
      spoil_on_completion_.push_back(request.id);
    } else if (first) {
      spoil();
    }
    return ForwardingTransport::post(queue, changed);
  }

  Result<std::size_t> poll(Handle completions, std::span<Completion> into) override {
    Result<std::size_t> polled = ForwardingTransport::poll(completions, into);
    if (!polled.ok()) return polled;
    for (const Completion& completion : into.first(*polled)) {
      // Only the last one in flight: spoiling twice would undo itself.
      if (std::erase(spoil_on_completion_, completion.id) > 0 && spoil_on_completion_.empty()) {
        spoil();
      }
    }
    return polled;
  }

 private:
  void spoil() {
    const std::span data{reinterpret_cast<std::byte*>(victim_->local_address), victim_->length};
    const std::size_t half = data.size() / 2;
    if (kind_ == InjectionKind::swapped_chunks && half > 0) {
      std::ranges::swap_ranges(data.first(half), data.subspan(half, half));
    } else {
      data[half] ^= std::byte{0x10};
    }
  }

  InjectionKind kind_;
  std::optional<Request> victim_;
  std::vector<std::uint64_t> spoil_on_completion_;
};

}  // namespace

std::unique_ptr<Transport> with_wrong_data(Transport& inner, InjectionKind kind) {
  return std::make_unique<WrongData>(inner, kind);
}

}  // namespace pairqual
