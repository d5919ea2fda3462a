#include "harness/worker/resource_table.hpp"

#include <sys/mman.h>

#include <cerrno>

namespace pairqual {
namespace {

constexpr std::uint64_t huge_page_bytes = 2_MiB;

// A queue pair may have requests for any of its domain's memory, so it holds all of that too.
bool may_refer_to(ResourceKind user, ResourceKind used) {
  if (user == ResourceKind::qp) return used > ResourceKind::cq;
  return user == ResourceKind::mr && used > ResourceKind::mr;
}

Call call_to_release(ResourceKind kind) {
  constexpr std::array calls{Call::destroy_qp, Call::destroy_cq, Call::deregister_memory,
                             Call::destroy_pd, Call::free_memory};
  return calls.at(static_cast<std::size_t>(kind));
}

}  // namespace

Result<> ResourceTable::allocate(DomainIndex domain, std::uint64_t bytes, RegisteredMemory& made) {
  ledger_.enter(Call::fill);
  // A card maps a region with pages of one size, so a single small page at either end would cost it
  // all the huge ones. The mapping leaves room to begin and end on one; what is not touched is
  // free.
  const bool huge = bytes >= 2 * huge_page_bytes;
  const std::uint64_t mapped = huge ? bytes + 2 * huge_page_bytes : bytes;
  void* const address =
      mmap(nullptr, mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (address == MAP_FAILED) {
    return environment_error(call_failed("allocating " + format_size(bytes), errno).message,
                             "free some memory, raise ulimit -v, or choose smaller cases");
  }
  record(domain, {ResourceKind::memory, address}, mapped);
  // Only a hint: without huge pages the case is slower to set up, and no less valid.
  if (huge) madvise(address, mapped, MADV_HUGEPAGE);
  const std::uint64_t lead =
      huge ? -reinterpret_cast<std::uintptr_t>(address) % huge_page_bytes : 0;
  made.mapping = {static_cast<std::byte*>(address), mapped};
  made.memory = made.mapping.subspan(lead, bytes);
  return {};
}

Result<Handle> ResourceTable::create_domain(DomainIndex domain) {
  ledger_.enter(Call::create_pd);
  Result<Handle> pd = transport_.create_domain();
  if (pd.ok()) record(domain, *pd);
  return pd;
}

Result<> ResourceTable::register_memory(DomainIndex domain, RegisteredMemory& made) {
  ledger_.enter(Call::register_memory, made.memory.size());
  const Result<Region> region = transport_.register_memory(made.pd, made.memory, made.ordering);
  if (!region.ok()) return region.error();
  record(domain, region->handle, made.memory.size());
  made.region = *region;
  return {};
}

void ResourceTable::adopt(DomainIndex domain, const RegisteredMemory& kept) {
  record(domain, kept.pd);
  record(domain, {ResourceKind::memory, kept.mapping.data()}, kept.mapping.size());
  record(domain, kept.region.handle, kept.memory.size());
}

Result<ResourceTable::QueuePair> ResourceTable::create_queue(DomainIndex domain, QueueShape shape) {
  ledger_.enter(Call::create_cq);
  // Room for every request, since all of them may be flushed at once.
  const Result<Handle> completions =
      transport_.create_completion_queue(shape.send_depth + shape.receive_depth);
  if (!completions.ok()) return completions.error();
  record(domain, shape.completions = *completions);
  ledger_.enter(Call::create_qp);
  const Result<Queue> queue = transport_.create_queue(shape);
  if (!queue.ok()) return queue.error();
  record(domain, queue->handle);
  return QueuePair{*queue, *completions};
}

Result<> ResourceTable::release(DomainIndex domain, ResourceKind last) {
  using enum ResourceKind;
  Result<> first_error;
  for (const ResourceKind kind : {qp, cq, mr, pd, memory}) {
    if (kind > last) break;
    for (std::size_t index = 0; index < entries_.size(); ++index) {
      const LedgerResource& resource = ledger_.resources[index];
      if (resource.domain != domain || resource.kind != kind ||
          resource.state != ResourceState::held || still_referred_to(index)) {
        continue;
      }
      if (Result<> released = release_entry(index); first_error.ok()) first_error = released;
    }
  }
  return first_error;
}

void ResourceTable::record(DomainIndex domain, Handle handle, std::uint64_t bytes) {
  ledger_.resources.at(entries_.size()) = {handle.kind, ResourceState::held, domain};
  entries_.push_back({handle, bytes});
  ledger_.resource_count = static_cast<std::uint32_t>(entries_.size());
}

bool ResourceTable::still_referred_to(std::size_t index) const {
  const LedgerResource& used = ledger_.resources[index];
  for (std::size_t other_index = 0; other_index < entries_.size(); ++other_index) {
    const LedgerResource& user = ledger_.resources[other_index];
    if (user.domain != used.domain || user.state == ResourceState::released) continue;
    // A completion queue's only user is the queue pair that was created straight after it.
    const bool its_queue =
        used.kind == ResourceKind::cq && user.kind == ResourceKind::qp && other_index == index + 1;
    if (its_queue || may_refer_to(user.kind, used.kind)) return true;
  }
  return false;
}

Result<> ResourceTable::release_entry(std::size_t index) {
  const Entry& entry = entries_[index];
  LedgerResource& resource = ledger_.resources[index];
  resource.state = ResourceState::releasing;
  ledger_.enter(call_to_release(resource.kind), entry.bytes);
  Result<> released;
  if (resource.kind != ResourceKind::memory) {
    released = transport_.release(entry.handle);
  } else if (munmap(entry.handle.object, entry.bytes) != 0) {
    released = call_failed("munmap", errno);
  }
  if (!released.ok()) resource.error_number = released.error().number;
  resource.state = released.ok() ? ResourceState::released : ResourceState::refused;
  return released;
}

}  // namespace pairqual
