#include "harness/transport/sim/sim_transport.hpp"

#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "harness/system/proc_files.hpp"

namespace pairqual {
namespace {

// Process ids mean the same only within one boot and one process-id namespace.
std::string machine_identity() {
  struct stat space {};
  if (stat("/proc/self/ns/pid", &space) != 0) space.st_ino = 0;
  return boot_id().value_or(unknown_fact) + "/" + std::to_string(space.st_ino);
}

constexpr auto sim_flags = names("--sim-devices", "--memory");
constexpr auto sim_ignores = names("--gid-index", "--retry-count", "--sl", "--tclass",
                                   "--pkey-index", "--no-relaxed-ordering");

PortList list_sim_ports(const PortQuery& query) {
  PortList list;
  for (std::uint32_t number = 0; number < query.sim_devices; ++number)
    list.ports.push_back("sim" + std::to_string(number));
  return list;
}

bool is_mapped_here(const Block& block) {
  char byte = 0;
  const iovec into{&byte, 1};
  const iovec from{reinterpret_cast<void*>(block.address), 1};
  return process_vm_readv(getpid(), &into, 1, &from, 1, 0) == 1;
}

SimQueue& queue_of(Handle handle) {
  return *static_cast<SimQueue*>(handle.object);
}

template <class T>
void erase_object(std::list<T>& objects, const void* object) {
  objects.remove_if([&](const T& candidate) { return &candidate == object; });
}

}  // namespace

Result<PortOffer> SimTransport::open() {
  // Lets the same user's other workers in where Yama would admit only ancestors. Without Yama the
  // call fails and is not needed; connect() reports a peer that stays out of reach.
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
  static const std::string machine = machine_identity();
  return PortOffer{.state = "ACTIVE",
                   .limits = {.mtu_bytes = 4096,
                              .message_bytes = 1_GiB,
                              .read_depth = 16,
                              .queue_depth = 16384,
                              .segments = 16,
                              .read_segments = 16,
                              .atomics = true},
                   .addresses = {{.gid = SimPeer::address_of(*tables_), .subnet = machine}}};
}

Result<DeviceInventory> SimTransport::describe() {
  return DeviceInventory{.driver = "sim", .provider = "sim", .link_layer = "sim", .software = true};
}

template <class Entry>
std::optional<std::uint32_t> SimTransport::next_number(const std::array<Entry, sim_slots>& table,
                                                       std::uint32_t Entry::*number) {
  constexpr std::uint32_t largest_qpn = 0xffffff;
  for (std::uint32_t tried = 0; tried <= sim_slots; ++tried) {
    last_number_ = last_number_ % largest_qpn + 1;
    if (table[last_number_ % sim_slots].*number == 0) return last_number_;
  }
  return std::nullopt;
}

Result<> SimTransport::pair_with(const Pairing& pairing) {
  if (pairing.agreed.rdma_cm) return unsupported("sim has no rdma_cm");
  peer_address_ = pairing.far().gid;
  return {};
}

Result<Handle> SimTransport::create_domain() {
  return Handle{ResourceKind::pd, &domains_.emplace_back()};
}

Result<Region> SimTransport::register_memory(Handle domain, const Block& block,
                                             Ordering /*ordering*/) {
  if (block.owner->kind() != MemoryKind::host && !is_mapped_here(block)) {
    return environment_error(
        "simulated devices copy with the processor, which cannot reach a card's memory",
        "use --backend verbs, or leave out --memory");
  }
  const auto key = next_number(tables_->regions, &SimRegionEntry::key);
  if (!key) return call_failed("sim register", ENOMEM);
  SimRegionEntry& entry = tables_->regions[*key % sim_slots];
  entry = {.key = *key,
           .domain = reinterpret_cast<std::uintptr_t>(domain.object),
           .address = block.address,
           .bytes = block.bytes};
  ++static_cast<Parent*>(domain.object)->regions;
  return Region{{ResourceKind::mr, &entry}, *key, {block.address, *key}};
}

Result<Handle> SimTransport::create_completion_queue(std::uint32_t /*entries*/) {
  return Handle{ResourceKind::cq, &completion_queues_.emplace_back()};
}

Result<Queue> SimTransport::create_queue(const QueueShape& shape) {
  const auto qpn = next_number(tables_->queues, &SimQueueEntry::qpn);
  if (!qpn) return call_failed("sim create queue", ENOMEM);
  SimQueue& queue = queues_.emplace_back(*tables_, *qpn, shape);
  for (const Handle parent : {shape.domain, shape.completions}) {
    static_cast<Parent*>(parent.object)->queues.push_back(&queue);
  }
  return Queue{{ResourceKind::qp, &queue}, {.number = *qpn}};
}

Result<> SimTransport::release(Handle resource) {
  if (resource.kind == ResourceKind::qp) {
    SimQueue& queue = queue_of(resource);
    for (const Handle parent : {queue.shape().domain, queue.shape().completions}) {
      std::erase(static_cast<Parent*>(parent.object)->queues, &queue);
    }
    erase_object(queues_, &queue);
  } else if (resource.kind == ResourceKind::mr) {
    SimRegionEntry& entry = *static_cast<SimRegionEntry*>(resource.object);
    --reinterpret_cast<Parent*>(entry.domain)->regions;
    entry = {};
  } else {
    const Parent& parent = *static_cast<Parent*>(resource.object);
    if (!parent.queues.empty() || parent.regions > 0) return call_failed("sim release", EBUSY);
    erase_object(resource.kind == ResourceKind::pd ? domains_ : completion_queues_, &parent);
  }
  return {};
}

Result<bool> SimTransport::connect(Handle queue, const Endpoint& peer) {
  const Result<> connected = queue_of(queue).connect(peer_address_, peer.number);
  if (!connected.ok()) return connected.error();
  return true;
}

Result<> SimTransport::stop(Handle queue) {
  queue_of(queue).stop();
  return {};
}

Result<Posted> SimTransport::post(Handle queue, const Request& request) {
  const Result<> posted = queue_of(queue).post(request);
  if (!posted.ok()) return posted.error();
  return Posted::accepted;
}

Result<std::size_t> SimTransport::poll(Handle completions, std::span<Completion> into) {
  std::size_t count = 0;
  for (SimQueue* queue : static_cast<Parent*>(completions.object)->queues) {
    count += queue->poll(into.subspan(count));
  }
  return count;
}

bool SimTransport::has_work() const {
  return std::ranges::any_of(queues_, &SimQueue::has_work);
}

Result<QueueState> SimTransport::query(Handle queue) {
  return QueueState{.state = queue_of(queue).state()};
}

Result<Counts> SimTransport::count_resources() {
  std::uint64_t regions = 0;
  for (const Parent& domain : domains_) regions += domain.regions;
  return Counts{{"qp", queues_.size()}, {"cq", completion_queues_.size()}, {"mr", regions}};
}

constexpr Backend sim_backend{
    .name = "sim",
    .help = "simulated devices",
    .tested = "simulated devices",
    .own_flags = sim_flags,
    .ignored_flags = sim_ignores,
    .synthetic = true,
    .needs_locks = false,
    .pins_memory = false,
    .software_gbps = 40,
    .list_ports = list_sim_ports,
    .driver_addresses = [] { return std::vector<std::uint64_t>{}; },
    .make_transport = [](const PortSpec& /*spec*/) -> std::unique_ptr<Transport> {
      return std::make_unique<SimTransport>();
    },
    .stalls_cheaply = true};

}  // namespace pairqual
