#include "tests/doubles/cards/model.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <cstring>
#include <thread>

namespace card_double {
namespace {

[[noreturn]] void never_return() {
  for (;;) pause();
}

void crash() {
  const rlimit no_core{};
  setrlimit(RLIMIT_CORE, &no_core);
  std::signal(SIGSEGV, SIG_DFL);
  std::raise(SIGSEGV);
}

void flip_a_bit(void* bytes, std::uint64_t count) {
  if (count != 0) static_cast<std::byte*>(bytes)[count / 2] ^= std::byte{0x10};
}

void move_bytes(const Copy& copy) {
  if (copy.fate == Fate::lose || copy.bytes == 0) return;
  std::byte* target = copy.target->at(copy.target_address);
  std::memmove(target, copy.source ? copy.source->at(copy.source_address) : copy.staged.data(),
               copy.bytes);
  if (copy.fate == Fate::corrupt) flip_a_bit(target, copy.bytes);
}

}  // namespace

bool Stream::run(std::uint64_t count) {
  while (ended() < count) {
    const Copy& copy = waiting.front();
    if (copy.fate == Fate::stall) return false;
    failed = failed || copy.fate == Fate::abort;
    if (copy.fate != Fate::abort && !(failed && stops_on_failure)) move_bytes(copy);
    waiting.pop_front();
  }
  return true;
}

bool Stream::poll(std::uint64_t count) {
  run(std::min(count, asked_about));
  asked_about = std::max(asked_about, count);
  return ended() >= count;
}

int Model::call(const char* name, Card card, const std::function<void()>& body) {
  return run_call(name, card, false, body);
}

int Model::poll(const char* name, const std::function<void()>& body) {
  return run_call(name, current_card(), true, body);
}

int Model::run_call(const char* name, Card card, bool quiet, const std::function<void()>& body) {
  const std::lock_guard lock{mutex_};
  entry_ = {.call = name, .card = card, .nth = ++calls_[{name, card}]};
  if (const Fault* slow = faults_.striking("slow", entry_)) {
    std::this_thread::sleep_for(std::chrono::milliseconds{slow->value_of("ms", 1000)});
  }
  if (planted("hang")) never_return();
  if (planted("crash")) crash();
  if (const Fault* failure = faults_.striking("fail", entry_)) {
    write_entry(entry_, "planted", "fail");
    return static_cast<int>(failure->value_of("code", code_of_(Problem::planted)));
  }
  try {
    body();
  } catch (const Refusal& refusal) {
    entry_.takes = entry_.gives = "";
    if (refusal.problem != Problem::not_ready) {
      write_entry(entry_, refusal.broke_a_rule ? "broken" : "refused", refusal.why);
    }
    return code_of_(refusal.problem);
  }
  static const bool all_quiet = !variable("CARD_DOUBLE_QUIET").empty();
  if (!quiet && !all_quiet) write_entry(entry_, "ok");
  return 0;
}

bool Model::planted(const char* kind) {
  if (faults_.striking(kind, entry_) == nullptr) return false;
  write_entry(entry_, "planted", kind);
  return true;
}

void Model::start(std::vector<Card> visible) {
  visible_ = std::move(visible);
  started_ = true;
}

const std::vector<Card>& Model::visible() const {
  require(started_, Problem::not_started, "the runtime was not started");
  return visible_;
}

Card Model::card_at(int ordinal) const {
  require(ordinal >= 0 && ordinal < std::ssize(visible()), Problem::bad_card, "no such card");
  return visible_[ordinal];
}

Card Model::card_or_none(int ordinal) const {
  return ordinal >= 0 && ordinal < std::ssize(visible_) ? visible_[ordinal] : no_card;
}

bool Model::can_reach(Card card, Card peer) {
  return faults_.striking("no-peer", {.card = card, .from = card, .to = peer}) == nullptr;
}

void Model::retain(Card card) {
  Context& retained = contexts_[card];
  if (retained.references++ == 0) {
    retained.default_stream =
        std::make_shared<Stream>(Stream{.card = card, .waits_with_default = true});
    working_.push_back(retained.default_stream);
  }
  entry_.takes = "context";
}

void Model::release(Card card) {
  require(has_context(card), Problem::no_context, "a context was released twice");
  if (contexts_[card].references == 1) {
    for (const auto& [address, region] : regions_) {
      require(region.context != card || region.imports != 0 ||
                  !region.allocation->is_imported_elsewhere(),
              Problem::bad_value, "a context ended while its memory was imported");
    }
    finish_streams(card, false);
    std::erase_if(regions_, [&](const auto& item) { return item.second.context == card; });
    std::erase_if(streams_, [&](const auto& item) { return item.second->card == card; });
    std::erase_if(events_, [&](const auto& item) { return item.second.card == card; });
    std::erase_if(working_, [&](const auto& item) { return item->card == card; });
  }
  if (--contexts_[card].references == 0) contexts_.erase(card);
  entry_.gives = "context";
}

Card& Model::current_card() {
  thread_local Card card = no_card;
  return card;
}

Context& Model::context() {
  require(started_, Problem::not_started, "the runtime was not started");
  require(has_context(current_card()), Problem::no_context, "the thread has no current context");
  return contexts_[current_card()];
}

void Model::enable_peer(Card peer) {
  Context& own = context();
  refuse_unless(can_reach(current_card(), peer), Problem::no_peer_access, "no peer access");
  own.peers.insert(peer);
}

Address Model::allocate(std::uint64_t bytes) {
  context();
  const auto allocation = Allocation::make(current_card(), bytes);
  regions_[allocation->address()] = {.allocation = allocation, .context = current_card()};
  entry_.takes = "memory";
  return allocation->address();
}

void Model::require_idle(const Region& region) const {
  for (const auto& busy : working_) {
    for (const Copy& copy : busy->waiting) {
      require(copy.target != region.allocation && copy.source != region.allocation,
              Problem::bad_value, "memory was released while a copy used it");
    }
  }
}

void Model::free(Address address) {
  const Region& region = own_region(address);
  require(!region.allocation->is_imported_elsewhere(), Problem::bad_value,
          "memory was freed while it was imported");
  require_idle(region);
  region.allocation->stop_sharing();
  regions_.erase(address);
  entry_.gives = "memory";
}

Region& Model::region_at(Address address, std::uint64_t bytes) {
  context();
  auto found = regions_.upper_bound(address);
  require(found != regions_.begin(), Problem::bad_value, "the address is not a card's");
  --found;
  const std::uint64_t offset = address - found->first;
  const std::uint64_t size = found->second.allocation->bytes();
  require(offset <= size && bytes <= size - offset, Problem::bad_value,
          "the range is not inside one allocation");
  require(found->second.context == current_card(), Problem::no_context,
          "the memory belongs to another context");
  return found->second;
}

Region& Model::own_region(Address base) {
  context();
  const auto found = regions_.find(base);
  require(found != regions_.end() && found->second.imports == 0, Problem::bad_value,
          "the address is not the start of a live allocation of this process");
  return found->second;
}

Region* Model::region_with_key(const std::string& key) {
  for (auto& [address, region] : regions_) {
    if (region.allocation->key() == key) return &region;
  }
  return nullptr;
}

Region& Model::import(const std::string& key, std::int32_t importer) {
  context();
  Region* region = region_with_key(key);
  if (region == nullptr || region->imports == 0) {
    const auto view = Allocation::open(key, importer);
    region = &(regions_[view->address()] = {.allocation = view, .context = current_card()});
  }
  ++region->imports;
  entry_.takes = "import";
  return *region;
}

void Model::close_import(Region& region) {
  require(region.imports > 0, Problem::bad_value, "the memory is not imported");
  if (region.imports == 1) require_idle(region);
  if (--region.imports == 0) regions_.erase(region.allocation->address());
  entry_.gives = "import";
}

Handle Model::create_stream() {
  context();
  working_.push_back(std::make_shared<Stream>(Stream{.card = current_card()}));
  streams_[++last_handle_] = working_.back();
  entry_.takes = "stream";
  return last_handle_;
}

std::shared_ptr<Stream> Model::stream(Handle handle) {
  const Context& own = context();
  if (handle == 0) return own.default_stream;
  require(streams_.contains(handle), Problem::bad_handle, "no such stream");
  require(streams_[handle]->card == current_card(), Problem::bad_handle,
          "the stream belongs to another context");
  return streams_[handle];
}

void Model::destroy_stream(Handle handle) {
  require(handle != 0, Problem::bad_handle, "the default stream cannot be destroyed");
  const auto destroyed = stream(handle);
  if (destroyed->waiting.empty() && !destroyed->failed) std::erase(working_, destroyed);
  streams_.erase(handle);
  entry_.gives = "stream";
}

Handle Model::create_event() {
  context();
  events_[++last_handle_] = {.card = current_card()};
  entry_.takes = "event";
  return last_handle_;
}

Event& Model::event(Handle handle) {
  require(events_.contains(handle), Problem::bad_handle, "no such event");
  return events_[handle];
}

void Model::record(Handle event, Handle stream) {
  const auto recorded = this->stream(stream);
  Event& mark = this->event(event);
  require(mark.card == recorded->card, Problem::bad_handle, "the event is of another context");
  mark.stream = recorded;
  mark.count = recorded->queued;
}

void Model::destroy_event(Handle handle) {
  event(handle);
  events_.erase(handle);
  entry_.gives = "event";
}

Fate Model::plant_fate() {
  if (planted("stall")) return Fate::stall;
  if (planted("abort")) return Fate::abort;
  if (planted("lose")) return Fate::lose;
  return planted("corrupt") ? Fate::corrupt : Fate::sound;
}

void Model::queue_copy(Address target, Address source, std::uint64_t bytes, Handle stream) {
  const auto queue = this->stream(stream);
  const auto to = region_at(target, bytes).allocation;
  const auto from = region_at(source, bytes).allocation;
  entry_.bytes = bytes;
  entry_.from = from->card();
  entry_.to = to->card();
  for (const Card card : {from->card(), to->card()}) {
    require(card == current_card() || context().peers.contains(card), Problem::no_peer_access,
            "a copy uses a card to which peer access is not enabled");
  }
  queue->waiting.push_back({.target = to,
                            .target_address = target,
                            .source = from,
                            .source_address = source,
                            .bytes = bytes,
                            .fate = plant_fate()});
  ++queue->queued;
}

void Model::upload(Address target, const void* source, std::uint64_t bytes, bool staged) {
  const auto to = region_at(target, bytes).allocation;
  entry_.bytes = bytes;
  entry_.to = to->card();
  const bool corrupt = planted("corrupt-upload");
  if (!staged) {
    std::memcpy(to->at(target), source, bytes);
    if (corrupt) flip_a_bit(to->at(target), bytes);
    return;
  }
  const auto* first = static_cast<const std::byte*>(source);
  Stream& queue = *context().default_stream;
  queue.waiting.push_back({.target = to,
                           .target_address = target,
                           .staged = {first, first + bytes},
                           .bytes = bytes,
                           .fate = corrupt ? Fate::corrupt : Fate::sound});
  ++queue.queued;
}

void Model::download(void* target, Address source, std::uint64_t bytes) {
  const auto from = region_at(source, bytes).allocation;
  entry_.bytes = bytes;
  entry_.from = from->card();
  std::memcpy(target, from->at(source), bytes);
  if (planted("corrupt-download")) flip_a_bit(target, bytes);
}

void Model::finish(Stream& stream) {
  if (stream.run(stream.queued)) return;
  write_entry(entry_, "planted", "it waits for a stalled copy");
  never_return();
}

void Model::finish_streams(Card card, bool only_those_of_default) {
  for (const auto& busy : working_) {
    if (busy->card == card && (busy->waits_with_default || !only_those_of_default)) finish(*busy);
  }
}

bool Model::has_failed_copy(Card card) const {
  return std::any_of(working_.begin(), working_.end(),
                     [&](const auto& busy) { return busy->card == card && busy->failed; });
}

}  // namespace card_double
