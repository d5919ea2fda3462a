// NVIDIA's driver API, in libcuda.so.1.
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/files.hpp"
#include "base/text.hpp"
#include "harness/access/grant.hpp"
#include "harness/cards/numbering.hpp"
#include "harness/cards/runtime.hpp"

namespace pairqual {
namespace {

class Cuda final : public CardRuntime {
 public:
  [[nodiscard]] const CardLibrary& library() const override { return library_; }

  [[nodiscard]] Advice advice() const override {
    return {.no_library =
                "install NVIDIA's driver, of CUDA 11 or later; start a container with "
                "its GPUs, as with --gpus all",
            .no_card =
                "check that NVIDIA's driver is loaded, that this job was given a GPU, and "
                "CUDA_VISIBLE_DEVICES",
            .command = "nvidia-smi"};
  }

  [[nodiscard]] Meaning meaning_of(int code) const override {
    const char* name = nullptr;
    if (!error_name_ || !error_name_(code, &name).ok() || name == nullptr) name = "CUDA error";
    if (code == 217 || code == not_supported) return {name, Error::Blame::unsupported};
    const std::string_view remedy = remedy_for(code);
    return {name, remedy.empty() ? Error::Blame::device : Error::Blame::environment, remedy};
  }

  CardStatus open(int ordinal) override {
    CardStatus status = device_at_(&device_, ordinal);
    int options = 0;
    if (status.ok() && flush_writes_) status = read_attribute(flush_options, options);
    flushes_ = (options & flush_by_host) != 0;
    // In this mode the driver refuses a context with the error that a broken GPU gives too.
    int mode = 0;
    if (status.ok()) status = read_attribute(compute_mode, mode);
    if (mode == prohibited) return {"the GPU's compute mode is Prohibited", unavailable};
    return status.ok() ? retain_context_(&context_, device_) : status;
  }

  CardStatus close() override { return release_context_(device_); }

  void describe(DeviceInventory& facts) override {
    facts.driver = "nvidia";
    facts.driver_version = read_first_line("/sys/module/nvidia/version").value_or(unknown_fact);
    facts.provider = "libcuda";
    constexpr std::string_view bios = "Video BIOS:";
    for (const std::string& line :
         read_lines("/proc/driver/nvidia/gpus/" + facts.pci_address + "/information")) {
      if (line.starts_with(bios)) facts.firmware = trim(line.substr(bios.size()));
    }
    if (std::array<char, 257> name{}; name_(name.data(), 256, device_).ok())
      facts.board = name.data();
    if (std::array<std::byte, 16> uuid{}; uuid_ && uuid_(uuid.data(), device_).ok())
      facts.guid = "GPU-" + uuid_text(uuid);
    if (int version = 0; version_(&version).ok())
      facts.facts["runtime_version"] = fmt::format("{}.{}", version / 1000, version % 1000 / 10);
  }

  CardStatus allocate(std::uint64_t bytes, std::uint64_t& address) override {
    CardStatus status = in_context(allocate_, &address, bytes);
    if (!status.ok()) return status;
    // Without it, a copy from the host may return before a NIC can see its data.
    const unsigned on = 1;
    status = set_attribute_(&on, sync_memops, address);
    if (status.ok()) return status;
    const CardStatus undone = free_(address);
    return undone.ok() ? status : undone;
  }

  CardStatus free(std::uint64_t address) override { return in_context(free_, address); }

  CardStatus to_host(std::uint64_t address, std::span<std::byte> into) override {
    if (flushes_) {
      const CardStatus flushed = in_context(flush_writes_, current_context, to_its_owner);
      if (!flushed.ok()) return flushed;
    }
    return in_context(to_host_, into.data(), address, into.size());
  }

  // From pageable memory, the copy returns as soon as the driver has taken the bytes.
  CardStatus to_card(std::uint64_t address, std::span<const std::byte> from) override {
    const CardStatus status = in_context(to_card_, address, from.data(), from.size());
    return status.ok() ? wait_for_stream_(nullptr) : status;
  }

  Result<int> export_dma_buf(std::uint64_t address, std::uint64_t bytes) override {
    int supported = 0;
    if (const CardStatus asked = read_attribute(dma_buf_supported, supported); !asked.ok())
      return error_of(asked);
    if (!range_handle_ || supported == 0) {
      return unsupported(
          "this GPU or its driver cannot export a dma-buf; that needs CUDA 11.7 and NVIDIA's open "
          "kernel modules");
    }
    int descriptor = -1;
    const CardStatus status = in_context(range_handle_, &descriptor, address, bytes, dma_buf, 0ULL);
    if (!status.ok()) return error_of(status);
    return descriptor;
  }

