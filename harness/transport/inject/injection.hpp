// Planted faults, around any backend. They prove that pairqual sees what it claims to.
#pragma once

#include <memory>
#include <span>

#include "base/fields.hpp"
#include "harness/transport/transport.hpp"

namespace pairqual {

enum class InjectionKind : std::uint8_t {
  stall,             // requests never reach the device
  completion_error,  // nor do they here, and the first completes with "retry exceeded"
  flipped_bit,
  missing_byte,
  swapped_chunks,
  overrun,
  slow,  // data moves at 5 MB/s
  connect,
  teardown,
  device_error,
  hang,
  crash,
};
constexpr auto names_of(InjectionKind) {
  return names("stall", "completion-error", "data-mismatch", "missing-byte", "swapped-chunks",
               "overrun", "slow", "connect", "teardown", "device-error", "hang", "crash");
}

struct Injection {
  InjectionKind kind = InjectionKind::stall;
  Phase phase = Phase::post;
  End end = End::initiator;

  void fields(auto& field) { BY_NAME(field, kind, phase, end); }
};

// One --inject: KIND[@PHASE][@END]:FROM:TO[:PROBABILITY].
struct InjectionRule {
  Injection what;
  std::string from;  // device patterns
  std::string to;
  double probability = 1;

  // Throws InputError.
  static InjectionRule parse(std::string_view text);
};

// The transport of one attempt: the device's own, inside a wrapper for each planted fault.
class InjectedTransport {
 public:
  // `memory` holds its buffers.
  InjectedTransport(Transport& device, Memory& memory, std::span<const Injection> injections);

  Transport& get() { return wrappers_.empty() ? device_ : *wrappers_.back(); }

 private:
  Transport& device_;
  std::vector<std::unique_ptr<Transport>> wrappers_;
};

std::unique_ptr<Transport> with_failing_call(Transport& inner, Injection injection);
std::unique_ptr<Transport> with_held_requests(Transport& inner, InjectionKind kind);
std::unique_ptr<Transport> with_wrong_data(Transport& inner, Memory& memory, InjectionKind kind);

}  // namespace pairqual
