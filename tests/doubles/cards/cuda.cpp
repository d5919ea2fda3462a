// libcuda.so.1, by the rules in the reference of CUDA's driver API, version 13.0.

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstring>

#include "tests/doubles/cards/model.hpp"

namespace card_double {
namespace {

int cuda_code(Problem problem) {
  switch (problem) {
    case Problem::bad_value: return 1;
    case Problem::no_memory: return 2;
    case Problem::not_started: return 3;
    case Problem::no_cards: return 100;
    case Problem::bad_card: return 101;
    case Problem::no_context: return 201;
    case Problem::no_peer_access: return 217;
    case Problem::bad_handle: return 400;
    case Problem::not_ready: return 600;
    case Problem::copy_failed: return 719;
    case Problem::not_supported: return 801;
    default: return 999;
  }
}

Model& cuda() {
  static Model model{cuda_code};
  return model;
}

// After a copy has failed, the context answers all further work with that error.
void refuse_if_failed() {
  refuse_unless(!cuda().has_failed_copy(Model::current_card()), Problem::copy_failed,
                "a copy has failed in this context");
}

int in_context(const char* name, const std::function<void()>& body) {
  return cuda().call(name, [&] {
    cuda().context();
    refuse_if_failed();
    body();
  });
}

int on_card(const char* name, int ordinal, const std::function<void(Card)>& body) {
  return cuda().call(name, cuda().card_or_none(ordinal), [&] { body(cuda().card_at(ordinal)); });
}

std::string uuid_text(Card card) {
  std::string text = "GPU";
  const auto uuid = uuid_of(card);
  for (std::size_t i = 0; i < uuid.size(); ++i) {
    if (i == 0 || i == 4 || i == 6 || i == 8 || i == 10) text += '-';
    text += "0123456789abcdef"[uuid[i] / 16];
    text += "0123456789abcdef"[uuid[i] % 16];
  }
  return text;
}

// The list holds numbers or UUIDs, in any order. It ends at the first that is no card's.
std::vector<Card> cuda_visible_cards() {
  std::vector<Card> present = present_cards();
  if (std::getenv("CUDA_VISIBLE_DEVICES") == nullptr) return present;
  std::vector<Card> visible;
  for (const std::string& word : split(variable("CUDA_VISIBLE_DEVICES"), ',')) {
    const std::size_t before = visible.size();
    for (std::size_t i = 0; i < present.size(); ++i) {
      if (word != std::to_string(i) && word != uuid_text(present[i])) continue;
      refuse_unless(std::count(visible.begin(), visible.end(), present[i]) == 0, Problem::bad_card,
                    "a card is in the list twice");
      visible.push_back(present[i]);
    }
    if (visible.size() == before) break;
  }
  return visible;
}

void give_text(char* text, int room, const std::string& value) {
  require(text != nullptr && room > 0, Problem::bad_value, "no room for the text");
  std::snprintf(text, room, "%s", value.c_str());
}

int attribute_of(Card card, int attribute) {
  const std::vector<std::string> pci = split(pci_address_of(card), ':');
  switch (attribute) {
    case 20: {
      const std::vector<std::string> modes = split(variable("CARD_DOUBLE_COMPUTE_MODES"), ',');
      return static_cast<std::size_t>(card) < modes.size() ? std::stoi(modes[card]) : 0;
    }
    case 33: return std::stoi(pci.at(1), nullptr, 16);
    case 34: return std::stoi(pci.at(2), nullptr, 16);
    case 50: return std::stoi(pci.at(0), nullptr, 16);
    case 41:             // unified addresses
    case 116:            // a NIC can reach the memory
    case 117: return 1;  // the host can flush a NIC's writes
    case 118: return 0;  // and it must
    case 124: return memory_mode() == MemoryMode::dmabuf ? 1 : 0;
    default: throw Refusal{Problem::bad_value, "the double does not know this attribute", true};
  }
}

constexpr Handle first_context = 0xC000;

// The key lies between a zero and a mark, so that a handle which was cut short is refused.
struct IpcHandle {
  char zero;
  std::array<char, 62> key;
  char mark;
};

void report_progress(bool ended) {
  refuse_if_failed();
  refuse_unless(ended, Problem::not_ready, "");
}

}  // namespace

extern "C" {

int cuInit(unsigned flags) {
  return cuda().call(__func__, no_card, [&] {
    require(flags == 0, Problem::bad_value, "the flags must be 0");
    if (cuda().started()) return;
    const std::vector<Card> visible = cuda_visible_cards();
    refuse_unless(!visible.empty(), Problem::no_cards, "no card is visible");
    cuda().start(visible);
    cuda().entry().takes = "runtime";
  });
}

int cuDriverGetVersion(int* version) {
  return cuda().call(__func__, no_card, [&] { *version = 12040; });
}

int cuGetErrorName(int code, const char** name) {
  static const std::map<int, const char*> names{{0, "CUDA_SUCCESS"},
                                                {1, "CUDA_ERROR_INVALID_VALUE"},
                                                {2, "CUDA_ERROR_OUT_OF_MEMORY"},
                                                {3, "CUDA_ERROR_NOT_INITIALIZED"},
                                                {34, "CUDA_ERROR_STUB_LIBRARY"},
                                                {100, "CUDA_ERROR_NO_DEVICE"},
                                                {201, "CUDA_ERROR_INVALID_CONTEXT"},
                                                {214, "CUDA_ERROR_ECC_UNCORRECTABLE"},
                                                {217, "CUDA_ERROR_PEER_ACCESS_UNSUPPORTED"},
                                                {400, "CUDA_ERROR_INVALID_HANDLE"},
                                                {719, "CUDA_ERROR_LAUNCH_FAILED"},
                                                {801, "CUDA_ERROR_NOT_SUPPORTED"},
                                                {999, "CUDA_ERROR_UNKNOWN"}};
  *name = names.contains(code) ? names.at(code) : nullptr;
  return *name != nullptr ? 0 : cuda_code(Problem::bad_value);
}

int cuDeviceGetCount(int* count) {
  return cuda().call(__func__, no_card,
                     [&] { *count = static_cast<int>(cuda().visible().size()); });
}

int cuDeviceGet(int* device, int ordinal) {
  return on_card(__func__, ordinal, [&](Card) { *device = ordinal; });
}

int cuDeviceGetName(char* name, int room, int device) {
  return on_card(__func__, device, [&](Card) { give_text(name, room, "Double of a GPU"); });
}

int cuDeviceGetPCIBusId(char* address, int room, int device) {
  return on_card(__func__, device,
                 [&](Card card) { give_text(address, room, pci_address_of(card)); });
}

int cuDeviceGetUuid_v2(void* uuid, int device) {
  return on_card(__func__, device, [&](Card card) { std::memcpy(uuid, uuid_of(card).data(), 16); });
}

int cuDeviceGetAttribute(int* value, int attribute, int device) {
  return on_card(__func__, device, [&](Card card) { *value = attribute_of(card, attribute); });
}

// A card is not its own peer.
int cuDeviceCanAccessPeer(int* can, int device, int peer) {
  return on_card(__func__, device, [&](Card card) {
    *can = device != peer && cuda().can_reach(card, cuda().card_at(peer)) ? 1 : 0;
  });
}

// It does not make the context current.
int cuDevicePrimaryCtxRetain(Handle* context, int device) {
  return on_card(__func__, device, [&](Card card) {
    cuda().retain(card);
    *context = first_context + card;
  });
}

int cuDevicePrimaryCtxRelease_v2(int device) {
  return on_card(__func__, device, [&](Card card) { cuda().release(card); });
}

int cuCtxSetCurrent(Handle context) {
  const Card card = context == 0 ? no_card : static_cast<Card>(context - first_context);
  return cuda().call(__func__, card, [&] {
    require(context == 0 || cuda().has_context(card), Problem::no_context, "no such context");
    Model::current_card() = card;
  });
}

int cuMemAlloc_v2(Address* address, std::size_t bytes) {
  return in_context(__func__, [&] { *address = cuda().allocate(bytes); });
}

// It may wait for all work of the context, and here it always does.
int cuMemFree_v2(Address address) {
  return in_context(__func__, [&] {
    cuda().free(address);
    cuda().finish_streams(Model::current_card(), false);
  });
}

int cuPointerSetAttribute(const void* value, int attribute, Address address) {
  return in_context(__func__, [&] {
    require(attribute == 6, Problem::bad_value, "only synchronous copies can be set");
    cuda().region_at(address, 1).synchronous = *static_cast<const unsigned*>(value) != 0;
  });
}

// From pageable memory, it may return before the bytes have arrived.
int cuMemcpyHtoD_v2(Address target, const void* source, std::size_t bytes) {
  return in_context(__func__, [&] {
    cuda().finish_streams(Model::current_card(), true);
    cuda().upload(target, source, bytes, !cuda().region_at(target, bytes).synchronous);
  });
}

int cuMemcpyDtoH_v2(void* target, Address source, std::size_t bytes) {
  return in_context(__func__, [&] {
    cuda().finish_streams(Model::current_card(), true);
    cuda().download(target, source, bytes);
  });
}

int cuMemcpyDtoDAsync_v2(Address target, Address source, std::size_t bytes, Handle stream) {
  return in_context(__func__, [&] { cuda().queue_copy(target, source, bytes, stream); });
}

int cuStreamCreate(Handle* stream, unsigned flags) {
  return in_context(__func__, [&] {
    require(flags <= 1, Problem::bad_value, "no such flag");
    *stream = cuda().create_stream();
    cuda().stream(*stream)->waits_with_default = flags == 0;
    cuda().stream(*stream)->stops_on_failure = true;
  });
}

int cuStreamSynchronize(Handle stream) {
  return in_context(__func__, [&] {
    if (stream == 0) cuda().finish_streams(Model::current_card(), true);
    cuda().finish(*cuda().stream(stream));
    refuse_if_failed();
  });
}

int cuStreamQuery(Handle stream) {
  return cuda().poll(__func__, [&] {
    const auto asked = cuda().stream(stream);
    report_progress(asked->poll(asked->queued));
  });
}

// It returns at once, and the stream's work goes on.
int cuStreamDestroy_v2(Handle stream) {
  return in_context(__func__, [&] { cuda().destroy_stream(stream); });
}

int cuEventCreate(Handle* event, unsigned flags) {
  return in_context(__func__, [&] {
    require(flags <= 3, Problem::bad_value, "the double has no events between processes");
    *event = cuda().create_event();
  });
}

int cuEventRecord(Handle event, Handle stream) {
  return in_context(__func__, [&] { cuda().record(event, stream); });
}

// An event that was never recorded has no work, so it is complete.
int cuEventQuery(Handle event) {
  return cuda().poll(__func__, [&] {
    const Event& asked = cuda().event(event);
    report_progress(!asked.stream || asked.stream->poll(asked.count));
  });
}

int cuEventDestroy_v2(Handle event) {
  return in_context(__func__, [&] { cuda().destroy_event(event); });
}

// The handle needs no release, and lasts as long as the memory.
int cuIpcGetMemHandle(IpcHandle* handle, Address base) {
  return in_context(__func__, [&] {
    Allocation& allocation = *cuda().own_region(base).allocation;
    allocation.share(true);
    *handle = {.mark = 'h'};
    allocation.key().copy(handle->key.data(), handle->key.size() - 1);
    cuda().entry().takes = "handle";
  });
}

int cuIpcOpenMemHandle_v2(Address* address, IpcHandle handle, unsigned flags) {
  return in_context(__func__, [&] {
    require(flags == 1, Problem::bad_value, "the flag that enables peer access is needed");
    require(handle.mark == 'h' && handle.key.back() == 0, Problem::bad_value,
            "no runtime gave this handle");
    Region& region = cuda().import(handle.key.data(), 0);
    const Card owner = region.allocation->card();
    if (owner != Model::current_card()) {
      if (!cuda().can_reach(Model::current_card(), owner)) cuda().close_import(region);
      cuda().enable_peer(owner);
    }
    *address = region.allocation->address();
  });
}

int cuIpcCloseMemHandle(Address address) {
  return in_context(__func__, [&] {
    Region& region = cuda().region_at(address, 1);
    require(region.allocation->address() == address, Problem::bad_value,
            "the address is not the one that the import gave");
    cuda().close_import(region);
  });
}

int cuFlushGPUDirectRDMAWrites(int target, int scope) {
  return in_context(__func__, [&] {
    require(target == 0 && (scope == 100 || scope == 200), Problem::bad_value, "no such scope");
  });
}

// The descriptor is that of a file in memory, which no NIC takes for a dma-buf.
int cuMemGetHandleForAddressRange(void* handle, Address address, std::size_t bytes, int type,
                                  unsigned long long flags) {
  return in_context(__func__, [&] {
    const auto page = static_cast<std::uint64_t>(sysconf(_SC_PAGESIZE));
    refuse_unless(memory_mode() == MemoryMode::dmabuf, Problem::not_supported, "no dma-buf");
    require(type == 1 && flags <= 1, Problem::bad_value, "no such type or flag");
    require(address % page == 0 && bytes % page == 0 && bytes != 0, Problem::bad_value,
            "the range is not made of whole pages");
    const int file = cuda().region_at(address, bytes).allocation->file();
    *static_cast<int*>(handle) = fcntl(file, F_DUPFD_CLOEXEC, 0);
    cuda().entry().takes = "descriptor";
  });
}

}  // extern "C"
}  // namespace card_double
