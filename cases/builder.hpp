// Writes a case step by step, and keeps track of buffers, dependencies and expected content.
#pragma once

#include "cases/case.hpp"

namespace pairqual {

struct Transfer {
  std::uint64_t bytes = 0;
  Posting posting;
  DomainIndex domain = 0;
  End by = End::initiator;
  std::uint64_t source_lead = 0;  // see Buffer::lead_bytes
  std::uint64_t destination_lead = 0;
  std::vector<StepIndex> after;
  std::vector<StepIndex> during;
};

// Misuse throws InputError, because users' own cases are built here too.
class CaseBuilder {
 public:
  CaseBuilder(std::string name, Level level, std::string purpose);

  // Opens a domain. No transfer is posted until every domain opened before it is connected.
  DomainIndex open(Domain domain = {}, std::vector<StepIndex> after = {});
  // Releases a domain once all its steps so far have finished.
  StepIndex release(DomainIndex domain, std::vector<StepIndex> during = {});

  // Moves fresh data into a fresh buffer. For atomics, each 8 bytes are one operation.
  StepIndex transfer(Action action, Transfer what);
  StepIndex put(Transfer what) { return transfer(Action::put, std::move(what)); }
  StepIndex get(Transfer what) { return transfer(Action::get, std::move(what)); }

  // Fetches what a PUT wrote, once it has completed.
  StepIndex read_back(StepIndex sent, Posting posting = {});
  // The same, posted straight behind the PUT on its queue, where the device must keep the order.
  StepIndex read_back_at_once(StepIndex sent);
  // Overwrites what a GET is fetching, with a fenced PUT straight behind it.
  StepIndex overwrite_behind_fence(StepIndex fetching);
  // A PUT on a queue of one domain with a key of another, followed by a check that nothing landed.
  StepIndex trespass(DomainIndex from, DomainIndex into, std::uint64_t bytes);
  // Transforms what a step delivered into a fresh buffer.
  StepIndex consume(StepIndex input);

  // Has the CPU at the destination check every byte that the step delivered, and the guard bytes.
  StepIndex verify(StepIndex delivered);

  // Releases what is still open, after all else. Throws InputError if a worker cannot hold the
  // case.
  Case build();

 private:
  StepIndex add(Step step);
  BufferIndex add_buffer(Buffer buffer);
  std::uint64_t reserve_pattern(std::uint64_t bytes);
  StepIndex add_transfer(Step step);
  Step fetch_of(StepIndex sent);
  void require_open(DomainIndex domain) const;

  Case case_;
  std::vector<StepIndex> openings_;  // by domain
  std::vector<bool> released_;
  std::uint64_t pattern_used_ = 0;
};

}  // namespace pairqual
