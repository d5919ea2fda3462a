#include "harness/supervisor/stand_in.hpp"

#include <ctime>
#include <mutex>
#include <thread>

#include "base/errors.hpp"
#include "harness/supervisor/rank_watch.hpp"
#include "harness/system/outlet.hpp"

namespace pairqual {
namespace {

// In one interval. A process that only sleeps in a loop uses less.
constexpr Seconds least_work{0.005};
// No analysis takes so long, so the conductor is then in an endless loop.
constexpr Seconds longest_work{3600};

Seconds processor_time_of(clockid_t clock) {
  timespec time{};
  if (clock_gettime(clock, &time) != 0) return {};
  return std::chrono::seconds{time.tv_sec} + std::chrono::nanoseconds{time.tv_nsec};
}

Seconds work_of_other_threads() {
  return processor_time_of(CLOCK_PROCESS_CPUTIME_ID) - processor_time_of(CLOCK_THREAD_CPUTIME_ID);
}

}  // namespace

struct StandIn::Shared {
  std::mutex mutex;
  MpiJob* job = nullptr;  // null once the thread is to end
  std::vector<Rank> ranks;
  Seconds silence{};  // the supervisor's, counted in the thread's own intervals

  void stand_by() {
    const std::string heartbeat = encode(RankMessage{Heartbeat{}});
    while (true) {
      const Seconds before = work_of_other_threads();
      std::this_thread::sleep_for(RankWatch::heartbeat_interval);
      const bool works = work_of_other_threads() - before >= least_work;
      const std::scoped_lock lock{mutex};
      if (job == nullptr) return;
      silence += RankWatch::heartbeat_interval;
      if (!works || silence <= RankWatch::heartbeat_interval || silence > longest_work) continue;
      for (const Rank rank : ranks) job->send(rank, heartbeat);
      // Those of thousands of ranks would otherwise pile up inside MPI.
      job->discard_arrivals_of(heartbeat);
    }
  }
};

StandIn::StandIn(MpiJob& job, std::vector<Rank> ranks) : shared_{std::make_shared<Shared>()} {
  if (!job.allows_threads()) return;
  shared_->job = &job;
  shared_->ranks = std::move(ranks);
  try {
    start_background_thread([shared = shared_] {
      try {
        shared->stand_by();
      } catch (const std::exception&) {
        return;  // the supervisor's own next call reports what is wrong with MPI
      }
    });
  } catch (const EnvironmentError&) {
    return;  // most runs never need it
  }
}

StandIn::~StandIn() {
  const std::scoped_lock lock{shared_->mutex};
  shared_->job = nullptr;
}

void StandIn::note_heartbeat(std::vector<Rank> ranks) {
  const std::scoped_lock lock{shared_->mutex};
  shared_->ranks = std::move(ranks);
  shared_->silence = {};
}

}  // namespace pairqual
