#include <sys/eventfd.h>
#include <sys/resource.h>

#include <algorithm>

#include "base/files.hpp"
#include "harness/transport/libfabric/domain_facts.hpp"
#include "harness/transport/libfabric/fabric_queue.hpp"
#include "harness/transport/libfabric/interface_facts.hpp"
#include "harness/transport/libfabric/libfabric_backend.hpp"
#include "harness/transport/libfabric/pair_check.hpp"

namespace pairqual {
namespace {

template <class Object>
Object& object_of(Handle handle) {
  return *static_cast<Object*>(handle.object);
}

template <class Object>
Result<> forget_if_closed(Result<> closed, std::list<Object>& objects, Handle handle) {
  if (closed.ok()) objects.remove_if([&](const Object& one) { return &one == handle.object; });
  return closed;
}

// A provider that cannot accept a connection tells nobody, so that would look like a dead path.
Result<> check_room_for_sockets(std::size_t queues) {
  constexpr std::size_t for_an_endpoint = 32;
  const FileDescriptor lowest_free{eventfd(0, EFD_CLOEXEC)};
  rlimit limit{.rlim_cur = RLIM_INFINITY};
  getrlimit(RLIMIT_NOFILE, &limit);
  // Both ends of a queue may connect at once.
  if (lowest_free && lowest_free.get() + for_an_endpoint + 2 * queues <= limit.rlim_cur) return {};
  return libfabric_error("a socket for each connection", -FI_EMFILE);
}

// Between attempts it holds nothing open.
class LibfabricTransport final : public Transport {
 public:
  explicit LibfabricTransport(PortSpec spec)
      : spec_{std::move(spec)}, rules_{rules_of(spec_.provider)} {}

  Result<> start() override {
    if (!load_libfabric().ok()) return load_libfabric().error();
    if (std::exchange(started_, true)) return {};
    // The first question starts every provider that the library has.
    const Result<std::vector<Info>> found = find_infos(spec_.provider);
    return found.ok() ? Result<>{} : found.error();
  }

  Result<PortOffer> open() override {
    if (infos_.empty()) features_ = best_features(spec_.provider, spec_.device);
    Result<std::vector<Info>> found = find_domain(spec_.provider, spec_.device, features_);
    if (!found.ok()) return found.error();
    infos_ = std::move(*found);
    return offer_of_domain(spec_, infos_, features_);
  }

  Result<> close() override { return {}; }

  Result<DeviceInventory> describe() override {
    return inventory_of_domain(spec_, infos_.empty() ? nullptr : infos_.front().get());
  }

  Result<> pair_with(const Pairing& pairing) override {
    if (pairing.agreed.rdma_cm) return unsupported("libfabric has no choice of rdma_cm");
    pairing_ = pairing;
    neighbour_unchecked_ = rules_.carrier == Carrier::sockets;
    if (Result<> fit = check_pair(rules_, pairing.near(), pairing.far()); !fit.ok()) return fit;
    const Result<std::vector<Info>> usable =
        pairing.settings.memory == MemoryKind::host ? infos_ : infos_for_card_memory();
    if (!usable.ok()) return usable.error();
    const auto chosen = std::ranges::find_if(*usable, [&](const Info& info) {
      const std::optional<Address> address = address_of_domain(*info);
      return address && address->gid == pairing.near().gid;
    });
    if (chosen == usable->end())
      return environment_error("the domain's address has changed", "run again");
    chosen_ = *chosen;
    return {};
  }

  Result<Handle> create_domain() override {
    const Result<> opened = domains_.emplace_back(chosen_).open();
    if (opened.ok()) return Handle{ResourceKind::pd, &domains_.back()};
    domains_.pop_back();
    return opened.error();
  }

  Result<Region> register_memory(Handle domain, const Block& block,
                                 Ordering /*ordering*/) override {
    return object_of<FabricDomain>(domain).add_region(block);
  }

  Result<Handle> create_completion_queue(std::uint32_t entries) override {
    return Handle{ResourceKind::cq, &completions_.emplace_back(FabricCompletions{entries})};
  }

