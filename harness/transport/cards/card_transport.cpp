#include "harness/transport/cards/card_transport.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "harness/system/pci.hpp"
#include "harness/system/proc_files.hpp"

namespace pairqual {
namespace {

CopyStream& stream_of(Handle queue) {
  return *static_cast<CopyStream*>(queue.object);
}

template <class T>
void forget(std::list<T>& objects, Handle handle) {
  objects.remove_if([&](const T& candidate) { return &candidate == handle.object; });
}

std::string from_hex(std::string_view digits) {
  std::string bytes;
  for (std::size_t at = 0; at + 1 < digits.size(); at += 2)
    bytes += static_cast<char>(to_number(digits.substr(at, 2), 16).value_or(0));
  return bytes;
}

// For a call that involves both cards.
Error of_the_path(Error error) {
  if (error.blame == Error::Blame::device) error.blame = Error::Blame::path;
  return error;
}

}  // namespace

Result<PortOffer> CardTransport::open() {
  if (const Result<> started = start(); !started.ok()) return started.error();
  std::int32_t importer = 0;
  if (const Result<> asked = card_.check(card_.runtime().importer_id(importer)); !asked.ok())
    return asked.error();
  if (!reaches_) reaches_ = peers_with_access();
  return PortOffer{
      .state = "ACTIVE",
      .limits = copy_limits,
      .addresses = {{.kind = AddressKind::card,
                     .gid = std::to_string(card_.own().number),
                     .subnet = unknown_fact,
                     .token = fmt::format("{} {}", boot_id().value_or(unknown_fact), importer)}},
      .reaches = reaches_};
}

// A peer about which the runtime gives an error stays, so that its pairs show that error.
std::vector<std::string> CardTransport::peers_with_access() const {
  std::vector<std::string> peers;
  for (const VisibleCard& peer : card_.visible()) {
    if (peer.number == card_.own().number) continue;
    if (bool can = false; !card_.runtime().can_reach(peer.ordinal, can).ok() || can)
      peers.push_back(std::to_string(peer.number));
  }
  return peers;
}

Result<DeviceInventory> CardTransport::describe() {
  if (const Result<> started = start(); !started.ok()) return started.error();
  DeviceInventory facts{.link_layer = std::string{name_of(card_.kind())}};
  if (const std::string& address = card_.own().pci_address; !address.empty()) {
    if (const auto function = pci_function_of("/sys/bus/pci/devices/" + address))
      add_pci_facts(*function, facts);
    facts.pci_address = address;
    // An idle card slows its PCIe link down, and its copies may not use that link at all.
    facts.pcie.reset();
    facts.pcie_upstream.reset();
    facts.nearest_gpu.clear();
  }
  card_.runtime().describe(facts);
  return facts;
}

// Without peer access a runtime may copy through the host, which would test no link.
Result<> CardTransport::reach(const std::string& number) {
  const auto peer = std::ranges::find(card_.visible(), to_number(number), &VisibleCard::number);
  if (peer == card_.visible().end()) {
    return environment_error(
        fmt::format("the worker of card {} cannot see card {}", card_.own().number, number),
        "give every rank of a host the same cards");
  }
  bool can = false;
  Result<> done = card_.check(card_.runtime().can_reach(peer->ordinal, can));
  if (done.ok() && !can) {
    return unsupported(
        fmt::format("card {} has no peer access to card {}", card_.own().number, number));
  }
  if (done.ok()) done = card_.check(card_.runtime().enable_peer(peer->ordinal));
  return done.ok() ? done : of_the_path(done.error());
}

Result<> CardTransport::pair_with(const Pairing& pairing) {
  if (pairing.agreed.rdma_cm) return unsupported("copies between cards have no rdma_cm");
  const std::vector<std::string> boot_and_process = split(pairing.far().token, ' ');
  if (boot_and_process.front() != boot_id().value_or(unknown_fact))
    return unsupported("a card can copy only to the cards of its own host");
  importer_ = static_cast<std::int32_t>(to_number(boot_and_process.back()).value_or(0));
  if (pairing.far().gid == pairing.near().gid) return {};
  return reach(pairing.far().gid);
}

Result<Handle> CardTransport::create_domain() {
  return Handle{ResourceKind::pd, &groups_.emplace_back()};
}

Result<Handle> CardTransport::create_completion_queue(std::uint32_t /*entries*/) {
  return Handle{ResourceKind::cq, &groups_.emplace_back()};
}

// An import gives the start of the allocation, so a region's address is its offset there.
Result<Region> CardTransport::register_memory(Handle /*domain*/, const Block& block,
                                              Ordering /*ordering*/) {
  CardRuntime& runtime = card_.runtime();
  SharedMemory memory{.address = block.allocated_address};
  const Result<> exported =
      card_.check(runtime.export_memory(memory.address, block.allocated_bytes, memory.key));
  if (!exported.ok()) return exported.error();
  if (const Result<> allowed = card_.check(runtime.allow_importer(memory.key, importer_));
      !allowed.ok()) {
    Error error = allowed.error();
    if (const Result<> undone = card_.check(runtime.close_export(memory)); !undone.ok())
      error.message += "; and then " + undone.error().message;
    return error;
  }
  return Region{.handle = {ResourceKind::mr, &shared_.emplace_back(memory)},
                .remote = {.address = block.address - block.allocated_address,
                           .token = to_hex(std::as_bytes(std::span{memory.key}))}};
}

Result<ImportedRegion> CardTransport::import_region(Handle /*domain*/, const RemoteRegion& region) {
  SharedMemory memory{.key = from_hex(region.token)};
  const Result<> imported = card_.check(card_.runtime().import_memory(memory.key, memory.address));
  if (!imported.ok()) return of_the_path(imported.error());
  return ImportedRegion{.handle = {ResourceKind::imported, &shared_.emplace_back(memory)},
                        .address = memory.address + region.address};
}

Result<Queue> CardTransport::create_queue(const QueueShape& shape) {
  CardRuntime::Stream made = nullptr;
  if (const Result<> created = card_.check(card_.runtime().create_stream(made)); !created.ok())
    return created.error();
  CopyStream& stream = streams_.emplace_back(card_, made, shape);
  static_cast<Group*>(shape.completions.object)->streams.push_back(&stream);
  return Queue{{ResourceKind::qp, &stream}, {.number = ++streams_made_}, 0};
}

Result<> CardTransport::release(Handle resource) {
  if (resource.kind == ResourceKind::qp) {
    CopyStream& stream = stream_of(resource);
    if (Result<> released = stream.release(); !released.ok()) return released;
    std::erase(static_cast<Group*>(stream.shape().completions.object)->streams, &stream);
    forget(streams_, resource);
  } else if (resource.kind == ResourceKind::mr || resource.kind == ResourceKind::imported) {
    const SharedMemory& memory = *static_cast<SharedMemory*>(resource.object);
    CardRuntime& runtime = card_.runtime();
    Result<> closed = card_.check(resource.kind == ResourceKind::mr ? runtime.close_export(memory)
                                                                    : runtime.close_import(memory));
    if (!closed.ok()) return closed;
    forget(shared_, resource);
  } else {
    if (!static_cast<Group*>(resource.object)->streams.empty())
      return Error{"a stream still reports to this completion queue"};
    forget(groups_, resource);
  }
  return {};
}

Result<bool> CardTransport::connect(Handle queue, const Endpoint& /*peer*/) {
  if (const Result<> ready = stream_of(queue).connect(); !ready.ok()) return ready.error();
  return true;
}

Result<> CardTransport::stop(Handle queue) {
  stream_of(queue).stop();
  return {};
}

Result<Posted> CardTransport::post(Handle queue, const Request& request) {
  return stream_of(queue).post(request);
}

Result<std::size_t> CardTransport::poll(Handle completions, std::span<Completion> into) {
  std::size_t count = 0;
  for (CopyStream* stream : static_cast<Group*>(completions.object)->streams) {
    Result<std::size_t> more = stream->poll(into.subspan(count));
    // What has been taken must not be lost. The next call asks that stream again.
    if (!more.ok()) return count > 0 ? count : more;
    count += *more;
  }
  return count;
}

Result<QueueState> CardTransport::query(Handle queue) {
  return stream_of(queue).query();
}

std::vector<DeviceRecord> CardTransport::device_view(Handle queue) {
  return {stream_of(queue).view()};
}

Result<Counts> CardTransport::count_resources() {
  return unsupported("a card's runtime does not list what a process holds");
}

}  // namespace pairqual