  CardStatus can_reach(int peer, bool& can) override {
    int device = 0;
    int answer = 0;
    CardStatus status = device_at_(&device, peer);
    if (status.ok()) status = can_access_(&answer, device_, device);
    can = answer != 0;
    return status;
  }

  // The import does it.
  CardStatus enable_peer(int /*peer*/) override { return {}; }
  // Whoever has the key may import.
  CardStatus importer_id(std::int32_t& /*id*/) override { return {}; }
  CardStatus allow_importer(const std::string& /*key*/, std::int32_t /*id*/) override { return {}; }
  CardStatus close_export(const SharedMemory& /*memory*/) override { return {}; }

  CardStatus export_memory(std::uint64_t address, std::uint64_t /*bytes*/,
                           std::string& key) override {
    IpcHandle handle{};
    const CardStatus status = in_context(export_, &handle, address);
    key.assign(handle.begin(), handle.end());
    return status;
  }

  CardStatus import_memory(const std::string& key, std::uint64_t& address) override {
    IpcHandle handle{};
    key.copy(handle.data(), handle.size());
    return in_context(import_ ? import_ : first_import_, &address, handle, enable_peer_access);
  }

  CardStatus close_import(const SharedMemory& memory) override {
    return in_context(close_import_, memory.address);
  }

  CardStatus create_stream(Stream& stream) override {
    return in_context(create_stream_, &stream, non_blocking);
  }
  // An error stays with the context, and every later call gives it.
  CardStatus stop_on_failure(Stream /*stream*/) override { return {}; }
  CardStatus query_stream(Stream stream, bool& idle) override {
    return readiness(in_context(query_stream_, stream), idle);
  }
  CardStatus wait_for_stream(Stream stream) override {
    return in_context(wait_for_stream_, stream);
  }
  CardStatus destroy_stream(Stream stream) override { return in_context(destroy_stream_, stream); }
  CardStatus copy(Stream stream, std::uint64_t to, std::uint64_t from,
                  std::uint64_t bytes) override {
    return in_context(copy_, to, from, bytes, stream);
  }

  CardStatus create_event(Event& event) override {
    return in_context(create_event_, &event, no_timing);
  }
  CardStatus record_event(Event event, Stream stream) override {
    return in_context(record_event_, event, stream);
  }
  CardStatus query_event(Event event, bool& done) override {
    return readiness(in_context(query_event_, event), done);
  }
  CardStatus destroy_event(Event event) override { return in_context(destroy_event_, event); }

 private:
  using IpcHandle = std::array<char, 64>;  // the import takes it by value
  using Pointer = std::uint64_t;

  static constexpr int invalid_value = 1;
  static constexpr int unavailable = 46;
  static constexpr int not_ready = 600;
  static constexpr int not_supported = 801;
  static constexpr int compute_mode = 20;
  static constexpr int prohibited = 2;
  static constexpr int flush_options = 117;
  static constexpr int flush_by_host = 1;
  static constexpr int dma_buf_supported = 124;
  static constexpr int sync_memops = 6;
  static constexpr int current_context = 0;
  static constexpr int to_its_owner = 100;
  static constexpr int dma_buf = 1;
  static constexpr unsigned enable_peer_access = 1;
  static constexpr unsigned non_blocking = 1;
  static constexpr unsigned no_timing = 2;

  static std::string_view remedy_for(int code) {
    if (code == 2) return "end the other jobs that use this GPU's memory, or choose smaller cases";
    if (code == 34) return "this libcuda.so.1 is the toolkit's stub: take it off LD_LIBRARY_PATH";
    if (code == unavailable) {
      return "end the other process that uses this GPU, or set the GPU's compute mode to "
             "Default: an exclusive mode allows only one worker";
    }
    // Older drivers give this one for a GPU that is taken.
    if (code == 101) {
      return "check CUDA_VISIBLE_DEVICES. If the GPU's compute mode is exclusive, end the other "
             "process that uses it, or set that mode to Default";
    }
    if (code == 102) return "give this virtual GPU a license";
    if (code == 304 || code == 800)
      return "let this job use the GPUs' device files and /dev/shm, and check its ulimit -n";
    if (code == 711) return "this GPU takes no more peers; test fewer at once";
    if (code == 802) return "start nvidia-fabricmanager, and wait until it is ready";
    if (code == 36 || code == 803 || code == 804)
      return "use the libcuda.so.1 of the driver that is loaded; reboot after a driver's update";
    if (code >= 805 && code <= 810) return "check the MPS server, or run without it";
    return {};
  }

  static CardStatus readiness(CardStatus status, bool& ready) {
    ready = status.ok();
    return status.code == not_ready ? CardStatus{} : status;
  }

