#include "harness/system/child_process.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstring>

#include "base/errors.hpp"
#include "base/files.hpp"
#include "base/sorted.hpp"
#include "base/text.hpp"
#include "harness/system/console.hpp"

namespace pairqual {
namespace {

constexpr const char* parent_variable = "PAIRQUAL_PARENT";

std::vector<char*> pointers_to(std::vector<std::string>& strings) {
  std::vector<char*> pointers = transformed(strings, [](std::string& text) { return text.data(); });
  pointers.push_back(nullptr);
  return pointers;
}

std::vector<std::string> environment_with(std::map<std::string, std::string> variables) {
  variables[parent_variable] = std::to_string(getpid());
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string text = *entry;
    if (!variables.contains(text.substr(0, text.find('=')))) entries.push_back(text);
  }
  for (const auto& [name, value] : variables) entries.push_back(fmt::format("{}={}", name, value));
  return entries;
}

// Under "ld.so OPTIONS PROGRAM ARGUMENTS", own_program is the loader, and needs those words again.
std::vector<std::string> arguments_of(const Launch& launch) {
  if (launch.program != own_program || getauxval(AT_BASE) != 0) return launch.arguments;
  std::vector<std::string> words = split(try_read_file("/proc/self/cmdline").value_or(""), '\0');
  const auto program = std::ranges::find(words, program_invocation_name);
  if (program == words.end()) return launch.arguments;
  words.erase(program + 1, words.end());
  words.insert(words.end(), launch.arguments.begin() + 1, launch.arguments.end());
  return words;
}

// Only the thread that starts children uses it.
std::vector<pid_t>& left_over_children() {
  static std::vector<pid_t> children;
  return children;
}

void reap_left_over_children() {
  std::erase_if(left_over_children(),
                [](pid_t child) { return waitpid(child, nullptr, WNOHANG) != 0; });
}

const char* advice_for(int error) {
  if (error == EMFILE) return "; raise ulimit -n";
  return error == EAGAIN ? "; raise ulimit -u, or the job's limit on processes" : "";
}

// Gives 0 or an error number.
int spawn(const Launch& launch, posix_spawn_file_actions_t& actions, posix_spawnattr_t& attributes,
          pid_t& id) {
  // Copied out of the way first, since one's number may be another's place in the child.
  std::vector<FileDescriptor> copies;
  std::map<int, int> descriptors = launch.descriptors;
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO})
    descriptors.emplace(stream, stray_output_descriptor());
  for (const auto& [theirs, ours] : descriptors) {
    const FileDescriptor& copy = copies.emplace_back(fcntl(ours, F_DUPFD_CLOEXEC, 16));
    if (!copy) return errno == EINVAL ? EMFILE : errno;  // EINVAL: the limit is 16 or less
    if (const int error = posix_spawn_file_actions_adddup2(&actions, copy.get(), theirs))
      return error;
  }
  sigset_t all;
  sigset_t none;
  sigfillset(&all);
  sigemptyset(&none);
  for (const int error :
       {descriptors.contains(STDIN_FILENO)
            ? 0
            : posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0),
        posix_spawnattr_setsigdefault(&attributes, &all),
        posix_spawnattr_setsigmask(&attributes, &none),
        posix_spawnattr_setflags(
            &attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK)}) {
    if (error != 0) return error;
  }
  std::vector<std::string> arguments = arguments_of(launch);
  std::vector<std::string> environment = environment_with(launch.variables);
  return posix_spawnp(&id, launch.program.c_str(), &actions, &attributes,
                      pointers_to(arguments).data(), pointers_to(environment).data());
}

}  // namespace

std::string ExitStatus::text() const {
  return signal == 0 ? fmt::format("exit {}", code)
                     : fmt::format("signal {} ({})", signal, strsignal(signal));
}

ChildProcess::ChildProcess(const Launch& launch) {
  reap_left_over_children();
  posix_spawn_file_actions_t actions;
  posix_spawnattr_t attributes;
  posix_spawn_file_actions_init(&actions);
  posix_spawnattr_init(&attributes);
  const int error = spawn(launch, actions, attributes, id_);
  posix_spawn_file_actions_destroy(&actions);
  posix_spawnattr_destroy(&attributes);
  if (error != 0) {
    throw EnvironmentError(fmt::format("cannot start {}: {}{}", launch.arguments.at(0),
                                       error_text(error), advice_for(error)));
  }
}

ChildProcess::~ChildProcess() {
  kill();
  if (!exit_status() || abandoned_) left_over_children().push_back(id_);
}

bool is_left_over(pid_t child) {
  reap_left_over_children();
  return contains(left_over_children(), child);
}

std::optional<ExitStatus> ChildProcess::peek_exit_status() const {
  if (status_) return status_;
  siginfo_t ending{};
  if (waitid(P_PID, id_, &ending, WEXITED | WNOHANG | WNOWAIT) != 0) return ExitStatus{.code = -1};
  if (ending.si_pid == 0) return std::nullopt;
  return ending.si_code == CLD_EXITED ? ExitStatus{.code = ending.si_status}
                                      : ExitStatus{.signal = ending.si_status};
}

std::optional<ExitStatus> ChildProcess::exit_status() {
  const std::optional<ExitStatus> ending = peek_exit_status();
  if (ending && !status_ && ending->code >= 0) {
    kill();  // before it is reaped, while its id still cannot be another group's
    waitpid(id_, nullptr, WNOHANG);
  }
  return status_ = ending;
}

void ChildProcess::kill() {
  if (!status_) ::kill(-id_, SIGKILL);
}

std::map<std::string, Seconds> ChildProcess::times_kept_from_cpu() const {
  const std::filesystem::path threads = fmt::format("/proc/{}/task", id_);
  std::map<std::string, Seconds> times;
  for (const std::string& thread : list_folder(threads)) {
    const auto fields = split(read_first_line(threads / thread / "schedstat").value_or(""), ' ');
    times[thread] =
        std::chrono::nanoseconds{fields.size() < 2 ? 0 : to_number(fields[1]).value_or(0)};
  }
  return times;
}

void bind_life_to_parent() {
  std::signal(SIGINT, SIG_IGN);
  std::signal(SIGTERM, SIG_IGN);
  std::signal(SIGTTOU, SIG_IGN);  // it may write to the terminal from outside the foreground group
  const char* const parent = std::getenv(parent_variable);
  // The parent may have died before the request took effect.
  if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || parent == nullptr ||
      parent != std::to_string(getppid())) {
    throw InputError("only pairqual itself starts this command");
  }
  prctl(PR_SET_NAME, "pairqual");  // and not "exe", after /proc/self/exe
}

}  // namespace pairqual
