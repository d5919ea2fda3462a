// This process's place in an MPI job. With no launcher the job is this one process, and MPI is
// never loaded.
#pragma once

#include <cstdint>
#include <deque>
#include <list>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

namespace pairqual {

struct MpiCalls;

class MpiJob {
 public:
  // Throws EnvironmentError.
  MpiJob();
  MpiJob(const MpiJob&) = delete;
  MpiJob& operator=(const MpiJob&) = delete;
  ~MpiJob();

  [[nodiscard]] std::uint32_t rank() const { return rank_; }
  [[nodiscard]] std::uint32_t size() const { return size_; }
  // The RDMA devices of this host that MPI's own traffic may use.
  [[nodiscard]] const std::vector<std::string>& shared_devices() const { return shared_devices_; }
  // Empty if the job needs no MPI.
  [[nodiscard]] std::string library_version() const;

  // Whether a second thread may call the next four.
  [[nodiscard]] bool allows_threads() const { return allows_threads_; }

  // None of these waits for another rank.
  void send(std::uint32_t to, std::string text);
  std::optional<std::pair<std::uint32_t, std::string>> receive();
  bool all_sent();
  // Drops the messages with this text that have come. The others stay for receive().
  void discard_arrivals_of(const std::string& text);

  // Open MPI sends its help texts through mpirun, and waits for the answer. When a rank has died,
  // the next send to it brings such a text, and mpirun kills this rank before it answers. Rank 0
  // would save nothing more, and any other rank would be named as lost too.
  static void silence_help_texts();

  // Leaves the job together with all other ranks. If they do not, exits with the code anyway.
  void finalize(int exit_code);

 private:
  struct InFlight;

  void check(int result, const char* call) const;
  bool has_ended(InFlight& message) const;
  void forget_sent();
  std::optional<std::pair<std::uint32_t, std::string>> next_arrival();

  const MpiCalls* mpi_ = nullptr;
  bool started_ = false;
  bool allows_threads_ = false;
  std::uint32_t rank_ = 0;
  std::uint32_t size_ = 1;
  std::vector<std::string> shared_devices_;
  std::mutex mutex_;  // for MPI, and for what follows
  std::deque<std::pair<std::uint32_t, std::string>> arrived_;
  std::list<InFlight> sending_;
  std::list<InFlight> receiving_;
};

}  // namespace pairqual
