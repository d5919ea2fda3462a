// Advisory locks, so that two runs on a host do not disturb each other. Each is a name in Linux's
// abstract socket namespace: any user can take or see one, no file is left behind, and it goes with
// its process. It reaches as far as the network namespace does.
#pragma once

#include <chrono>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "base/files.hpp"

namespace pairqual {

class DeviceLocks {
 public:
  // Takes all of them or none, so that two runs never each wait for the other. Gives nothing if it
  // took them, or else who holds which. Throws EnvironmentError.
  std::optional<std::string> try_lock(std::span<const std::string> devices);
  // For one attempt: takes all or none, and none while another run waits for a lock that was taken
  // in this way. Gives those that it could not have. One may be taken several times.
  std::vector<std::string> try_lock_briefly(std::span<const std::string> devices);
  void release_brief(std::span<const std::string> devices);
  void release();

 private:
  struct BriefLock {
    FileDescriptor socket;
    std::size_t users = 0;
  };

  void notice_waiting_runs();

  std::vector<FileDescriptor> held_;
  std::map<std::string, BriefLock> brief_;
  std::chrono::steady_clock::time_point gives_way_until_;
};

}  // namespace pairqual
