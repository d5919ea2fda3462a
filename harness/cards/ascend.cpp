// Huawei's runtime for Ascend cards, in CANN's libascendcl.so. Its current card is the thread's,
// and a worker opens only one.
#include <fmt/format.h>

#include <array>
#include <set>

#include "base/files.hpp"
#include "base/text.hpp"
#include "harness/access/grant.hpp"
#include "harness/cards/numbering.hpp"
#include "harness/cards/runtime.hpp"

namespace pairqual {
namespace {

class Ascend final : public CardRuntime {
 public:
  [[nodiscard]] const CardLibrary& library() const override { return library_; }

  [[nodiscard]] Advice advice() const override {
    return {.no_library =
                "install Ascend's driver and a current CANN, and source CANN's "
                "set_env.sh before the run",
            .no_card =
                "check that Ascend's driver is loaded, that this user may open "
                "/dev/davinci*, and ASCEND_RT_VISIBLE_DEVICES, whose numbers must rise",
            .command = "npu-smi info"};
  }

  [[nodiscard]] Meaning meaning_of(int code) const override {
    using enum Error::Blame;
    constexpr std::string_view busy = "end the other jobs on this card, or choose smaller cases";
    if (code == not_supported || code == 200006) return {"not supported", unsupported};
    if (code == 200000 || code == 207001 || code == 207018)
      return {"out of memory", environment, busy};
    if (code == 207005 || code == 207007 || code == 207008 || code == 207012)
      return {"out of streams, events or another resource", environment, busy};
    if (code == 207006) return {"no permission", environment, advice().no_card};
    // It stands for any failure to open a card, even when other jobs only hold its memory.
    if (code == 507033) {
      return {
          "the card could not be opened", environment,
          "CANN's log in ~/ascend/log has the cause. Check that other jobs leave memory on this "
          "card, that CANN fits the driver, and the card's health"};
    }
    if (code == 100000 || code == 107000) return {"invalid argument"};
    if (code == 107019 || code == 107020) return {"timed out"};
    if (code == 207004) return {"the card is not available"};
    if (code == 507899) return {"error in the driver"};
    return {"CANN error"};
  }

  CardStatus open(int ordinal) override { return set_device_(device_ = ordinal); }

  // In spite of its name, this call leaves the card and other processes alone.
  CardStatus close() override {
    peers_.clear();
    return reset_device_(device_);
  }

  void describe(DeviceInventory& facts) override {
    facts.driver = "ascend";
    facts.driver_version = version_of("driver");
    facts.firmware = version_of("firmware");
    facts.provider = "libascendcl";
    if (!model().empty()) facts.board = model();
    if (std::array<std::byte, 16> uuid{}; uuid_ && uuid_(device_, uuid.data()).ok())
      facts.guid = uuid_text(uuid);
    if (std::array<int, 3> v{}; version_ && version_(v.data(), &v[1], &v[2]).ok())
      facts.facts["runtime_version"] = fmt::format("{}.{}.{}", v[0], v[1], v[2]);
  }

  CardStatus allocate(std::uint64_t bytes, std::uint64_t& address) override {
    // Only this model has memory of its own kind for what another card reaches.
    const int policy = model().starts_with("Ascend310P") ? huge_pages_for_peers : huge_pages_first;
    void* memory = nullptr;
    const CardStatus status = allocate_(&memory, bytes, policy);
    address = reinterpret_cast<std::uintptr_t>(memory);
    return status;
  }

  CardStatus free(std::uint64_t address) override { return free_(at(address)); }

  CardStatus to_host(std::uint64_t address, std::span<std::byte> into) override {
    return copy_now_(into.data(), into.size(), at(address), into.size(), card_to_host);
  }
  CardStatus to_card(std::uint64_t address, std::span<const std::byte> from) override {
    return copy_now_(at(address), from.size(), from.data(), from.size(), host_to_card);
  }

  Result<int> export_dma_buf(std::uint64_t /*address*/, std::uint64_t /*bytes*/) override {
    return unsupported("CANN cannot export a dma-buf");
  }

  CardStatus can_reach(int peer, bool& can) override {
    int answer = 0;
    const CardStatus status = can_access_(&answer, device_, peer);
    can = answer != 0;
    return status;
  }

  CardStatus enable_peer(int peer) override {
    if (peers_.contains(peer)) return {};
    const CardStatus status = enable_peer_(peer, 0);
    if (status.ok()) peers_.insert(peer);
    return status;
  }

