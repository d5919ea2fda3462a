#include "harness/access/device_locks.hpp"

#include <fmt/format.h>
#include <pwd.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstddef>

#include "base/errors.hpp"
#include "base/random.hpp"
#include "base/text.hpp"

namespace pairqual {
namespace {

struct LockName {
  // Runs of different releases must agree on this spelling.
  explicit LockName(const std::string& device) {
    const std::string name =
        "pairqual/lock/" +
        (device.size() <= 80 ? device : fmt::format("{:x}", derive_seed(0, device)));
    storage.sun_family = AF_UNIX;
    length = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 +
                                    name.copy(&storage.sun_path[1], name.size()));
  }

  [[nodiscard]] const sockaddr* address() const {
    return reinterpret_cast<const sockaddr*>(&storage);
  }
  sockaddr_un storage{};
  socklen_t length = 0;
};

FileDescriptor new_socket() {
  FileDescriptor made{socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)};
  if (!made) throw EnvironmentError("cannot take a device lock: " + error_text(errno));
  return made;
}

// No descriptor if another process holds it.
FileDescriptor take_lock(const std::string& device) {
  const LockName name{device};
  FileDescriptor lock = new_socket();
  if (bind(lock.get(), name.address(), name.length) == 0 && listen(lock.get(), SOMAXCONN) == 0)
    return lock;
  if (errno != EADDRINUSE)
    throw EnvironmentError(fmt::format("cannot lock {}: {}", device, error_text(errno)));
  return {};
}

std::string user_name(uid_t user) {
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 4096> strings{};
  getpwuid_r(user, &entry, strings.data(), strings.size(), &found);
  return found == nullptr ? fmt::format("user {}", user) : found->pw_name;
}

// The kernel says who listens on a socket, even if that process is stopped. The holder can see the
// connection, and so learns that a run waits.
std::string holder_of(const LockName& name) {
  const FileDescriptor asking = new_socket();
  ucred holder{};
  socklen_t size = sizeof holder;
  if (connect(asking.get(), name.address(), name.length) != 0 ||
      getsockopt(asking.get(), SOL_SOCKET, SO_PEERCRED, &holder, &size) != 0) {
    return "another run";
  }
  std::string command =
      try_read_file(fmt::format("/proc/{}/cmdline", holder.pid)).value_or("").substr(0, 200);
  std::ranges::replace(command, '\0', ' ');
  return fmt::format("{}'s process {} ({})", user_name(holder.uid), holder.pid, trim(command));
}

}  // namespace

std::optional<std::string> DeviceLocks::try_lock(std::span<const std::string> devices) {
  std::vector<FileDescriptor> taken;
  for (const std::string& device : devices) {
    if (!taken.emplace_back(take_lock(device)))
      return fmt::format("{} is held by {}", device, holder_of(LockName{device}));
  }
  std::ranges::move(taken, std::back_inserter(held_));
  return std::nullopt;
}

std::vector<std::string> DeviceLocks::try_lock_briefly(std::span<const std::string> devices) {
  notice_waiting_runs();
  if (std::chrono::steady_clock::now() < gives_way_until_) return {devices.begin(), devices.end()};
  std::vector<std::string> refused;
  std::map<std::string, BriefLock> taken;
  for (const std::string& device : devices) {
    if (brief_.contains(device) || taken.contains(device)) continue;
    if (!(taken[device].socket = take_lock(device))) refused.push_back(device);
  }
  if (!refused.empty()) return refused;
  brief_.merge(taken);
  for (const std::string& device : devices) ++brief_.at(device).users;
  return {};
}

void DeviceLocks::release_brief(std::span<const std::string> devices) {
  notice_waiting_runs();
  for (const std::string& device : devices) {
    const auto lock = brief_.find(device);
    if (lock != brief_.end() && --lock->second.users == 0) brief_.erase(lock);
  }
}

void DeviceLocks::release() {
  held_.clear();
  brief_.clear();
}

// A run needs all its devices at one moment, and asks four times a second.
void DeviceLocks::notice_waiting_runs() {
  constexpr std::chrono::seconds pause{1};
  for (const auto& entry : brief_) {
    while (FileDescriptor{accept4(entry.second.socket.get(), nullptr, nullptr, SOCK_CLOEXEC)})
      gives_way_until_ = std::chrono::steady_clock::now() + pause;
  }
}

}  // namespace pairqual
