// One process's state in a runtime: what both vendors' documents say alike.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "tests/doubles/cards/faults.hpp"
#include "tests/doubles/cards/memory.hpp"
#include "tests/doubles/cards/refusal.hpp"

namespace card_double {

// Streams and events are never at one address twice, so a stale handle is always seen.
using Handle = std::uintptr_t;

enum class Fate : std::uint8_t { sound, stall, corrupt, lose, abort };

struct Copy {
  std::shared_ptr<Allocation> target;
  Address target_address = 0;
  std::shared_ptr<Allocation> source;  // none if the bytes are staged
  Address source_address = 0;
  std::vector<std::byte> staged;
  std::uint64_t bytes = 0;
  Fate fate = Fate::sound;
};

struct Stream {
  Card card = no_card;
  bool waits_with_default = false;
  bool stops_on_failure = false;
  bool failed = false;
  std::deque<Copy> waiting;
  std::uint64_t queued = 0;
  std::uint64_t asked_about = 0;

  [[nodiscard]] std::uint64_t ended() const { return queued - waiting.size(); }
  // Both say whether the first `count` copies have ended. A poll never ends a copy that no earlier
  // poll has asked about.
  bool poll(std::uint64_t count);
  bool run(std::uint64_t count);
};

struct Event {
  Card card = no_card;
  std::shared_ptr<Stream> stream;  // none until it is recorded
  std::uint64_t count = 0;
};

struct Region {
  std::shared_ptr<Allocation> allocation;
  Card context = no_card;
  int imports = 0;  // 0 for the process's own memory
  int exports = 0;
  bool synchronous = false;
};

struct Context {
  int references = 0;
  std::shared_ptr<Stream> default_stream;
  std::set<Card> peers;
};

class Model {
 public:
  using Codes = int (*)(Problem);
  explicit Model(Codes codes) : code_of_{codes} {}

  // Runs one function of the runtime, with its planted faults and its line in the log.
  int call(const char* name, Card card, const std::function<void()>& body);
  int call(const char* name, const std::function<void()>& body) {
    return call(name, current_card(), body);
  }
  // The same, but it is logged only when it fails.
  int poll(const char* name, const std::function<void()>& body);

  void start(std::vector<Card> visible);
  void stop() { started_ = false; }
  [[nodiscard]] bool started() const { return started_; }
  [[nodiscard]] const std::vector<Card>& visible() const;
  [[nodiscard]] Card card_at(int ordinal) const;
  // For the log, so it never refuses.
  [[nodiscard]] Card card_or_none(int ordinal) const;
  bool can_reach(Card card, Card peer);

  void retain(Card card);
  void release(Card card);
  [[nodiscard]] bool has_context(Card card) const { return contexts_.contains(card); }
  [[nodiscard]] bool has_contexts() const { return !contexts_.empty(); }
  // Of the calling thread.
  static Card& current_card();
  Context& context();
  void enable_peer(Card peer);

  Address allocate(std::uint64_t bytes);
  void free(Address address);
  Region& region_at(Address address, std::uint64_t bytes);
  Region& own_region(Address base);
  Region* region_with_key(const std::string& key);
  Region& import(const std::string& key, std::int32_t importer);
  void close_import(Region& region);

  Handle create_stream();
  // 0 is the current context's default stream.
  std::shared_ptr<Stream> stream(Handle handle);
  void destroy_stream(Handle handle);
  Handle create_event();
  Event& event(Handle handle);
  void record(Handle event, Handle stream);
  void destroy_event(Handle handle);

  void queue_copy(Address target, Address source, std::uint64_t bytes, Handle stream);
  // With `staged`, it returns before the bytes have reached the card.
  void upload(Address target, const void* source, std::uint64_t bytes, bool staged);
  void download(void* target, Address source, std::uint64_t bytes);
  // Like the real calls, these never return after a stall.
  void finish(Stream& stream);
  void finish_streams(Card card, bool only_those_of_default);
  [[nodiscard]] bool has_failed_copy(Card card) const;

  // Of the call that is running.
  Entry& entry() { return entry_; }

 private:
  int run_call(const char* name, Card card, bool quiet, const std::function<void()>& body);
  void require_idle(const Region& region) const;
  Fate plant_fate();
  bool planted(const char* kind);

  Codes code_of_;
  std::mutex mutex_;
  Faults faults_;
  Entry entry_;
  std::map<std::pair<std::string, Card>, std::uint64_t> calls_;
  bool started_ = false;
  std::vector<Card> visible_;
  std::map<Card, Context> contexts_;
  std::map<Address, Region> regions_;
  Handle last_handle_ = 0x1000;
  std::map<Handle, std::shared_ptr<Stream>> streams_;
  // With the default streams, and those that were destroyed while they had work.
  std::vector<std::shared_ptr<Stream>> working_;
  std::map<Handle, Event> events_;
};

}  // namespace card_double
