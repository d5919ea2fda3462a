#include "harness/transport/inject/injection.hpp"

#include <fmt/format.h>

#include <charconv>

#include "base/errors.hpp"
#include "base/sorted.hpp"
#include "base/text.hpp"

namespace pairqual {
namespace {

// The first is the default.
std::vector<Phase> phases_of(InjectionKind kind) {
  using enum Phase;
  switch (kind) {
    case InjectionKind::connect: return {connect};
    case InjectionKind::teardown: return {destroy};
    case InjectionKind::device_error: return {create, open, register_memory, post, poll, capture};
    case InjectionKind::hang:
    case InjectionKind::crash:
      return {poll, open, register_memory, create, connect, post, capture, destroy};
    default: return {post};
  }
}

Injection parse_kind(std::string_view text) {
  const std::vector<std::string> words = split(text, '@');
  Injection what{.kind = parse_enum<InjectionKind>("fault kind", words.empty() ? "" : words[0])};
  const std::vector<Phase> phases = phases_of(what.kind);
  what.phase = phases.front();
  for (const std::string& word : std::span{words}.subspan(1)) {
    const auto phase = find_enum<Phase>(word);
    if (const auto end = find_enum<End>(word)) {
      what.end = *end;
    } else if (phase && contains(phases, *phase)) {
      what.phase = *phase;
    } else {
      std::vector<std::string_view> valid{"initiator", "target"};
      for (const Phase each : phases) valid.push_back(name_of(each));
      throw_unknown(fmt::format("end or phase for {}", words[0]), word, valid);
    }
  }
  return what;
}

}  // namespace

InjectionRule InjectionRule::parse(std::string_view text) {
  const std::vector<std::string> parts = split(text, ':');
  if (parts.size() < 3 || parts.size() > 4 || parts[1].empty() || parts[2].empty()) {
    throw InputError(
        fmt::format("'{}' is not KIND:FROM:TO[:PROBABILITY], such as stall:5:6", text));
  }
  InjectionRule rule{.what = parse_kind(parts[0]), .from = parts[1], .to = parts[2]};
  if (parts.size() == 3) return rule;
  const char* const end = parts[3].data() + parts[3].size();
  const auto [stop, error] = std::from_chars(parts[3].data(), end, rule.probability);
  if (error != std::errc{} || stop != end || !(rule.probability >= 0 && rule.probability <= 1)) {
    throw InputError(fmt::format("the probability '{}' is not a number from 0 to 1", parts[3]));
  }
  return rule;
}

InjectedTransport::InjectedTransport(Transport& device, Memory& memory,
                                     std::span<const Injection> injections)
    : device_{device} {
  for (const Injection& injection : injections) {
    switch (injection.kind) {
      case InjectionKind::stall:
      case InjectionKind::completion_error:
      case InjectionKind::slow:
        wrappers_.push_back(with_held_requests(get(), injection.kind));
        break;
      case InjectionKind::flipped_bit:
      case InjectionKind::missing_byte:
      case InjectionKind::swapped_chunks:
      case InjectionKind::overrun:
        wrappers_.push_back(with_wrong_data(get(), memory, injection.kind));
        break;
      default: wrappers_.push_back(with_failing_call(get(), injection));
    }
  }
}

}  // namespace pairqual
