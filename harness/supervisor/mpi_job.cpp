#include "harness/supervisor/mpi_job.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <csignal>
#include <cstdlib>
#include <set>
#include <utility>

#include "base/errors.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "harness/supervisor/mpi_network.hpp"
#include "harness/system/launcher.hpp"
#include "harness/system/mpi_library.hpp"

namespace pairqual {

struct MpiJob::InFlight {
  std::uint32_t peer = 0;
  std::string text;
  MpiHandle request;
};

namespace {

constexpr unsigned init_seconds = 300;
constexpr unsigned finalize_seconds = 20;
constexpr int asking_milliseconds = 30'000;

// MPI_Init would end the process with exit 1, which is the code of a failed device.
void refuse_unconnected_tasks(std::uint64_t tasks) {
  if (under_a_launcher()) return;
  throw EnvironmentError(
      fmt::format("srun started {} tasks with no way to reach each other. Use mpirun inside the "
                  "allocation, or srun --mpi=pmix",
                  tasks));
}

std::optional<std::string> control_variable(const MpiCalls& mpi, const char* name) {
  std::vector<char> text(1U << 20U);  // Open MPI copies a whole value, however long it is
  if (mpi.read_control_variable(name, text.data()) != 0) return std::nullopt;
  return text.data();
}

// MPI_T does not say where a value came from, but Open MPI's own library does.
bool is_left_at_default(const char* name) {
  const auto find = reinterpret_cast<int (*)(const char*, int*)>(
      dlsym(RTLD_DEFAULT, "mca_base_var_find_by_name"));
  const auto get = reinterpret_cast<int (*)(int, const void*, int*, const char**)>(
      dlsym(RTLD_DEFAULT, "mca_base_var_get_value"));
  constexpr int default_source = 0;
  int index = 0;
  int source = -1;
  return find != nullptr && get != nullptr && find(name, &index) == 0 &&
         get(index, nullptr, &source, nullptr) == 0 && source == default_source;
}

[[noreturn]] void write_tcp_lists(const MpiCalls& mpi, int descriptor) {
  const int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
  if (dup2(nowhere, STDOUT_FILENO) < 0 || dup2(nowhere, STDERR_FILENO) < 0 || mpi.init_tools() != 0)
    _exit(1);
  const auto include = control_variable(mpi, "btl_tcp_if_include");
  const auto exclude = control_variable(mpi, "btl_tcp_if_exclude");
  if (!include || !exclude) _exit(1);
  const std::string lines =
      fmt::format("{}\n{}\n{}\n", *include, *exclude, is_left_at_default("btl_tcp_if_exclude"));
  _exit(write(descriptor, lines.data(), lines.size()) < 0 ? 1 : 0);
}

// Only Open MPI knows all the files that it reads. A child asks it, because MPI_T loads every
// component, and because MPI_Init after MPI_T_finalize crashes in some releases.
std::optional<TcpLists> ask_open_mpi(const MpiCalls& mpi) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return std::nullopt;
  const FileDescriptor reading{ends[0]};
  const pid_t child = fork();
  if (child == 0) write_tcp_lists(mpi, ends[1]);
  close(ends[1]);
  if (child < 0) return std::nullopt;
  std::array<char, PIPE_BUF> text{};
  pollfd answer{reading.get(), POLLIN, 0};
  const bool ended = poll(&answer, 1, asking_milliseconds) > 0;
  const bool answered = ended && read(reading.get(), text.data(), text.size() - 1) > 0;
  kill(child, SIGKILL);
  waitpid(child, nullptr, ended ? 0 : WNOHANG);
  const std::vector<std::string> lines = split(text.data(), '\n');
  if (!answered || lines.size() != 4) return std::nullopt;
  return TcpLists{lines[0], lines[1], lines[2] == "true"};
}

// MPI_Init and MPI_Finalize wait for every rank, and take no deadline of their own.
class Deadline {
 public:
  Deadline(unsigned seconds, std::string_view last_words, int exit_code) {
    words = last_words;
    code = exit_code;
    std::signal(SIGALRM, [](int) {
      pollfd room{STDERR_FILENO, POLLOUT, 0};
      [[maybe_unused]] const ssize_t written =
          poll(&room, 1, 0) > 0 ? write(STDERR_FILENO, words.data(), words.size()) : 0;
      _exit(code);
    });
    alarm(seconds);
  }
  Deadline(const Deadline&) = delete;
  Deadline& operator=(const Deadline&) = delete;
  ~Deadline() { alarm(0); }

 private:
  static inline std::string_view words;
  static inline int code = 0;
};

}  // namespace

