#include "harness/system/launcher.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <string>
#include <vector>

#include "base/enum_names.hpp"

namespace pairqual {

void leave_the_ranks_core() {
  if (std::getenv("OMPI_COMM_WORLD_SIZE") == nullptr) return;
  cpu_set_t all;
  CPU_ZERO(&all);
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) CPU_SET(cpu, &all);
  sched_setaffinity(0, sizeof all, &all);  // failing to move costs speed and nothing else
}

void forget_the_launcher() {
  const auto is_set = [](const char* name) { return std::getenv(name) != nullptr; };
  if (!is_set("OMPI_COMM_WORLD_SIZE") && !is_set("PMIX_RANK") && !is_set("PMI_RANK")) return;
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
