// libascendcl.so, by the rules in the reference of CANN's runtime, for the Ascend 950.

#include <unistd.h>

#include <cstdio>
#include <cstring>

#include "tests/doubles/cards/model.hpp"

namespace card_double {
namespace {

int ascend_code(Problem problem) {
  switch (problem) {
    case Problem::not_started: return 100001;
    case Problem::started_twice: return 100002;
    case Problem::bad_value:
    case Problem::bad_handle: return 107000;
    case Problem::bad_card: return 107001;
    case Problem::no_context: return 107002;
    case Problem::no_peer_access:
    case Problem::not_supported: return 207000;
    case Problem::no_memory: return 207001;
    case Problem::no_cards: return 207004;
    case Problem::copy_failed: return 507013;
    default: return 507899;
  }
}

Model& ascend() {
  static Model model{ascend_code};
  return model;
}

int on_npu(const char* name, int ordinal, const std::function<void(Card)>& body) {
  return ascend().call(name, ascend().card_or_none(ordinal),
                       [&] { body(ascend().card_at(ordinal)); });
}

// The list must rise. It ends at the first word that is no card's number.
std::vector<Card> ascend_visible_cards() {
  std::vector<Card> present = present_cards();
  if (std::getenv("ASCEND_RT_VISIBLE_DEVICES") == nullptr) return present;
  std::vector<Card> visible;
  for (const std::string& word : split(variable("ASCEND_RT_VISIBLE_DEVICES"), ',')) {
    std::size_t i = 0;
    while (i < present.size() && word != std::to_string(i)) ++i;
    if (i == present.size()) break;
    if (!visible.empty() && present[i] <= visible.back()) return {};
    visible.push_back(present[i]);
  }
  return visible;
}

// In a container it is not what getpid() says.
std::int32_t id_on_the_host() {
  return getpid() + 5'000'000;
}

constexpr std::size_t key_letters = 64;

std::string model_key(const char* key) {
  const std::string text{key, strnlen(key, key_letters + 1)};
  require(text.size() == key_letters, Problem::bad_value, "no runtime gave this key");
  return text.substr(0, text.find('_'));
}

Region& region_of_key(const char* key) {
  ascend().context();
  Region* region = ascend().region_with_key(model_key(key));
  if (region == nullptr || region->imports + region->exports == 0)
    throw Refusal{Problem::bad_value, "the key is not open in this process", true};
  return *region;
}

void require_on_own_card(Address address, std::size_t bytes) {
  require(ascend().region_at(address, bytes).allocation->card() == Model::current_card(),
          Problem::not_supported, "the host cannot copy with memory imported from another card");
}

// By default a stream goes on after a failed copy, and only a wait for the stream tells of it.
void refuse_if_stopped(const Stream& stream) {
  refuse_unless(!(stream.failed && stream.stops_on_failure), Problem::copy_failed,
                "the stream has stopped after a failed copy");
}

enum CopyKind : int { host_to_card = 1, card_to_host = 2, card_to_card = 3 };

}  // namespace

extern "C" {

int aclInit(const char* /*settings*/) {
  return ascend().call(__func__, no_card, [&] {
    require(!ascend().started(), Problem::started_twice, "the runtime was started twice");
    ascend().start(ascend_visible_cards());
    ascend().entry().takes = "runtime";
  });
}

int aclFinalize() {
  return ascend().call(__func__, no_card, [&] {
    require(ascend().started(), Problem::not_started, "the runtime was ended twice");
    require(!ascend().has_contexts(), Problem::bad_value, "the runtime ended before its cards");
    ascend().stop();
    ascend().entry().gives = "runtime";
  });
}

int aclrtGetVersion(std::int32_t* major, std::int32_t* minor, std::int32_t* patch) {
  return ascend().call(__func__, no_card, [&] {
    *major = 1;
    *minor = 17;
    *patch = 3;
  });
}

const char* aclrtGetSocName() {
  return ascend().call(__func__, no_card, [] {}) == 0 ? "Double of an NPU" : nullptr;
}

int aclrtGetDeviceCount(std::uint32_t* count) {
  return ascend().call(__func__, no_card, [&] {
    refuse_unless(!ascend().visible().empty(), Problem::no_cards, "no card is visible");
    *count = static_cast<std::uint32_t>(ascend().visible().size());
  });
}

int aclrtGetPhyDevIdByUserDevId(std::int32_t device, std::int32_t* physical) {
  return on_npu(__func__, device, [&](Card card) { *physical = card; });
}

int aclrtGetPhyDevIdByLogicDevId(std::int32_t device, std::int32_t* physical) {
  return on_npu(__func__, device, [&](Card card) { *physical = card; });
}

int aclrtDeviceGetUuid(std::int32_t device, void* uuid) {
  return on_npu(__func__, device, [&](Card card) { std::memcpy(uuid, uuid_of(card).data(), 16); });
}

int aclrtDeviceGetPCIBusId(std::int32_t device, char* address, std::int32_t room) {
  return on_npu(__func__, device, [&](Card card) {
    require(room >= 13, Problem::bad_value, "no room for the address");
    std::snprintf(address, room, "%s", pci_address_of(card).c_str());
  });
}

// Each call counts, and needs its own reset.
int aclrtSetDevice(std::int32_t device) {
  return on_npu(__func__, device, [&](Card card) {
    ascend().retain(card);
    Model::current_card() = card;
  });
}

int aclrtResetDevice(std::int32_t device) {
  return on_npu(__func__, device, [&](Card card) { ascend().release(card); });
}

int aclrtDeviceCanAccessPeer(std::int32_t* can, std::int32_t device, std::int32_t peer) {
  return on_npu(__func__, device, [&](Card card) {
    require(device != peer, Problem::bad_value, "a card is not its own peer");
    *can = ascend().can_reach(card, ascend().card_at(peer)) ? 1 : 0;
  });
}

int aclrtDeviceEnablePeerAccess(std::int32_t peer, std::uint32_t flags) {
  return ascend().call(__func__, [&] {
    require(flags == 0, Problem::bad_value, "the flags must be 0");
    require(ascend().card_at(peer) != Model::current_card(), Problem::bad_value,
            "a card is not its own peer");
    ascend().enable_peer(ascend().card_at(peer));
    ascend().entry().takes = "peer access";
  });
}

int aclrtDeviceGetBareTgid(std::int32_t* id) {
  return ascend().call(__func__, [&] { *id = id_on_the_host(); });
}

int aclrtMalloc(Address* address, std::size_t bytes, int /*policy*/) {
  return ascend().call(__func__, [&] { *address = ascend().allocate(bytes); });
}

int aclrtFree(Address address) {
  return ascend().call(__func__, [&] {
    require(ascend().own_region(address).exports == 0, Problem::bad_value,
            "memory was freed before its key was closed");
    ascend().free(address);
  });
}

// It copies at once, and waits for no stream.
int aclrtMemcpy(void* target, std::size_t room, const void* source, std::size_t bytes, int kind) {
  return ascend().call(__func__, [&] {
    require(bytes <= room, Problem::bad_value, "the copy is longer than its target");
    require(kind == host_to_card || kind == card_to_host, Problem::bad_value,
            "the double has only the host's copies here");
    const auto address = reinterpret_cast<Address>(kind == host_to_card ? target : source);
    require_on_own_card(address, bytes);
    if (kind == host_to_card) {
      ascend().upload(address, source, bytes, false);
    } else {
      ascend().download(target, address, bytes);
    }
  });
}

int aclrtMemcpyAsync(Address target, std::size_t room, Address source, std::size_t bytes, int kind,
                     Handle stream) {
  return ascend().call(__func__, [&] {
    require(bytes <= room, Problem::bad_value, "the copy is longer than its target");
    require(kind == card_to_card, Problem::bad_value, "the double queues only copies on cards");
    refuse_if_stopped(*ascend().stream(stream));
    ascend().queue_copy(target, source, bytes, stream);
  });
}

int aclrtCreateStream(Handle* stream) {
  return ascend().call(__func__, [&] { *stream = ascend().create_stream(); });
}

int aclrtSetStreamFailureMode(Handle stream, std::uint64_t mode) {
  return ascend().call(__func__, [&] {
    require(mode <= 1, Problem::bad_value, "no such mode");
    require(!ascend().stream(stream)->stops_on_failure, Problem::bad_value,
            "a stream's mode was set twice");
    ascend().stream(stream)->stops_on_failure = mode == 1;
  });
}

int aclrtSynchronizeStream(Handle stream) {
  return ascend().call(__func__, [&] {
    Stream& awaited = *ascend().stream(stream);
    ascend().finish(awaited);
    refuse_unless(!awaited.failed, Problem::copy_failed, "a copy has failed");
  });
}

// Here 0 means complete. For an event it means the opposite.
int aclrtStreamQuery(Handle stream, int* status) {
  return ascend().poll(__func__, [&] {
    Stream& asked = *ascend().stream(stream);
    *status = asked.poll(asked.queued) ? 0 : 1;
    refuse_if_stopped(asked);
  });
}

// It waits for the stream's work.
int aclrtDestroyStream(Handle stream) {
  return ascend().call(__func__, [&] {
    ascend().finish(*ascend().stream(stream));
    ascend().destroy_stream(stream);
  });
}

// Only events of this kind may be recorded again.
int aclrtCreateEventExWithFlag(Handle* event, std::uint32_t flags) {
  return ascend().call(__func__, [&] {
    require(flags != 0 && (flags & ~0xBU) == 0, Problem::bad_value, "no such flag");
    *event = ascend().create_event();
  });
}

int aclrtRecordEvent(Handle event, Handle stream) {
  return ascend().call(__func__, [&] {
    refuse_if_stopped(*ascend().stream(stream));
    ascend().record(event, stream);
  });
}

int aclrtQueryEventStatus(Handle event, int* status) {
  return ascend().poll(__func__, [&] {
    const Event& asked = ascend().event(event);
    *status = !asked.stream || asked.stream->poll(asked.count) ? 1 : 0;
    if (asked.stream) refuse_if_stopped(*asked.stream);
  });
}

int aclrtDestroyEvent(Handle event) {
  return ascend().call(__func__, [&] { ascend().destroy_event(event); });
}

int aclrtIpcMemGetExportKey(Address base, std::size_t bytes, char* key, std::size_t room,
                            std::uint64_t flags) {
  return ascend().call(__func__, [&] {
    require(room == key_letters + 1 && flags <= 1, Problem::bad_value, "a wrong length or flag");
    Region& region = ascend().own_region(base);
    require(bytes == region.allocation->bytes(), Problem::bad_value,
            "the double shares only whole allocations");
    region.allocation->share(flags == 1);
    ++region.exports;
    std::string text = region.allocation->key();
    text.resize(key_letters, '_');
    std::memcpy(key, text.c_str(), room);
    ascend().entry().takes = "export";
  });
}

int aclrtIpcMemSetImportPid(const char* key, const std::int32_t* ids, std::size_t count) {
  return ascend().call(__func__, [&] {
    const Region& region = region_of_key(key);
    require(region.exports > 0, Problem::bad_value, "only the owner can allow a process");
    for (std::size_t i = 0; i < count; ++i) region.allocation->allow(ids[i]);
    ascend().entry().takes = "permission";
  });
}

int aclrtIpcMemImportByKey(Address* address, const char* key, std::uint64_t flags) {
  return ascend().call(__func__, [&] {
    require(flags <= 1, Problem::bad_value, "no such flag");
    Region& region = ascend().import(model_key(key), id_on_the_host());
    const Card owner = region.allocation->card();
    if (flags == 1 && owner != Model::current_card()) {
      if (!ascend().can_reach(Model::current_card(), owner)) ascend().close_import(region);
      ascend().enable_peer(owner);
    }
    *address = region.allocation->address();
  });
}

// Every importer closes the key, and then its owner.
int aclrtIpcMemClose(const char* key) {
  return ascend().call(__func__, [&] {
    Region& region = region_of_key(key);
    if (region.imports > 0) {
      ascend().close_import(region);
      return;
    }
    require(!region.allocation->is_imported_elsewhere(), Problem::bad_value,
            "the owner closed a key while it was imported");
    if (--region.exports == 0) region.allocation->stop_sharing();
    ascend().entry().gives = "export";
  });
}

}  // extern "C"
}  // namespace card_double
