#include "harness/system/launcher.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <string>
#include <vector>

#include "base/enum_names.hpp"
#include "base/text.hpp"

namespace pairqual {
namespace {

std::optional<std::uint64_t> number_in(const char* variable) {
  const char* const value = std::getenv(variable);
  return value == nullptr ? std::nullopt : to_number(value);
}

// On the node where the job has the fewest. Slurm writes "72(x2),36".
std::optional<std::uint64_t> cpus_of_the_job() {
  const char* const list = std::getenv("SLURM_JOB_CPUS_PER_NODE");
  std::optional<std::uint64_t> fewest;
  for (const std::string& nodes : split(list == nullptr ? "" : list, ',')) {
    const auto cpus = to_number(nodes.substr(0, nodes.find('(')));
    if (cpus && (!fewest || cpus < fewest)) fewest = cpus;
  }
  return fewest;
}

// A task gets one CPU unless it asks for more, with --exclusive too.
std::vector<std::string> srun_words() {
  std::vector<std::string> words{"srun", number_in("PMIX_RANK") ? "--mpi=pmix" : "--mpi=pmi2"};
  if (const auto cpus = cpus_of_the_job())
    words.insert(words.end(), {"--exclusive", "--cpus-per-task", std::to_string(*cpus)});
  return words;
}

}  // namespace

bool under_a_launcher() {
  return std::ranges::any_of(
      names("OMPI_COMM_WORLD_SIZE", "PMIX_RANK", "PMI_RANK", "PMI_SIZE"),
      [](std::string_view name) { return std::getenv(name.data()) != nullptr; });
}

std::optional<std::uint64_t> launched_ranks() {
  for (const char* variable : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    if (const auto ranks = number_in(variable)) return ranks;
  }
  return std::nullopt;
}

bool all_ranks_are_on_this_host() {
  const auto ranks = launched_ranks();
  return ranks && (ranks == number_in("OMPI_COMM_WORLD_LOCAL_SIZE") ||
                   ranks == number_in("MPI_LOCALNRANKS"));
}

bool is_first_rank() {
  return number_in("PMIX_RANK") == 0 || number_in("PMI_RANK") == 0;
}

std::vector<std::string> launcher_words() {
  if (!under_a_launcher()) return {};
  if (!number_in("OMPI_COMM_WORLD_SIZE")) {
    if (!number_in("SLURM_STEP_NUM_TASKS") || number_in("MPI_LOCALNRANKS")) return {"mpirun"};
    return srun_words();
  }
  std::vector<std::string> words{"mpirun"};
  if (geteuid() == 0) words.emplace_back("--allow-run-as-root");
  for (const std::string name :
       {"plm_rsh_agent", "plm_rsh_no_tree_spawn", "oob_tcp_if_include", "oob_tcp_if_exclude", "btl",
        "btl_tcp_if_include", "btl_tcp_if_exclude"}) {
    if (const char* const value = std::getenv(("OMPI_MCA_" + name).c_str()))
      words.insert(words.end(), {"--mca", name, value});
  }
  return words;
}

void leave_the_ranks_core() {
  if (!under_a_launcher()) return;
  cpu_set_t all;
  CPU_ZERO(&all);
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) CPU_SET(cpu, &all);
  sched_setaffinity(0, sizeof all, &all);  // failing to move costs speed and nothing else
}

void forget_the_launcher() {
  if (!under_a_launcher()) return;
  constexpr auto prefixes =
      names("OMPI_", "ORTE_", "PRTE_", "PMIX_", "PMI_", "HYDRA_", "HYDI_", "MPIR_CVAR_");
  std::vector<std::string> dropped;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (!text.starts_with("OMPI_ALLOW_RUN_AS_ROOT") &&
        std::ranges::any_of(prefixes,
                            [&](std::string_view prefix) { return text.starts_with(prefix); })) {
      dropped.emplace_back(text.substr(0, text.find('=')));
    }
  }
  for (const std::string& name : dropped) unsetenv(name.c_str());
}

}  // namespace pairqual
