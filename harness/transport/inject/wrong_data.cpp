// The last request of the first transfer delivers wrong data, and completes without error. This has
// to be planted above the device: on the wire it would fail the ICRC and look like loss.
#include <algorithm>

#include "harness/transport/forwarding.hpp"
#include "harness/transport/inject/injection.hpp"

namespace pairqual {
namespace {

class WrongData final : public ForwardingTransport {
 public:
  WrongData(Transport& inner, Memory& memory, InjectionKind kind)
      : ForwardingTransport{inner}, memory_{memory}, kind_{kind} {}

  Result<Posted> post(Handle queue, const Request& request) override {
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
    bool spoils_later = false;
    if (resizes && !atomic && !request.send_inline) {
      changed.length = kind_ == InjectionKind::overrun ? request.length + 1 : request.length - 1;
    } else if (request.opcode == Opcode::read || atomic) {
      spoils_later = true;
    } else if (first) {
      if (const Result<> spoiled = spoil(); !spoiled.ok()) return spoiled.error();
    }
    Result<Posted> posted = ForwardingTransport::post(queue, changed);
    if (spoils_later && posted.ok() && *posted == Posted::accepted)
      spoil_on_completion_.push_back(request.id);
    return posted;
  }

  Result<std::size_t> poll(Handle completions, std::span<Completion> into) override {
    Result<std::size_t> polled = ForwardingTransport::poll(completions, into);
    if (!polled.ok()) return polled;
    for (const Completion& completion : into.first(*polled)) {
      // Only the last one in flight: spoiling twice would undo itself.
      if (std::erase(spoil_on_completion_, completion.id) > 0 && spoil_on_completion_.empty()) {
        if (const Result<> spoiled = spoil(); !spoiled.ok()) return spoiled.error();
      }
    }
    return polled;
  }

 private:
  Result<> spoil() {
    const std::uint64_t half = victim_->length / 2;
    const std::uint64_t middle = victim_->local_address + half;
    if (kind_ != InjectionKind::swapped_chunks || half == 0) {
      Result<std::vector<std::byte>> one = copy_of(middle, 1);
      if (!one.ok()) return one.error();
      one->front() ^= std::byte{0x10};
      return put(middle, *one);
    }
    constexpr std::uint64_t slice = 2_MiB;
    for (std::uint64_t at = 0; at < half; at += slice) {
      const auto front = copy_of(victim_->local_address + at, std::min(slice, half - at));
      const auto back = copy_of(middle + at, std::min(slice, half - at));
      if (!front.ok() || !back.ok()) return front.ok() ? back.error() : front.error();
      if (Result<> moved = put(middle + at, *front); !moved.ok()) return moved;
      if (Result<> moved = put(victim_->local_address + at, *back); !moved.ok()) return moved;
    }
    return {};
  }

  Result<std::vector<std::byte>> copy_of(std::uint64_t address, std::uint64_t bytes) {
    const auto held = memory_.read(address, bytes);
    if (!held.ok()) return held.error();
    return std::vector<std::byte>{held->begin(), held->end()};
  }

  Result<> put(std::uint64_t address, std::span<const std::byte> bytes) {
    return memory_.write(address, bytes.size(), [&](std::span<std::byte> into) {
      std::ranges::copy(bytes, into.begin());
    });
  }

  Memory& memory_;
  InjectionKind kind_;
  std::optional<Request> victim_;
  std::vector<std::uint64_t> spoil_on_completion_;
};

}  // namespace

std::unique_ptr<Transport> with_wrong_data(Transport& inner, Memory& memory, InjectionKind kind) {
  return std::make_unique<WrongData>(inner, memory, kind);
}

}  // namespace pairqual
