#include "harness/system/mpi_library.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

#include "base/enum_names.hpp"
#include "base/errors.hpp"
#include "base/sorted.hpp"
#include "base/text.hpp"
#include "harness/system/module.hpp"
#include "harness/system/proc_files.hpp"

namespace pairqual {
namespace {

struct MpiKind {
  const char* module;
  const char* library;
};

constexpr MpiKind open_mpi{"openmpi", "libmpi.so.40"};
// Also Intel MPI, MVAPICH and Cray's, which share its binary interface.
constexpr MpiKind mpich{"mpich", "libmpi.so.12"};
constexpr MpiKind debians_mpich{"mpich-debian", "libmpich.so.12"};

struct MpiChoice {
  const char* wanted;
  std::vector<MpiKind> kinds;  // the likeliest first
};

MpiChoice choice_for_the_launcher() {
  const auto is_set = [](const char* variable) { return std::getenv(variable) != nullptr; };
  if (is_set("OMPI_COMM_WORLD_SIZE")) return {"Open MPI", {open_mpi}};
  if (is_set("MPI_LOCALNRANKS")) return {"MPICH", {mpich, debians_mpich}};
  // Such as srun, for which either MPI can be built.
  if (is_set("PMI_RANK") && !is_set("PMIX_RANK"))
    return {"MPICH or Open MPI", {mpich, debians_mpich, open_mpi}};
  return {"Open MPI or MPICH", {open_mpi, mpich, debians_mpich}};
}

// The prefix under which the launcher that started this rank is installed. Empty if unknown.
std::filesystem::path launchers_prefix() {
  constexpr auto launchers =
      names("orted", "orterun", "prted", "prte", "prterun", "hydra_pmi_proxy");
  for (const std::filesystem::path& program : programs_of_ancestors()) {
    if (contains(launchers, program.filename().native()))
      return program.parent_path().parent_path();
  }
  return {};
}

// Open MPI 4 and 5 have one name for their library, and neither works under the other's launcher.
// A module takes the library of that name that is loaded already, so LD_PRELOAD beats this.
void load_launchers_library(const std::vector<MpiKind>& kinds) {
  const std::filesystem::path prefix = launchers_prefix();
  if (prefix.empty()) return;
  for (const MpiKind& kind : kinds) {
    const auto is_it = [&](const Mapping& mapping) {
      return mapping.file.filename().native().starts_with(kind.library);
    };
    if (std::ranges::any_of(mapped_libraries(), is_it)) return;
    for (const char* folder : {"lib", "lib64"}) {
      if (dlopen((prefix / folder / kind.library).c_str(), RTLD_LAZY | RTLD_GLOBAL) != nullptr)
        return;
    }
  }
}

}  // namespace

const MpiCalls& mpi_of_the_launcher() {
  const MpiChoice choice = choice_for_the_launcher();
  load_launchers_library(choice.kinds);
  std::vector<std::string> problems;
  std::string absent;
  for (const MpiKind& kind : choice.kinds) {
    const Module module{kind.module};
    if (module.problem().empty()) return module.get<MpiCalls>("mpi_calls");
    if (module.exists()) problems.push_back(module.problem());
    if (absent.empty()) absent = module.problem();
  }
  if (problems.empty()) {
    throw EnvironmentError(fmt::format(
        "this launcher needs {}, but {}. Use pairqual's whole archive, or build it with that MPI. "
        "On one host it needs no launcher",
        choice.wanted, absent));
  }
  throw EnvironmentError(
      fmt::format("this launcher needs the library of {}; {}. Add its folder to LD_LIBRARY_PATH on "
                  "every host. On one host, pairqual needs no launcher",
                  choice.wanted, join(problems, "; ")));
}

const MpiCalls* any_mpi() {
  for (const MpiKind& kind : {open_mpi, mpich, debians_mpich}) {
    const Module module{kind.module};
    if (module.problem().empty()) return &module.get<MpiCalls>("mpi_calls");
  }
  return nullptr;
}

std::string mpi_name(const MpiCalls& mpi) {
  const std::string_view version = mpi.version();
  // MPICH aligns its lines with tabs.
  std::string line{version.substr(0, version.find_first_of(",\n"))};
  std::ranges::replace(line, '\t', ' ');
  std::vector<std::string> words = split(line, ' ');
  std::erase(words, "");
  return join(words, " ");
}

}  // namespace pairqual