  // In a container it is not what getpid() gives.
  CardStatus importer_id(std::int32_t& id) override { return process_id_(&id); }

  CardStatus export_memory(std::uint64_t address, std::uint64_t bytes, std::string& key) override {
    key.assign(key_bytes, '\0');
    return export_(at(address), bytes, key.data(), key.size(), 0);
  }
  CardStatus allow_importer(const std::string& key, std::int32_t id) override {
    return allow_(key.c_str(), &id, 1);
  }
  CardStatus close_export(const SharedMemory& memory) override {
    return close_key_(memory.key.c_str());
  }

  CardStatus import_memory(const std::string& key, std::uint64_t& address) override {
    void* memory = nullptr;
    const CardStatus status = import_(&memory, key.c_str(), 0);
    address = reinterpret_cast<std::uintptr_t>(memory);
    return status;
  }
  CardStatus close_import(const SharedMemory& memory) override { return close_export(memory); }

  CardStatus create_stream(Stream& stream) override { return create_stream_(&stream); }

  // By default a stream goes on after a failed task. Where that cannot be changed, the check of the
  // data and the wait before the stream's release still find the failure.
  CardStatus stop_on_failure(Stream stream) override {
    const CardStatus status = failure_mode_ ? failure_mode_(stream, 1) : CardStatus{};
    return status.code == not_supported ? CardStatus{} : status;
  }

  CardStatus query_stream(Stream stream, bool& idle) override {
    if (!query_stream_) return {"aclrtStreamQuery", not_supported};
    int state = 1;
    const CardStatus status = query_stream_(stream, &state);
    idle = state == 0;
    return status;
  }
  CardStatus wait_for_stream(Stream stream) override { return wait_for_stream_(stream); }
  CardStatus destroy_stream(Stream stream) override { return destroy_stream_(stream); }

  CardStatus copy(Stream stream, std::uint64_t to, std::uint64_t from,
                  std::uint64_t bytes) override {
    CardStatus status = copy_(at(to), bytes, at(from), bytes, card_to_card, stream);
    // Some releases of CANN take only aligned addresses. That is no fault of a card.
    if ((status.code == 100000 || status.code == 107000) && (to | from) % 64 != 0)
      status = {"aclrtMemcpyAsync at an address that is not a multiple of 64", not_supported};
    return status;
  }

  CardStatus create_event(Event& event) override { return create_event_(&event, follows_stream); }
  CardStatus record_event(Event event, Stream stream) override {
    return record_event_(event, stream);
  }
  CardStatus query_event(Event event, bool& done) override {
    int state = 0;
    const CardStatus status = query_event_(event, &state);
    done = state == 1;  // a stream's states are the other way round
    return status;
  }
  CardStatus destroy_event(Event event) override { return destroy_event_(event); }

 private:
  static constexpr int already_initialized = 100002;
  static constexpr int not_supported = 207000;
  static constexpr int huge_pages_first = 0;
  static constexpr int huge_pages_for_peers = 3;
  static constexpr int host_to_card = 1;
  static constexpr int card_to_host = 2;
  static constexpr int card_to_card = 3;
  static constexpr std::uint32_t follows_stream = 2;
  static constexpr std::size_t key_bytes = 65;

  static void* at(std::uint64_t address) { return reinterpret_cast<void*>(address); }

  static std::string version_of(std::string_view part) {
    constexpr std::string_view key = "version=";
    for (const std::string& line :
         read_lines(fmt::format("/usr/local/Ascend/{}/version.info", part))) {
      if (!lower_case(line).starts_with(key)) continue;
      std::string version{trim(line.substr(key.size()))};
      std::erase(version, '"');
      return version;
    }
    return unknown_fact;
  }

  [[nodiscard]] std::string_view model() const {
    const char* const name = model_ == nullptr ? nullptr : model_();
    return name == nullptr ? "" : name;
  }

  CardStatus initialize() override {
    const CardStatus status = init_(nullptr);
    return status.code == already_initialized ? CardStatus{} : status;
  }

  CardStatus finalize() override { return finalize_(); }