  // The current context is the thread's, and a worker may have two cards open.
  CardStatus in_context(const auto& function, auto... arguments) const {
    const CardStatus status = set_context_(context_);
    return status.ok() ? function(arguments...) : status;
  }

  // A driver that is older than an attribute refuses it, and lacks the feature.
  CardStatus read_attribute(int which, int& value) const {
    const CardStatus status = attribute_(&value, which, device_);
    if (!status.ok()) value = 0;
    return status.code == invalid_value ? CardStatus{} : status;
  }

  CardStatus initialize() override { return init_(0); }
  CardStatus finalize() override { return {}; }

  CardStatus list(std::vector<VisibleCard>& cards) override {
    int count = 0;
    CardStatus status = count_(&count);
    for (int ordinal = 0; status.ok() && ordinal < count; ++ordinal) {
      int device = 0;
      std::array<char, 33> address{};
      status = device_at_(&device, ordinal);
      if (status.ok()) status = pci_address_(address.data(), 32, device);
      cards.push_back({.ordinal = ordinal, .pci_address = as_in_sysfs(address.data())});
    }
    number_by_bus(cards, "/sys/bus/pci/drivers/nvidia", process_variable("CUDA_VISIBLE_DEVICES"));
    return status;
  }

  int device_ = 0;
  void* context_ = nullptr;
  bool flushes_ = false;

  CardLibrary library_{"libcuda.so.1"};
  CardFunction<unsigned> init_{library_, "cuInit"};
  CardFunction<int, const char**> error_name_{library_, "cuGetErrorName", if_there};
  CardFunction<int*> version_{library_, "cuDriverGetVersion"};
  CardFunction<int*> count_{library_, "cuDeviceGetCount"};
  CardFunction<int*, int> device_at_{library_, "cuDeviceGet"};
  CardFunction<char*, int, int> name_{library_, "cuDeviceGetName"};
  CardFunction<void*, int> uuid_{library_, "cuDeviceGetUuid_v2", if_there};
  CardFunction<char*, int, int> pci_address_{library_, "cuDeviceGetPCIBusId"};
  CardFunction<int*, int, int> attribute_{library_, "cuDeviceGetAttribute"};
  CardFunction<int*, int, int> can_access_{library_, "cuDeviceCanAccessPeer"};
  CardFunction<void**, int> retain_context_{library_, "cuDevicePrimaryCtxRetain"};
  CardFunction<int> release_context_{library_, "cuDevicePrimaryCtxRelease_v2"};
  CardFunction<void*> set_context_{library_, "cuCtxSetCurrent"};
  CardFunction<Pointer*, std::size_t> allocate_{library_, "cuMemAlloc_v2"};
  CardFunction<Pointer> free_{library_, "cuMemFree_v2"};
  CardFunction<const void*, int, Pointer> set_attribute_{library_, "cuPointerSetAttribute"};
  CardFunction<void*, Pointer, std::size_t> to_host_{library_, "cuMemcpyDtoH_v2"};
  CardFunction<Pointer, const void*, std::size_t> to_card_{library_, "cuMemcpyHtoD_v2"};
  CardFunction<int, int> flush_writes_{library_, "cuFlushGPUDirectRDMAWrites", if_there};
  CardFunction<void*, Pointer, std::size_t, int, unsigned long long> range_handle_{
      library_, "cuMemGetHandleForAddressRange", if_there};
  CardFunction<IpcHandle*, Pointer> export_{library_, "cuIpcGetMemHandle"};
  CardFunction<Pointer*, IpcHandle, unsigned> import_{library_, "cuIpcOpenMemHandle_v2", if_there};
  CardFunction<Pointer*, IpcHandle, unsigned> first_import_{library_, "cuIpcOpenMemHandle",
                                                            !import_};
  CardFunction<Pointer> close_import_{library_, "cuIpcCloseMemHandle"};
  CardFunction<Stream*, unsigned> create_stream_{library_, "cuStreamCreate"};
  CardFunction<Stream> query_stream_{library_, "cuStreamQuery"};
  CardFunction<Stream> wait_for_stream_{library_, "cuStreamSynchronize"};
  CardFunction<Stream> destroy_stream_{library_, "cuStreamDestroy_v2"};
  CardFunction<Pointer, Pointer, std::size_t, Stream> copy_{library_, "cuMemcpyDtoDAsync_v2"};
  CardFunction<Event*, unsigned> create_event_{library_, "cuEventCreate"};
  CardFunction<Event, Stream> record_event_{library_, "cuEventRecord"};
  CardFunction<Event> query_event_{library_, "cuEventQuery"};
  CardFunction<Event> destroy_event_{library_, "cuEventDestroy_v2"};
};

}  // namespace

std::unique_ptr<CardRuntime> load_cuda() {
  return std::make_unique<Cuda>();
}

}  // namespace pairqual
