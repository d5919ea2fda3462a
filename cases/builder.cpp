#include "cases/builder.hpp"

#include <fmt/format.h>

#include "base/errors.hpp"

namespace pairqual {
namespace {

constexpr std::uint64_t largest_buffer = 1024_GiB;
constexpr std::uint32_t max_segments = 16;
constexpr std::uint64_t largest_inline = 1024;

void require(bool condition, std::string_view problem) {
  if (!condition) throw InputError(std::string{problem});
}

void check_posting(Action action, const Transfer& what) {
  const Posting& posting = what.posting;
  require(what.bytes > 0 && what.bytes <= largest_buffer, "bytes must be from 1 to 1 TiB");
  require(what.source_lead <= largest_buffer && what.destination_lead <= largest_buffer,
          "an offset must be at most 1 TiB");
  require(posting.segments >= 1 && posting.segments <= max_segments,
          "segments must be from 1 to 16");
  const std::uint64_t request = posting.chunk == 0 ? what.bytes : posting.chunk;
  require(!posting.send_inline || (!pulls_data(action) && request <= largest_inline),
          "inline needs a put or a send, in requests of at most 1 KiB");
  require(!is_atomic(action) ||
              (what.bytes % 8 == 0 && what.source_lead % 8 == 0 && what.destination_lead % 8 == 0 &&
               posting.queues == 1 && posting.segments == 1),
          "atomics need bytes and offsets in multiples of 8, one queue and one segment");
  require(!is_atomic(action) || posting.chunk == 0 || posting.chunk == 8,
          "an atomic's chunk is always 8 bytes");
}

}  // namespace

CaseBuilder::CaseBuilder(std::string name, Level level, std::string purpose)
    : case_{.name = std::move(name), .level = level, .purpose = std::move(purpose)} {}

DomainIndex CaseBuilder::open(Domain domain, std::vector<StepIndex> after) {
  require(domain.queues >= 1 && domain.queues <= max_queues, "queues must be from 1 to 1024");
  require(domain.depth >= 1 && domain.depth <= 16384, "depth must be from 1 to 16384");
  const auto index = static_cast<DomainIndex>(case_.domains.size());
  case_.domains.push_back(domain);
  released_.push_back(false);
  openings_.push_back(add({.action = Action::open, .domain = index, .after = std::move(after)}));
  return index;
}

StepIndex CaseBuilder::release(DomainIndex domain, std::vector<StepIndex> during) {
  require_open(domain);
  released_[domain] = true;
  Step step{.action = Action::release, .domain = domain, .during = std::move(during)};
  for (StepIndex index = 0; index < case_.steps.size(); ++index) {
    const Step& earlier = case_.steps[index];
    const bool lands_here =
        posts_requests(earlier.action) && case_.buffers[earlier.to].domain == domain;
    if (earlier.domain == domain || lands_here) step.after.push_back(index);
  }
  return add(std::move(step));
}

StepIndex CaseBuilder::transfer(Action action, Transfer what) {
  check_posting(action, what);
  if (is_atomic(action)) what.posting.chunk = 8;
  const End source_end = pulls_data(action) ? other(what.by) : what.by;
  const std::uint64_t pattern = reserve_pattern(what.bytes);
  Step step{.action = action,
            .end = what.by,
            .domain = what.domain,
            .after = std::move(what.after),
            .during = std::move(what.during),
            .bytes = what.bytes,
            .pattern_offset = pattern,
            .posting = what.posting};
  // An atomic's source is one word, which each operation moves on to the pattern's next.
  step.from = add_buffer({source_end, what.domain, is_atomic(action) ? 8 : what.bytes, pattern,
                          true, what.source_lead});
  step.to = add_buffer(
      {other(source_end), what.domain, what.bytes, pattern, false, what.destination_lead});
  if (action == Action::send || action == Action::put_immediate) {
    Step receive = step;
    receive.action = Action::receive;
    receive.end = other(step.end);
    receive.subject = static_cast<StepIndex>(case_.steps.size() + 1);
    // Receives are taken in order, so two such transfers must not interleave on a queue.
    for (StepIndex index = 0; index < case_.steps.size(); ++index) {
      const Step& earlier = case_.steps[index];
      if (earlier.action == Action::receive && earlier.domain == step.domain &&
          earlier.end == receive.end) {
        receive.after.push_back(index);
      }
    }
    step.during.push_back(add_transfer(std::move(receive)));
  }
  return add_transfer(std::move(step));
}

StepIndex CaseBuilder::read_back(StepIndex sent, Posting posting) {
  Step step = fetch_of(sent);
  case_.steps[sent].flush = true;  // the fetch may use another queue, which keeps no order
  step.after = {sent};
  step.posting = posting;
  return add_transfer(std::move(step));
}

StepIndex CaseBuilder::read_back_at_once(StepIndex sent) {
  Step step = fetch_of(sent);
  const Posting& posting = case_.steps[sent].posting;
  step.during = {sent};
  step.posting = {
      .chunk = posting.chunk, .first_queue = posting.first_queue, .queues = posting.queues};
  return add_transfer(std::move(step));
}

StepIndex CaseBuilder::overwrite_behind_fence(StepIndex fetching) {
  Step step = case_.steps.at(fetching);
  step.action = Action::put;
  step.after.clear();
  step.during = {fetching};
  step.to = step.from;
  step.pattern_offset = reserve_pattern(step.bytes);
  step.from = add_buffer({step.end, step.domain, step.bytes, step.pattern_offset, true});
  step.posting.fence = true;
  return add_transfer(std::move(step));
}

StepIndex CaseBuilder::trespass(DomainIndex from, DomainIndex into, std::uint64_t bytes) {
  const StepIndex refused =
      put({.bytes = bytes, .posting = {.must_be_refused = true}, .domain = from});
  Step& step = case_.steps[refused];
  case_.buffers[step.to].domain = into;
  step.mask = poison_mask;
  return verify(refused);
}

StepIndex CaseBuilder::consume(StepIndex input) {
  const Step made = case_.steps.at(input);
  require(sends_requests(made), "a consume step needs the data of a transfer");
  const Buffer source = case_.buffers[made.to];
  const StepIndex checked = verify(input);
  return add({.action = Action::consume,
              .end = source.end,
              .domain = source.domain,
              .after = {checked},
              .from = made.to,
              .to = add_buffer({source.end, source.domain, made.bytes, made.pattern_offset}),
              .bytes = made.bytes,
              .pattern_offset = made.pattern_offset,
              .mask = static_cast<std::uint8_t>(made.mask ^ consumer_mask)});
}

StepIndex CaseBuilder::verify(StepIndex delivered) {
  for (auto index = static_cast<StepIndex>(case_.steps.size()); index-- > delivered;) {
    const Step& later = case_.steps[index];
    if (later.action == Action::verify && later.subject == delivered) return index;
  }
  const Step made = case_.steps.at(delivered);
  if (made.action == Action::put && !made.posting.must_be_refused) {
    case_.steps[delivered].flush = true;
  }
  const Buffer& destination = case_.buffers[made.to];
  Step check{.action = Action::verify,
             .end = destination.end,
             .domain = destination.domain,
             .after = {delivered},
             .to = made.to,
             .bytes = made.bytes,
             .pattern_offset = made.pattern_offset,
             .mask = made.mask,
             .subject = delivered};
  if (made.action == Action::send || made.action == Action::put_immediate) {
    check.after.push_back(delivered - 1);  // its receive
  }
  if (is_atomic(made.action)) {
    Step counter = check;
    counter.end = other(check.end);
    counter.to = made.from;
    counter.bytes = 8;
    counter.pattern_offset += made.bytes;
    check.after.push_back(add(std::move(counter)));
  }
  return add(std::move(check));
}

Case CaseBuilder::build() {
  // Holding every domain to the end keeps all queues in the evidence of a late fault.
  std::vector<bool> awaited(case_.steps.size());
  for (const Step& step : case_.steps) {
    for (const StepIndex earlier : step.after) awaited[earlier] = true;
  }
  std::vector<StepIndex> last_steps;
  for (StepIndex index = 0; index < awaited.size(); ++index) {
    if (!awaited[index]) last_steps.push_back(index);
  }
  std::uint64_t queues = 0;
  std::uint64_t slots = 0;
  for (DomainIndex index = 0; index < case_.domains.size(); ++index) {
    if (!released_[index]) add({.action = Action::release, .domain = index, .after = last_steps});
    const Domain& domain = case_.domains[index];
    queues += domain.queues;
    slots += std::uint64_t{2} * domain.queues * domain.depth;  // sends and receives
  }
  require(queues <= max_queues, fmt::format("more than {} queues in all", max_queues));
  require(slots <= max_request_slots,
          fmt::format("queues times depth is over {} in all", max_request_slots / 2));
  return std::move(case_);
}

StepIndex CaseBuilder::add(Step step) {
  require(case_.steps.size() < max_steps, "more than 4096 steps");
  case_.steps.push_back(std::move(step));
  return static_cast<StepIndex>(case_.steps.size() - 1);
}

BufferIndex CaseBuilder::add_buffer(Buffer buffer) {
  case_.buffers.push_back(buffer);
  return static_cast<BufferIndex>(case_.buffers.size() - 1);
}

std::uint64_t CaseBuilder::reserve_pattern(std::uint64_t bytes) {
  // Starts on a word, and leaves room for guards and an atomic's final value.
  const std::uint64_t start = pattern_used_ + guard_bytes;
  pattern_used_ = start + (bytes + 7) / 8 * 8 + guard_bytes;
  return start;
}

StepIndex CaseBuilder::add_transfer(Step step) {
  require_open(step.domain);
  const std::uint64_t available = case_.domains[step.domain].queues;
  require(step.posting.queues >= 1 &&
              std::uint64_t{step.posting.first_queue} + step.posting.queues <= available,
          fmt::format("first_queue and queues must be within the domain's {}", available));
  for (DomainIndex domain = 0; domain < openings_.size(); ++domain) {
    if (!released_[domain]) step.after.push_back(openings_[domain]);
  }
  return add(std::move(step));
}

Step CaseBuilder::fetch_of(StepIndex sent) {
  const Step put = case_.steps.at(sent);
  require(put.action == Action::put, "only a put can be read back");
  return {.action = Action::get,
          .end = put.end,
          .domain = put.domain,
          .from = put.to,
          .to = add_buffer({put.end, put.domain, put.bytes, put.pattern_offset}),
          .bytes = put.bytes,
          .pattern_offset = put.pattern_offset};
}

void CaseBuilder::require_open(DomainIndex domain) const {
  require(domain < released_.size() && !released_[domain],
          fmt::format("domain {} is not open here", domain));
}

}  // namespace pairqual
