#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <map>
#include <thread>

#include "base/errors.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "harness/exec/command_monitor.hpp"
#include "harness/protocol/command_messages.hpp"

namespace pairqual {
namespace {

std::vector<pid_t> descendants() {
  std::multimap<std::uint64_t, pid_t> children;
  for (const std::string& entry : list_folder("/proc")) {
    const auto id = to_number(entry);
    if (!id) continue;
    // "PID (NAME) STATE PARENT ...", where the name may hold anything.
    const std::string status = try_read_file("/proc/" + entry + "/stat").value_or("");
    const std::vector<std::string> after_name = split(status.substr(status.rfind(')') + 1), ' ');
    if (after_name.size() > 2) children.emplace(to_number(after_name[2]).value_or(0), *id);
  }
  std::vector<pid_t> found{getpid()};
  for (std::size_t next = 0; next < found.size(); ++next) {
    while (const auto child = children.extract(found[next])) found.push_back(child.mapped());
  }
  found.erase(found.begin());
  return found;
}

// Gives whether any child is left.
bool reap() {
  pid_t ended = 0;
  while ((ended = waitpid(-1, nullptr, WNOHANG)) > 0) {
  }
  return ended == 0;
}

}  // namespace

void adopt_orphans() {
  if (prctl(PR_SET_CHILD_SUBREAPER, 1) != 0)
    throw EnvironmentError("PR_SET_CHILD_SUBREAPER: " + error_text(errno));
}

bool has_filter_behind() {
  return std::ranges::any_of(descendants(), [](pid_t id) {
    const std::string path = "/proc/" + std::to_string(id) + "/fd/0";
    std::error_code error;
    if (!std::filesystem::read_symlink(path, error).string().starts_with("pipe:")) return false;
    const FileDescriptor input{open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC)};
    pollfd state{input.get(), POLLIN, 0};
    return poll(&state, 1, 0) == 1 && state.revents == (POLLIN | POLLHUP);
  });
}

std::uint64_t end_descendants(Seconds grace) {
  const auto begun = std::chrono::steady_clock::now();
  for (bool first = true; reap(); first = false) {
    const Seconds waited = std::chrono::steady_clock::now() - begun;
    if (waited > grace + exit_grace) return descendants().size();
    // SIGKILL is repeated, since a process may start another just before it dies.
    if (first || waited >= grace) {
      for (const pid_t id : descendants()) kill(id, waited >= grace ? SIGKILL : SIGTERM);
    }
    std::this_thread::sleep_for(std::chrono::milliseconds{5});
  }
  return 0;
}

}  // namespace pairqual