  Result<Queue> create_queue(const QueueShape& shape) override {
    auto& completions = object_of<FabricCompletions>(shape.completions);
    if (completions.cq != nullptr) return unsupported("a completion queue serves only one queue");
    if (rules_.carrier == Carrier::sockets) {
      if (const Result<> room = check_room_for_sockets(queues_.size()); !room.ok())
        return room.error();
    }
    // One that fails stays in the list: the provider may still refer to it.
    return queues_.emplace_back(object_of<FabricDomain>(shape.domain), completions, shape)
        .open(++last_number_);
  }

  Result<> release(Handle resource) override {
    switch (resource.kind) {
      case ResourceKind::qp:
        return forget_if_closed(object_of<FabricQueue>(resource).close(), queues_, resource);
      case ResourceKind::cq:
        return forget_if_closed(close_fid(object_of<FabricCompletions>(resource).cq), completions_,
                                resource);
      case ResourceKind::mr: return FabricDomain::remove_region(object_of<FabricRegion>(resource));
      default:
        return forget_if_closed(object_of<FabricDomain>(resource).close(), domains_, resource);
    }
  }

  // A provider that needs a connection makes it at the first post, from the end that posts.
  Result<bool> connect(Handle queue, const Endpoint& peer) override {
    const Result<> inserted = object_of<FabricQueue>(queue).connect(peer);
    if (!inserted.ok()) return inserted.error();
    return true;
  }

  // Only closing an endpoint ends its requests.
  Result<> stop(Handle /*queue*/) override { return {}; }

  Result<Posted> post(Handle queue, const Request& request) override {
    return object_of<FabricQueue>(queue).post(request);
  }

  Result<std::size_t> poll(Handle completions, std::span<Completion> into) override {
    FabricQueue* const queue = object_of<FabricCompletions>(completions).queue;
    if (queue == nullptr || into.empty()) return std::size_t{0};
    return neighbour_unchecked_ ? poll_and_check_neighbour(*queue, into) : queue->poll(into);
  }

  [[nodiscard]] bool has_work() const override { return false; }

  Result<QueueState> query(Handle /*queue*/) override {
    return unsupported("a libfabric endpoint has no state to show");
  }
  std::vector<DeviceRecord> device_view(Handle queue) override {
    return object_of<FabricQueue>(queue).view();
  }
  Result<std::vector<AsyncEvent>> take_events() override { return std::vector<AsyncEvent>{}; }
  Counts read_counters() override {
    return rules_.carrier == Carrier::sockets ? interface_counters(spec_.device) : Counts{};
  }
  Result<Counts> count_resources() override {
    return unsupported("libfabric does not show what a process holds");
  }

 private:
  Result<std::size_t> poll_and_check_neighbour(FabricQueue& queue, std::span<Completion> into) {
    Result<std::size_t> count = queue.poll(into);
    if (!count.ok()) return count;
    // Also with no completion: the target of a GET sends all the data, and never gets one.
    const Result<bool> checked = check_neighbour(pairing_.near(), pairing_.far());
    neighbour_unchecked_ = checked.ok() && !*checked && *count == 0;
    return checked.ok() ? count : checked.error();
  }

  Result<std::vector<Info>> infos_for_card_memory() const {
    if (rules_.is_software())
      return no_card_memory(spec_.provider + " has no NIC of its own, and copies through the host");
    Result<std::vector<Info>> found =
        find_domain(spec_.provider, spec_.device, {features_.caps | FI_HMEM, features_.order});
    if (found.ok() && found->empty()) return no_card_memory("the provider has no FI_HMEM");
    return found;
  }

  PortSpec spec_;
  const ProviderRules& rules_;
  bool started_ = false;
  Features features_;
  std::vector<Info> infos_;  // as open() last found them

  Pairing pairing_;
  Info chosen_;
  bool neighbour_unchecked_ = false;

  std::list<FabricDomain> domains_;
  std::list<FabricCompletions> completions_;
  std::list<FabricQueue> queues_;
  std::uint32_t last_number_ = 0;
};

}  // namespace

std::unique_ptr<Transport> make_libfabric_transport(const PortSpec& spec) {
  return std::make_unique<LibfabricTransport>(spec);
}

}  // namespace pairqual
