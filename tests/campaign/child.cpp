#include "tests/campaign/child.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "base/files.hpp"
#include "harness/system/console.hpp"

namespace pairqual::campaign {
namespace {

constexpr rlim_t max_cpu_seconds = 30;
constexpr unsigned max_seconds = 600;
constexpr rlim_t max_bytes = 4_GiB;

[[noreturn]] void be_the_child(const std::function<std::string()>& work, int result) {
  const rlimit cpu{max_cpu_seconds, max_cpu_seconds + 1};
  const rlimit memory{max_bytes, max_bytes};
  const rlimit no_core{};
  const int nowhere = open("/dev/null", O_WRONLY);
  alarm(max_seconds);
  try {
    if (setrlimit(RLIMIT_CPU, &cpu) != 0 || setrlimit(RLIMIT_DATA, &memory) != 0 ||
        setrlimit(RLIMIT_CORE, &no_core) != 0 || dup2(nowhere, STDOUT_FILENO) < 0 ||
        dup2(nowhere, STDERR_FILENO) < 0)
      throw EnvironmentError("cannot set up a process: " + error_text(errno));
    write_all(result, work(), "a pipe");
  } catch (const std::exception&) {
    write_all(result, current_error_text(), "a pipe");
    _exit(1);
  }
  _exit(0);
}

}  // namespace

std::string in_child(const std::function<std::string()>& work) {
  std::array<int, 2> ends{};
  const pid_t child = pipe(ends.data()) == 0 ? fork() : -1;
  if (child < 0) throw std::runtime_error("cannot start a process: " + error_text(errno));
  if (child == 0) be_the_child(work, ends[1]);
  close(ends[1]);
  const FileDescriptor from_child{ends[0]};
  std::string text;
  std::array<char, 4096> buffer{};
  for (ssize_t count = 0; (count = read(from_child.get(), buffer.data(), buffer.size())) > 0;)
    text.append(buffer.data(), count);
  int status = 0;
  if (waitpid(child, &status, 0) < 0) throw std::runtime_error(error_text(errno));
  if (WIFEXITED(status) && WEXITSTATUS(status) == 0) return text;
  if (WIFEXITED(status)) throw std::runtime_error(text);
  const int signal = WTERMSIG(status);
  throw std::runtime_error(signal == SIGXCPU || signal == SIGALRM
                               ? "it did not end"
                               : fmt::format("it was ended by signal {}", signal));
}

}  // namespace pairqual::campaign