  CardStatus list(std::vector<VisibleCard>& cards) override {
    std::uint32_t count = 0;
    if (const CardStatus status = count_(&count); !status.ok()) return status;
    for (std::uint32_t number = 0; number < count; ++number)
      cards.push_back({static_cast<int>(number), number, ""});
    number_by_list(cards, process_variable("ASCEND_RT_VISIBLE_DEVICES"));
    // Only the runtime knows how a container has numbered its cards. The older call takes an
    // ordinal too, whatever its name says.
    const auto& physical_of = physical_of_ ? physical_of_ : older_physical_of_;
    for (VisibleCard& card : cards) {
      // A card that is not on a PCI bus has no address.
      if (std::array<char, 33> address{};
          pci_address_ && pci_address_(card.ordinal, address.data(), 32).ok())
        card.pci_address = as_in_sysfs(address.data());
      if (!physical_of) continue;
      int physical = 0;
      const CardStatus status = physical_of(card.ordinal, &physical);
      if (status.ok()) card.number = static_cast<std::uint32_t>(physical);
      if (!status.ok() && status.code != not_supported) return status;
    }
    return {};
  }

  int device_ = 0;
  std::set<int> peers_;

  CardLibrary library_{"libascendcl.so"};
  CardFunction<const char*> init_{library_, "aclInit"};
  CardFunction<> finalize_{library_, "aclFinalize"};
  CardFunction<int*, int*, int*> version_{library_, "aclrtGetVersion", if_there};
  const char* (*model_)() = reinterpret_cast<const char* (*)()>(library_.find("aclrtGetSocName",
                                                                              if_there));
  CardFunction<std::uint32_t*> count_{library_, "aclrtGetDeviceCount"};
  CardFunction<int, int*> physical_of_{library_, "aclrtGetPhyDevIdByUserDevId", if_there};
  CardFunction<int, int*> older_physical_of_{library_, "aclrtGetPhyDevIdByLogicDevId", if_there};
  CardFunction<int, void*> uuid_{library_, "aclrtDeviceGetUuid", if_there};
  CardFunction<int, char*, int> pci_address_{library_, "aclrtDeviceGetPCIBusId", if_there};
  CardFunction<int> set_device_{library_, "aclrtSetDevice"};
  CardFunction<int> reset_device_{library_, "aclrtResetDevice"};
  CardFunction<int*, int, int> can_access_{library_, "aclrtDeviceCanAccessPeer"};
  CardFunction<int, std::uint32_t> enable_peer_{library_, "aclrtDeviceEnablePeerAccess"};
  CardFunction<std::int32_t*> process_id_{library_, "aclrtDeviceGetBareTgid"};
  CardFunction<void**, std::size_t, int> allocate_{library_, "aclrtMalloc"};
  CardFunction<void*> free_{library_, "aclrtFree"};
  CardFunction<void*, std::size_t, const void*, std::size_t, int> copy_now_{library_,
                                                                            "aclrtMemcpy"};
  CardFunction<void*, std::size_t, char*, std::size_t, std::uint64_t> export_{
      library_, "aclrtIpcMemGetExportKey"};
  CardFunction<const char*, std::int32_t*, std::size_t> allow_{library_, "aclrtIpcMemSetImportPid"};
  CardFunction<void**, const char*, std::uint64_t> import_{library_, "aclrtIpcMemImportByKey"};
  CardFunction<const char*> close_key_{library_, "aclrtIpcMemClose"};
  CardFunction<Stream*> create_stream_{library_, "aclrtCreateStream"};
  CardFunction<Stream, std::uint64_t> failure_mode_{library_, "aclrtSetStreamFailureMode",
                                                    if_there};
  CardFunction<Stream, int*> query_stream_{library_, "aclrtStreamQuery", if_there};
  CardFunction<Stream> wait_for_stream_{library_, "aclrtSynchronizeStream"};
  CardFunction<Stream> destroy_stream_{library_, "aclrtDestroyStream"};
  CardFunction<void*, std::size_t, const void*, std::size_t, int, Stream> copy_{library_,
                                                                                "aclrtMemcpyAsync"};
  CardFunction<Event*, std::uint32_t> create_event_{library_, "aclrtCreateEventExWithFlag"};
  CardFunction<Event, Stream> record_event_{library_, "aclrtRecordEvent"};
  CardFunction<Event, int*> query_event_{library_, "aclrtQueryEventStatus"};
  CardFunction<Event> destroy_event_{library_, "aclrtDestroyEvent"};
};

}  // namespace

std::unique_ptr<CardRuntime> load_ascend() {
  return std::make_unique<Ascend>();
}

}  // namespace pairqual
