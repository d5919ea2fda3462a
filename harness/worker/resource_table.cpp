#include "harness/worker/resource_table.hpp"

#include <algorithm>

namespace pairqual {
namespace {

Call call_to_release(ResourceKind kind) {
  constexpr std::array calls{Call::destroy_qp,        Call::destroy_cq, Call::release_import,
                             Call::deregister_memory, Call::destroy_pd, Call::free_memory};
  return calls.at(static_cast<std::size_t>(kind));
}

}  // namespace

Result<Handle> ResourceTable::create_domain(DomainIndex domain, Transport& transport) {
  ledger_.enter(Call::create_pd);
  Result<Handle> pd = transport.create_domain();
  if (pd.ok()) record(domain, {&transport, *pd});
  return pd;
}

Result<Block> ResourceTable::allocate(DomainIndex domain, Memory& memory, std::uint64_t bytes) {
  ledger_.enter(Call::fill, bytes);
  Result<Block> block = memory.allocate(bytes);
  if (block.ok()) record(domain, {.handle = {ResourceKind::memory}, .block = *block});
  return block;
}

Result<> ResourceTable::register_memory(DomainIndex domain, Transport& transport,
                                        RegisteredMemory& made) {
  ledger_.enter(Call::register_memory, made.block.bytes);
  const Result<Region> region = transport.register_memory(made.pd, made.block, made.ordering);
  if (!region.ok()) return region.error();
  made.region = *region;
  record(domain, {&transport, region->handle, made.block,
                  places_of(domain, {ResourceKind::pd, ResourceKind::memory})});
  return {};
}

void ResourceTable::adopt(DomainIndex domain, Transport& transport, const RegisteredMemory& kept) {
  const Place pd = record(domain, {&transport, kept.pd});
  const Place memory = record(domain, {.handle = {ResourceKind::memory}, .block = kept.block});
  record(domain, {&transport, kept.region.handle, kept.block, {pd, memory}});
}

Result<ResourceTable::QueuePair> ResourceTable::create_queue(DomainIndex domain,
                                                             Transport& transport,
                                                             QueueShape shape) {
  ledger_.enter(Call::create_cq);
  // Room for every request, since all of them may be flushed at once.
  const Result<Handle> completions =
      transport.create_completion_queue(shape.send_depth + shape.receive_depth);
  if (!completions.ok()) return completions.error();
  // A queue may have requests for any of its domain's memory.
  std::vector<Place> parents =
      places_of(domain, {ResourceKind::pd, ResourceKind::mr, ResourceKind::memory});
  parents.push_back(record(domain, {&transport, shape.completions = *completions}));
  ledger_.enter(Call::create_qp);
  const Result<Queue> queue = transport.create_queue(shape);
  if (!queue.ok()) return queue.error();
  record(domain, {&transport, queue->handle, {}, std::move(parents)});
  return QueuePair{*queue, *completions};
}

Result<ImportedRegion> ResourceTable::import_region(DomainIndex domain, Transport& transport,
                                                    Handle pd, const RemoteRegion& region) {
  ledger_.enter(Call::import_memory, ledger_.peak_bytes);
  Result<ImportedRegion> imported = transport.import_region(pd, region);
  if (!imported.ok() || imported->handle.object == nullptr) return imported;
  const Place place = record(domain, {&transport,
                                      imported->handle,
                                      {.bytes = ledger_.peak_bytes},
                                      places_of(domain, {ResourceKind::pd})});
  for (const Place queue : places_of(domain, {ResourceKind::qp})) add_parent(queue, place);
  return imported;
}

bool ResourceTable::holds(DomainIndex domain, ResourceKind kind) const {
  return std::ranges::any_of(std::span{ledger_.resources}.first(entries_.size()),
                             [&](const LedgerResource& resource) {
                               return resource.domain == domain && resource.kind == kind &&
                                      resource.state != ResourceState::released;
                             });
}

Result<> ResourceTable::release(DomainIndex domain, ResourceKind last) {
  using enum ResourceKind;
  Result<> first_error;
  for (const ResourceKind kind : {qp, cq, imported, mr, pd, memory}) {
    if (kind > last) break;
    for (const Place place : places_of(domain, {kind})) {
      if (entries_[place].children > 0) continue;
      if (Result<> released = release_entry(place); first_error.ok()) first_error = released;
    }
  }
  return first_error;
}

ResourceTable::Place ResourceTable::record(DomainIndex domain, Entry entry) {
  const Place place = entries_.size();
  ledger_.resources.at(place) = {entry.handle.kind, ResourceState::held, domain};
  for (const Place parent : entry.parents) ++entries_[parent].children;
  entries_.push_back(std::move(entry));
  ledger_.resource_count = static_cast<std::uint32_t>(entries_.size());
  return place;
}

void ResourceTable::add_parent(Place child, Place parent) {
  entries_[child].parents.push_back(parent);
  ++entries_[parent].children;
}

std::vector<ResourceTable::Place> ResourceTable::places_of(
    DomainIndex domain, std::initializer_list<ResourceKind> kinds) const {
  std::vector<Place> places;
  for (Place place = 0; place < entries_.size(); ++place) {
    const LedgerResource& resource = ledger_.resources[place];
    if (resource.domain == domain && resource.state == ResourceState::held &&
        std::ranges::count(kinds, resource.kind) > 0)
      places.push_back(place);
  }
  return places;
}

Result<> ResourceTable::release_entry(Place place) {
  const Entry& entry = entries_[place];
  LedgerResource& resource = ledger_.resources[place];
  resource.state = ResourceState::releasing;
  ledger_.enter(call_to_release(resource.kind), entry.block.bytes);
  Result<> released = resource.kind == ResourceKind::memory
                          ? entry.block.owner->release(entry.block)
                          : entry.transport->release(entry.handle);
  resource.state = released.ok() ? ResourceState::released : ResourceState::refused;
  if (!released.ok()) {
    resource.error_number = released.error().number;
    return released;
  }
  for (const Place parent : entry.parents) --entries_[parent].children;
  return released;
}

}  // namespace pairqual
