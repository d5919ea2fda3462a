#include "harness/worker/domains.hpp"

#include <algorithm>
#include <utility>

namespace pairqual {
namespace {

// Neither 0, which is data, nor the poison's; and different for buffers that are near in the list.
std::uint8_t guard_mask_of(BufferIndex index) {
  return static_cast<std::uint8_t>(1 + index % 254);
}

// A target that only lends its memory imports nothing. Otherwise a fault in one card's access to
// another would fail both directions of their pair.
bool uses_peers_region(const Case& workload, DomainIndex domain, End end) {
  return end == End::initiator || std::ranges::any_of(workload.steps, [&](const Step& step) {
           return step.domain == domain && step.end == end && sends_requests(step);
         });
}

}  // namespace

Domains::Domains(AttemptContext& context)
    : context_{context},
      resources_{context.ledger},
      offsets_(context.workload().buffers.size()),
      queues_(context.ledger.queue_count) {
  const Case& workload = context.workload();
  std::uint32_t queues = 0;
  for (DomainIndex domain = 0; domain < workload.domains.size(); ++domain) {
    domains_.push_back({.first_queue = queues});
    queues += workload.domains[domain].queues;
    for (const End end : both_ends) {
      std::ranges::transform(offsets_, region_layout(workload, domain, end).offsets,
                             offsets_.begin(), std::plus{});
    }
  }
}

bool Domains::create(StepIndex opening) {
  const DomainIndex domain = context_.workload().steps[opening].domain;
  State& state = domains_[domain];
  if (!context_.workload().domains[domain].beside) context_.ledger.beside_alone = false;
  if (!prepare_memory(opening)) return false;

  const AttemptPort& port = context_.port_of(domain);
  DomainEndpoints own{.domain = domain, .region = state.registered.region.remote};
  const QueueShape shape = shape_of(domain, state.registered.pd);
  for (std::uint32_t number = 0; number < context_.workload().domains[domain].queues; ++number) {
    const auto created = resources_.create_queue(domain, *port.transport, shape);
    if (!context_.succeeded(created, opening)) return false;
    queues_[state.first_queue + number] = *created;
    LedgerQueue& entry = context_.ledger.queues[state.first_queue + number];
    entry.created = true;
    own.queues.push_back(created->queue.endpoint);
    entry.qpn = own.queues.back().number;
    entry.local_psn = own.queues.back().first_sequence;
    if (created->queue.inline_bytes < shape.inline_bytes) {
      context_.raise(no_inline_data(shape.inline_bytes), opening);
      return false;
    }
  }
  state.lent = state.lent.value_or(port.agreed.limits.needs_import_released);
  context_.tell_peer(std::move(own));
  return true;
}

bool Domains::prepare_memory(StepIndex opening) {
  const Case& workload = context_.workload();
  const DomainIndex domain = workload.steps[opening].domain;
  State& state = domains_[domain];
  const std::uint64_t bytes = region_layout(workload, domain, context_.end()).bytes;
  const AttemptPort& port = context_.port_of(domain);
  const bool may_keep = context_.assignment.may_keep_memory &&
                        port.agreed.limits.may_keep_regions &&
                        port.memory->kind() == MemoryKind::host;
  const bool uses_kept = may_keep && can_use_kept_memory(workload, context_.end());
  const bool relaxed =
      context_.assignment.link.relaxed_ordering && only_sends_at_full_speed(workload);
  const Ordering ordering = state.registered.ordering =
      relaxed ? Ordering::relaxed : Ordering::strict;
  if (uses_kept && context_.kept && context_.kept->block.bytes >= bytes &&
      context_.kept->ordering == ordering) {
    state.registered = *std::exchange(context_.kept, std::nullopt);
    state.to_be_kept = true;
    resources_.adopt(domain, *port.transport, state.registered);
    return fill_buffers(opening);
  }
  if (context_.kept &&
      (uses_kept || !may_keep || !can_run_beside_kept_memory(workload, context_.end()))) {
    if (!give_up_kept_memory(opening)) return false;
  }

  const Result<Handle> pd = resources_.create_domain(domain, *port.transport);
  if (!context_.succeeded(pd, opening)) return false;
  state.registered.pd = *pd;
  const Result<Block> block = resources_.allocate(domain, *port.memory, bytes);
  if (!context_.succeeded(block, opening)) return false;
  state.registered.block = *block;
  if (!fill_buffers(opening)) return false;
  if (!context_.succeeded(resources_.register_memory(domain, *port.transport, state.registered),
                          opening))
    return false;
  state.to_be_kept = uses_kept && MemoryLimits::of_this_process().allow_keeping(bytes);
  return true;
}

// It goes on the books of the domain that is about to open, so a failure shows in the evidence.
bool Domains::give_up_kept_memory(StepIndex opening) {
  const DomainIndex domain = context_.workload().steps[opening].domain;
  resources_.adopt(domain, context_.device(), *std::exchange(context_.kept, std::nullopt));
  return confirm(resources_.release(domain), opening);
}

bool Domains::fill_buffers(StepIndex opening) {
  const DomainIndex domain = context_.workload().steps[opening].domain;
  context_.ledger.enter(Call::fill);
  const std::vector<Buffer>& declared = context_.workload().buffers;
  for (BufferIndex index = 0; index < declared.size(); ++index) {
    if (declared[index].domain != domain || declared[index].end != context_.end()) continue;
    if (!context_.succeeded(buffer(index).fill(context_.heartbeat()), opening)) return false;
  }
  if (is_streamed(context_.workload())) {
    // Memory that was used before may hold the marks of an attempt with the same seed.
    const Block& block = domains_[domain].registered.block;
    const auto clear = [](std::span<std::byte> bytes) { std::ranges::fill(bytes, std::byte{0}); };
    if (!context_.succeeded(block.owner->write(block.address, RegionLayout::scratch_bytes, clear),
                            opening))
      return false;
  }
  return domains_[domain].usable = true;
}

QueueShape Domains::shape_of(DomainIndex domain, Handle pd) const {
  const LedgerQueue& first = context_.ledger.queues[domains_[domain].first_queue];
  QueueShape shape{
      .domain = pd, .send_depth = first.sends.size, .receive_depth = first.receives.size};
  for (const Step& step : context_.workload().steps) {
    if (step.domain != domain || step.end != context_.end() || !sends_requests(step)) continue;
    shape.segments = std::max(shape.segments, step.posting.segments);
    if (!step.posting.send_inline) continue;
    const std::uint64_t request = step.posting.chunk == 0 ? step.bytes : step.posting.chunk;
    shape.inline_bytes = std::max(shape.inline_bytes, static_cast<std::uint32_t>(request));
  }
  return shape;
}

void Domains::learn(DomainEndpoints peers) {
  domains_.at(peers.domain).peers = std::move(peers);
}

bool Domains::connect(StepIndex opening) {
  const DomainIndex domain = context_.workload().steps[opening].domain;
  const AttemptPort& port = context_.port_of(domain);
  State& state = domains_[domain];
  if (!state.peers) return false;
  if (!state.peers_region && !uses_peers_region(context_.workload(), domain, context_.end()))
    state.peers_region.emplace();
  if (!state.peers_region) {
    const Result<ImportedRegion> imported =
        resources_.import_region(domain, *port.transport, state.registered.pd, state.peers->region);
    if (!context_.succeeded(imported, opening)) return false;
    state.peers_region = *imported;
  }
  state.connecting = false;
  for (std::uint32_t number = 0; number < state.peers->queues.size(); ++number) {
    const std::uint32_t index = state.first_queue + number;
    LedgerQueue& entry = context_.ledger.queues[index];
    if (entry.connected) continue;
    const Endpoint& peer = state.peers->queues[number];
    if (!context_.workload().domains[domain].beside &&
        has_queue_pairs(port.agreed.addresses.initiator.kind)) {
      entry.remote_qpn = peer.number;
      entry.remote_psn = peer.first_sequence;
    }
    context_.ledger.enter(Call::connect);
    const Result<bool> connected = port.transport->connect(queues_[index].queue.handle, peer);
    if (!context_.succeeded(connected, opening)) return false;
    entry.connected = *connected;
    state.connecting = state.connecting || !*connected;
  }
  return !state.connecting;
}

void Domains::learn(ImportReleased news) {
  State& state = domains_.at(news.domain);
  state.lent_for_good = news.failed;
  if (!news.failed) state.lent = false;
}

bool Domains::in_handshake() const {
  return std::ranges::any_of(domains_, &State::connecting);
}

bool Domains::release_all() {
  for (DomainIndex domain = 0; domain < domains_.size(); ++domain) {
    domains_[domain].to_be_kept = false;
    release(domain, std::nullopt);
  }
  return std::ranges::none_of(
      domains_, [](const State& state) { return state.lent == true && !state.lent_for_good; });
}

void Domains::hand_on_kept_memory() {
  for (const State& state : domains_) {
    if (state.to_be_kept) context_.kept = state.registered;
  }
}

bool Domains::release(DomainIndex domain, std::optional<StepIndex> step) {
  State& state = domains_[domain];
  const bool queues_released = state.release_tried || release_queues(domain, step);
  if (state.lent == true) return false;
  return (state.to_be_kept || confirm(resources_.release(domain), step)) && queues_released;
}

// With what they use of the peer's.
bool Domains::release_queues(DomainIndex domain, std::optional<StepIndex> step) {
  State& state = domains_[domain];
  const Result<> released = resources_.release(domain, ResourceKind::imported);
  // Whatever is left of it must not be touched again.
  state.usable = false;
  state.release_tried = true;
  for (std::uint32_t number = 0; number < context_.workload().domains[domain].queues; ++number) {
    queues_[state.first_queue + number] = {};
    context_.ledger.queues[state.first_queue + number].released = released.ok();
  }
  // An end that stopped early may not know yet whether its peer waits for this.
  const bool awaited = context_.limits_of(domain).needs_import_released || context_.halted();
  if (awaited)
    context_.tell_peer(ImportReleased{domain, resources_.holds(domain, ResourceKind::imported)});
  return confirm(released, step);
}

bool Domains::confirm(const Result<>& released, std::optional<StepIndex> step) {
  if (released.ok()) return true;
  context_.raise({.kind = FaultKind::teardown, .summary = released.error().message, .step = step},
                 true);
  return false;
}

std::string_view Domains::memory_route() const {
  for (const State& state : domains_) {
    if (!state.registered.region.route.empty()) return state.registered.region.route;
  }
  return {};
}

Location Domains::locate(BufferIndex index) const {
  const Buffer& declared = context_.workload().buffers[index];
  const Location start =
      declared.end == context_.end() ? scratch(declared.domain) : peers_scratch(declared.domain);
  return {start.address + offsets_[index], start.key};
}

Location Domains::peers_scratch(DomainIndex domain) const {
  const State& state = domains_[domain];
  return {state.peers_region->address, state.peers_region->key};
}

Location Domains::scratch(DomainIndex domain) const {
  const RegisteredMemory& own = domains_[domain].registered;
  return {own.block.address, own.region.local_key};
}

GuardedBuffer Domains::buffer(BufferIndex index) const {
  const Buffer& declared = context_.workload().buffers[index];
  const Block& block = domains_[declared.domain].registered.block;
  return {.memory = block.owner,
          .address = block.address + offsets_[index],
          .bytes = declared.bytes,
          .start = {context_.assignment.seed, declared.pattern_offset,
                    declared.source ? std::uint8_t{0} : poison_mask},
          .guard_mask = guard_mask_of(index)};
}

}  // namespace pairqual