MpiJob::MpiJob() {
  const auto launched = launched_ranks();
  if (launched ? *launched <= 1 : !under_a_launcher()) return;
  if (launched) refuse_unconnected_tasks(*launched);
  mpi_ = &mpi_of_the_launcher();
  shared_devices_ = keep_mpi_off_rdma_devices(mpi_->version(), [&] { return ask_open_mpi(*mpi_); });
  const Deadline deadline{init_seconds, "pairqual: not every rank reached MPI_Init in time\n",
                          static_cast<int>(ExitCode::incomplete)};
  if (mpi_->init(&allows_threads_) != 0) throw EnvironmentError("MPI_Init failed");
  started_ = true;
  int rank = 0;
  int size = 0;
  check(mpi_->join_world(&rank, &size), "MPI_COMM_WORLD");
  rank_ = static_cast<std::uint32_t>(rank);
  size_ = static_cast<std::uint32_t>(size);
  if (launched && *launched != size_) {
    throw EnvironmentError(
        fmt::format("the launcher started {} ranks, but this one is in a job of {}. Use the mpirun "
                    "of {}, or srun --mpi=pmix",
                    *launched, size_, library_version()));
  }
}

MpiJob::~MpiJob() = default;

std::string MpiJob::library_version() const {
  return mpi_ == nullptr ? "" : mpi_name(*mpi_);
}

void MpiJob::check(int result, const char* call) const {
  if (result != 0) throw EnvironmentError(fmt::format("{}: {}", call, mpi_->error_text(result)));
}

bool MpiJob::has_ended(InFlight& message) const {
  int ended = 0;
  check(mpi_->test(&message.request, &ended), "MPI_Test");
  return ended != 0;
}

void MpiJob::send(std::uint32_t to, std::string text) {
  const std::scoped_lock lock{mutex_};
  InFlight& message = sending_.emplace_back(InFlight{to, std::move(text)});
  check(mpi_->send(message.text.data(), static_cast<int>(message.text.size()), static_cast<int>(to),
                   &message.request),
        "MPI_Isend");
}

void MpiJob::forget_sent() {
  sending_.remove_if([&](InFlight& message) { return has_ended(message); });
}

bool MpiJob::all_sent() {
  const std::scoped_lock lock{mutex_};
  forget_sent();
  return sending_.empty();
}

std::optional<std::pair<std::uint32_t, std::string>> MpiJob::receive() {
  if (!started_) return std::nullopt;
  const std::scoped_lock lock{mutex_};
  forget_sent();
  if (arrived_.empty()) return next_arrival();
  std::pair first = std::move(arrived_.front());
  arrived_.pop_front();
  return first;
}

void MpiJob::discard_arrivals_of(const std::string& text) {
  const std::scoped_lock lock{mutex_};
  forget_sent();
  while (auto message = next_arrival()) {
    if (message->second != text) arrived_.push_back(std::move(*message));
  }
}

std::optional<std::pair<std::uint32_t, std::string>> MpiJob::next_arrival() {
  // A probe that finds nothing is what makes Open MPI look at the network, so it takes two.
  for (int misses = 0; misses < 2;) {
    MpiArrival arrival;
    check(mpi_->probe(&arrival), "MPI_Improbe");
    misses += arrival.found ? 0 : 1;
    if (!arrival.found) continue;
    InFlight& message = receiving_.emplace_back(
        InFlight{static_cast<std::uint32_t>(arrival.source), std::string(arrival.length, '\0')});
    check(mpi_->receive(&arrival, message.text.data(), &message.request), "MPI_Imrecv");
    if (receiving_.size() == 1) break;
  }
  // A long message needs its sender's help, so a stopped rank may hold up its own and no other's.
  std::set<std::uint32_t> held_up;
  for (auto message = receiving_.begin(); message != receiving_.end(); ++message) {
    if (held_up.contains(message->peer) || !has_ended(*message)) {
      held_up.insert(message->peer);
      continue;
    }
    std::pair whole{message->peer, std::move(message->text)};
    receiving_.erase(message);
    return whole;
  }
  return std::nullopt;
}

void MpiJob::silence_help_texts() {
  if (auto* const quiet = static_cast<bool*>(dlsym(RTLD_DEFAULT, "orte_execute_quiet")))
    *quiet = true;
}

void MpiJob::finalize(int exit_code) {
  if (!std::exchange(started_, false)) return;
  const Deadline deadline{finalize_seconds,
                          "pairqual: not every rank reached MPI_Finalize in time\n", exit_code};
  mpi_->finalize();  // the results are stored, and no failure here could change them
}

}  // namespace pairqual
