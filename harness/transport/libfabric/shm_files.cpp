#include "harness/transport/libfabric/shm_files.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>

#include "base/errors.hpp"
#include "base/files.hpp"
#include "base/random.hpp"
#include "base/text.hpp"
#include "harness/system/child_process.hpp"

namespace pairqual {
namespace {

constexpr const char* shm_folder = "/dev/shm";

// Containers may share the folder, and a process id has a meaning only in its own namespace.
std::string prefix_of_namespace() {
  struct stat space {};
  if (stat("/proc/self/ns/pid", &space) != 0) space.st_ino = 0;
  return fmt::format("pairqual-{}-", space.st_ino);
}

bool has_ended(pid_t process) {
  if (kill(process, 0) != 0 && errno == ESRCH) return true;
  // It may wait long to be reaped: the first process of many containers never does that.
  return std::ranges::any_of(read_lines(fmt::format("/proc/{}/status", process)),
                             [](std::string_view line) { return line.starts_with("State:\tZ"); });
}

void remove_files_of_the_dead() {
  const std::string prefix = prefix_of_namespace();
  for (const std::string& name : list_folder(shm_folder)) {
    if (!name.starts_with(prefix)) continue;
    const auto owner =
        to_number(name.substr(prefix.size(), name.find('-', prefix.size()) - prefix.size()));
    if (owner && has_ended(static_cast<pid_t>(*owner)))
      unlink(fmt::format("{}/{}", shm_folder, name).c_str());
  }
}

class ShmWatcher {
 public:
  ShmWatcher() {
    remove_files_of_the_dead();
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) throw EnvironmentError("pipe: " + error_text(errno));
    const FileDescriptor theirs{ends[0]};
    lifeline_ = FileDescriptor{ends[1]};
    // In a process group of its own. Its read ends when the kernel closes our end.
    ChildProcess{
        {.program = "/bin/sh",
         .arguments = {"sh", "-c", R"(trap '' HUP INT TERM; read -r _ <&3; exec rm -f "$0"*)",
                       fmt::format("{}/{}", shm_folder, prefix_)},
         .descriptors = {{3, theirs.get()}}}}
        .abandon();
  }

  std::string next_name() { return prefix_ + std::to_string(++count_); }

 private:
  std::string prefix_ =
      fmt::format("{}{}-{:x}-", prefix_of_namespace(), getpid(), fresh_seed() & 0xffffffU);
  FileDescriptor lifeline_;
  std::uint64_t count_ = 0;
};

}  // namespace

Result<std::string> name_for_shm_endpoint() {
  // A full folder would end the worker with SIGBUS, which looks like a crash.
  constexpr std::uint64_t room_needed = 32_MiB;
  std::error_code unknown;
  if (const auto room = std::filesystem::space(shm_folder, unknown).available; room < room_needed) {
    return environment_error(fmt::format("{} has only {} free", shm_folder, format_size(room)),
                             "make room in /dev/shm; for a container, give --shm-size=4g");
  }
  try {
    static ShmWatcher watcher;
    return watcher.next_name();
  } catch (const EnvironmentError& error) {
    return environment_error(error.what(),
                             "check that /bin/sh is there, and the limit on processes");
  }
}

}  // namespace pairqual
