// One vendor's runtime, as one card's user sees it. Its implementations are all that differs
// between vendors. Any call may hang, so only workers and the survey's child make one.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "harness/cards/library.hpp"
#include "harness/memory/memory.hpp"
#include "matrix/records/inventory.hpp"

namespace pairqual {

struct VisibleCard {
  int ordinal = 0;           // what this process's runtime calls it
  std::uint32_t number = 0;  // what the host's operators call it, whatever a job hides
  std::string pci_address;   // as sysfs spells it; empty if the runtime does not tell
};

// One allocation that another process may import.
struct SharedMemory {
  std::uint64_t address = 0;  // in this process
  std::string key;            // any bytes
};

class CardRuntime {
 public:
  using Stream = void*;
  using Event = void*;

  struct Meaning {
    std::string_view name;  // it lives as long as the process
    Error::Blame blame = Error::Blame::device;
    std::string_view remedy;  // for the environment's errors
  };
  // What to tell a user who has no card to use.
  struct Advice {
    const char* no_library;
    const char* no_card;
    const char* command;  // it lists the cards
  };

  virtual ~CardRuntime() = default;

  [[nodiscard]] virtual const CardLibrary& library() const = 0;
  [[nodiscard]] virtual Advice advice() const = 0;
  [[nodiscard]] virtual Meaning meaning_of(int code) const = 0;
  [[nodiscard]] Error error_of(CardStatus status) const;
  [[nodiscard]] Result<> check(CardStatus status) const;

  // Initializes the runtime, and gives at least one card, or the environment's error. Opens none.
  Result<std::vector<VisibleCard>> start();
  CardStatus finish();

  // All the calls below are about this card. Closing releases only what this process holds.
  virtual CardStatus open(int ordinal) = 0;
  virtual CardStatus close() = 0;
  // Adds what the runtime tells of the card and of itself.
  virtual void describe(DeviceInventory& facts) = 0;

  virtual CardStatus allocate(std::uint64_t bytes, std::uint64_t& address) = 0;
  virtual CardStatus free(std::uint64_t address) = 0;
  // Both are complete when they return, and wait for no stream that create_stream() made.
  virtual CardStatus to_host(std::uint64_t address, std::span<std::byte> into) = 0;
  virtual CardStatus to_card(std::uint64_t address, std::span<const std::byte> from) = 0;
  // The range must be whole pages of the host. Gives a descriptor.
  virtual Result<int> export_dma_buf(std::uint64_t address, std::uint64_t bytes) = 0;

  virtual CardStatus can_reach(int peer, bool& can) = 0;
  // Both ends call it for two different cards, before either shares memory.
  virtual CardStatus enable_peer(int peer) = 0;
  // What an exporter needs to know of this process.
  virtual CardStatus importer_id(std::int32_t& id) = 0;
  virtual CardStatus export_memory(std::uint64_t address, std::uint64_t bytes,
                                   std::string& key) = 0;
  virtual CardStatus allow_importer(const std::string& key, std::int32_t id) = 0;
  virtual CardStatus close_export(const SharedMemory& memory) = 0;
  virtual CardStatus import_memory(const std::string& key, std::uint64_t& address) = 0;
  virtual CardStatus close_import(const SharedMemory& memory) = 0;

  virtual CardStatus create_stream(Stream& stream) = 0;
  // After it, an event completes only if all that came before it on the stream succeeded.
  virtual CardStatus stop_on_failure(Stream stream) = 0;
  virtual CardStatus query_stream(Stream stream, bool& idle) = 0;
  virtual CardStatus wait_for_stream(Stream stream) = 0;
  virtual CardStatus destroy_stream(Stream stream) = 0;
  virtual CardStatus copy(Stream stream, std::uint64_t to, std::uint64_t from,
                          std::uint64_t bytes) = 0;
  // An event may be recorded again once it is done.
  virtual CardStatus create_event(Event& event) = 0;
  virtual CardStatus record_event(Event event, Stream stream) = 0;
  virtual CardStatus query_event(Event event, bool& done) = 0;
  virtual CardStatus destroy_event(Event event) = 0;

 private:
  virtual CardStatus initialize() = 0;
  virtual CardStatus list(std::vector<VisibleCard>& cards) = 0;
  virtual CardStatus finalize() = 0;

  bool initialized_ = false;
};

// These load the library, and call nothing.
std::unique_ptr<CardRuntime> load_cuda();
std::unique_ptr<CardRuntime> load_ascend();
// `kind` is not `host`.
std::unique_ptr<CardRuntime> load_runtime(MemoryKind kind);

// The cards that this process may use. It must not have one of them open.
Result<std::vector<VisibleCard>> list_cards(MemoryKind kind);

}  // namespace pairqual
