#include "harness/transport/cards/copy_stream.hpp"

#include <fmt/format.h>

#include <array>

#include "base/text.hpp"

namespace pairqual {

Result<> CopyStream::connect() {
  if (state_ != State::created) return {};
  CardRuntime& runtime = card_.runtime();
  if (Result<> set = card_.check(runtime.stop_on_failure(stream_)); !set.ok()) return set;
  state_ = State::ready;
  return {};
}

Result<Posted> CopyStream::post(const Request& request) {
  if (request.opcode != Opcode::write && request.opcode != Opcode::read)
    return unsupported("a card only copies, which is PUT and GET");
  if (state_ != State::ready || failed_)
    return Error{"the stream takes no copies now", Error::Blame::path};
  if (running_.size() >= shape_.send_depth) return Posted::not_yet;
  CardRuntime& runtime = card_.runtime();
  if (spare_events_.empty()) {
    CardRuntime::Event event = nullptr;
    if (const Result<> made = card_.check(runtime.create_event(event)); !made.ok())
      return made.error();
    spare_events_.push_back(event);
  }
  const bool reads = request.opcode == Opcode::read;
  ++card_.unconfirmed_copies;
  const Result<> started = card_.check(
      runtime.copy(stream_, reads ? request.local_address : request.remote_address,
                   reads ? request.remote_address : request.local_address, request.length));
  if (!started.ok()) return started.error();
  const Result<> recorded = card_.check(runtime.record_event(spare_events_.back(), stream_));
  untracked_ = untracked_ || !recorded.ok();
  if (!recorded.ok()) return recorded.error();
  running_.push_back({request.id, spare_events_.back()});
  spare_events_.pop_back();
  return Posted::accepted;
}

// A stream works in order, so only its oldest event is asked.
Result<std::size_t> CopyStream::poll(std::span<Completion> into) {
  std::size_t count = 0;
  for (; count < into.size() && !running_.empty(); ++count) {
    Completion& completion = into[count] = {.id = running_.front().id};
    bool done = false;
    if (failed_) {
      completion.kind = CompletionClass::flushed;
      completion.status_name = "not run, after a failed copy";
    } else if (const CardStatus status = card_.runtime().query_event(running_.front().event, done);
               !status.ok()) {
      // Such an error says nothing about the copy, which may still be running.
      if (card_.runtime().meaning_of(status.code).blame == Error::Blame::environment) {
        if (count > 0) break;
        return card_.runtime().error_of(status);
      }
      failed_ = true;
      completion.kind = CompletionClass::error;
      completion.status = static_cast<std::uint32_t>(status.code);
      completion.status_name = card_.runtime().meaning_of(status.code).name;
    } else if (done) {
      --card_.unconfirmed_copies;
    } else {
      break;
    }
    spare_events_.push_back(running_.front().event);
    running_.pop_front();
  }
  return count;
}

Result<> CopyStream::release() {
  CardRuntime& runtime = card_.runtime();
  for (std::array<Completion, 16> late;;) {
    const Result<std::size_t> count = poll(late);
    if (!count.ok()) return count.error();
    if (*count == 0) break;
  }
  bool idle = false;
  if (!running_.empty() || (untracked_ && !(runtime.query_stream(stream_, idle).ok() && idle))) {
    return Error{"the stream still has copies that did not finish, and none can be taken back",
                 Error::Blame::path};
  }
  // A runtime may tell of a failed copy only here.
  if (const CardStatus status = runtime.wait_for_stream(stream_); !status.ok() && !failed_) {
    ++card_.unconfirmed_copies;
    return card_.check(status);
  }
  for (; !spare_events_.empty(); spare_events_.pop_back()) {
    if (Result<> gone = card_.check(runtime.destroy_event(spare_events_.back())); !gone.ok())
      return gone;
  }
  return card_.check(runtime.destroy_stream(stream_));
}

Result<QueueState> CopyStream::query() const {
  bool idle = false;
  const CardStatus status = card_.runtime().query_stream(stream_, idle);
  if (status.ok()) return QueueState{.state = idle ? "idle" : "busy"};
  return card_.runtime().error_of(status);
}

DeviceRecord CopyStream::view() const {
  DeviceRecord record{.name = "stream", .source = "runtime"};
  std::uint64_t& finished = record.values["events_done"];
  record.values["events_waiting"] = running_.size();
  for (const Copy& copy : running_) {
    bool done = false;
    const CardStatus status = card_.runtime().query_event(copy.event, done);
    if (!status.ok()) record.values["error"] = static_cast<std::uint32_t>(status.code);
    if (!status.ok() || !done) break;
    ++finished;
    --record.values["events_waiting"];
  }
  return record;
}

}  // namespace pairqual
