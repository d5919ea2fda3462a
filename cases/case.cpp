#include "cases/case.hpp"

#include <algorithm>
#include <set>
#include <utility>

namespace pairqual {
namespace {

constexpr std::uint64_t round_up(std::uint64_t value, std::uint64_t unit) {
  return (value + unit - 1) / unit * unit;
}

}  // namespace

RegionLayout region_layout(const Case& workload, DomainIndex domain, End end) {
  constexpr std::uint64_t page = 4096;
  RegionLayout layout{.bytes = RegionLayout::scratch_bytes,
                      .offsets = std::vector<std::uint64_t>(workload.buffers.size())};
  for (BufferIndex index = 0; index < workload.buffers.size(); ++index) {
    const Buffer& buffer = workload.buffers[index];
    if (buffer.domain != domain || buffer.end != end) continue;
    const std::uint64_t alignment = buffer.bytes >= page ? page : 64;
    layout.offsets[index] = round_up(layout.bytes + guard_bytes, alignment) + buffer.lead_bytes;
    layout.bytes = layout.offsets[index] + buffer.bytes + guard_bytes;
  }
  layout.bytes = round_up(layout.bytes, page);
  return layout;
}

bool sends_requests(const Step& step) {
  return posts_requests(step.action) && step.action != Action::receive;
}

End destination_end(const Case& workload, const Step& step) {
  return workload.buffers[step.to].end;
}

std::uint64_t memory_needed(const Case& workload, End end) {
  // A domain's memory counts as free again only for an opening that waits for its release.
  std::vector<std::uint64_t> sizes(workload.domains.size());
  std::uint64_t held = 0;
  std::uint64_t peak = 0;
  for (const Step& step : workload.steps) {
    if (step.action != Action::open) continue;
    for (const StepIndex earlier : step.after) {
      const Step& awaited = workload.steps[earlier];
      if (awaited.action == Action::release) held -= std::exchange(sizes[awaited.domain], 0);
    }
    held += sizes[step.domain] = region_layout(workload, step.domain, end).bytes;
    peak = std::max(peak, held);
  }
  return peak;
}

std::uint64_t memory_needed(const Case& workload) {
  return std::max(memory_needed(workload, End::initiator), memory_needed(workload, End::target));
}

std::uint64_t payload_bytes(const Case& workload) {
  std::uint64_t bytes = 0;
  for (const Step& step : workload.steps) bytes += sends_requests(step) ? step.bytes : 0;
  return bytes;
}

Seconds timed_duration(const Case& workload) {
  Seconds total{};
  for (const Step& step : workload.steps) total += step.posting.repeat_for;
  return total;
}

std::string operation_of(const Case& workload) {
  std::set<std::string_view> operations;
  for (const Step& step : workload.steps) {
    if (sends_requests(step)) operations.insert(operation_of(step.action));
  }
  if (operations.size() == 1) return std::string{*operations.begin()};
  return operations.empty() ? "none" : "mixed";
}

bool mixes_backends(const Case& workload) {
  return std::ranges::any_of(workload.domains, &Domain::beside);
}

bool is_directed(const Case& workload) {
  return std::ranges::none_of(workload.steps, [](const Step& step) {
    return sends_requests(step) && step.end == End::target;
  });
}

bool is_measured(const Case& workload) {
  return std::ranges::any_of(
      workload.steps, [](const Step& step) { return step.posting.measure != Measure::nothing; });
}

bool is_streamed(const Case& workload) {
  return std::ranges::any_of(workload.steps, [](const Step& step) { return step.posting.streams; });
}

bool only_sends_at_full_speed(const Case& workload) {
  const auto at_full_speed = [](const Step& step) {
    return (step.posting.measure == Measure::bandwidth || step.posting.streams) &&
           !step.posting.fence;
  };
  return std::ranges::any_of(workload.steps, at_full_speed) &&
         std::ranges::all_of(workload.steps, [&](const Step& step) {
           return !sends_requests(step) || at_full_speed(step);
         });
}

bool any_measures(std::span<const Case> cases, Measure what) {
  return std::ranges::any_of(cases, [&](const Case& workload) {
    return std::ranges::any_of(workload.steps,
                               [&](const Step& step) { return step.posting.measure == what; });
  });
}

std::string_view operation_of(Action action) {
  if (is_atomic(action)) return "atomic";
  return name_of(action == Action::put_immediate ? Action::put : action);
}

}  // namespace pairqual
