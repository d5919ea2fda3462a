#include "harness/transport/libfabric/library.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "base/sorted.hpp"
#include "base/text.hpp"

namespace pairqual {
namespace {

// From this one on, EFA uses the card's own RDMA wherever the card has it. Later ones have longer
// structures than the oldest headers that we build with.
constexpr std::uint32_t wanted_api = FI_VERSION(1, 18);
constexpr const char* library_remedy =
    "install libfabric 1.9 or later (Debian's libfabric1), or add the folder of your site's own to "
    "LD_LIBRARY_PATH on every host";

struct ForcedVariable {
  const char* name;
  const char* value;  // null: not set
};

constexpr std::array<ForcedVariable, 5> forced_variables{{
    // Otherwise libinfinipath, which Debian's build loads, turns a crash into exit status 1.
    {"IPATH_NO_BACKTRACE", "1"},
    // It would hide the provider that --provider names.
    {"FI_PROVIDER", nullptr},
    // It keeps MPI on the management network, and would hide the interfaces that are to be tested.
    {"FI_TCP_IFACE", nullptr},
    // Otherwise two cards of one host meet in shared memory.
    {"FI_EFA_ENABLE_SHM_TRANSFER", "0"},
    // 0 emulates RDMA in software, and 1 aborts the process on a card that has none.
    {"FI_EFA_USE_DEVICE_RDMA", nullptr},
}};

std::string force_variables() {
  std::vector<std::string> overridden;
  for (const auto& [name, value] : forced_variables) {
    const char* const given = std::getenv(name);
    if (given != nullptr && (value == nullptr || std::string_view{given} != value))
      overridden.push_back(fmt::format("{}={}", name, given));
    value == nullptr ? unsetenv(name) : setenv(name, value, 1);
  }
  return join(overridden, " ");
}

// An endpoint pins memory or has several sockets. A limit that stays shows in a later error.
void raise_soft_limits() {
  for (const auto resource : {RLIMIT_MEMLOCK, RLIMIT_NOFILE}) {
    if (rlimit limit{}; getrlimit(resource, &limit) == 0) {
      limit.rlim_cur = limit.rlim_max;
      setrlimit(resource, &limit);
    }
  }
}

Result<Libfabric> load_library() {
  Libfabric calls{.overridden = force_variables()};
  // An endpoint has only one peer here. The default costs it 50 MiB more, and a case has up to 32.
  setenv("FI_OFI_RXM_MSG_RX_SIZE", "128", 0);
  raise_soft_limits();
  // Global, so that a provider in a file of its own finds it.
  void* const handle = dlopen("libfabric.so.1", RTLD_NOW | RTLD_GLOBAL);
  if (handle == nullptr)
    return environment_error(fmt::format("cannot load libfabric: {}", dlerror()), library_remedy);
  std::vector<std::string> missing;
  // A symbol's version fixes the layout of the structures that it takes.
  const auto find = [&]<class Call>(Call& call, const char* name, const char* version) {
    call = reinterpret_cast<Call>(dlvsym(handle, name, version));
    if (call == nullptr) missing.push_back(fmt::format("{}@{}", name, version));
  };
  decltype(&fi_version) version = nullptr;
  find(calls.getinfo, "fi_getinfo", "FABRIC_1.3");
  find(calls.freeinfo, "fi_freeinfo", "FABRIC_1.3");
  find(calls.dupinfo, "fi_dupinfo", "FABRIC_1.3");
  find(calls.fabric, "fi_fabric", "FABRIC_1.1");
  find(calls.error_name, "fi_strerror", "FABRIC_1.0");
  find(version, "fi_version", "FABRIC_1.0");
  if (version == nullptr || !missing.empty())
    return environment_error("this libfabric has no " + join(missing, ", "), library_remedy);
  calls.version = version();
  calls.api_version = std::min(calls.version, wanted_api);
  return calls;
}

}  // namespace

const Result<Libfabric>& load_libfabric() {
  static const Result<Libfabric> loaded = load_library();
  return loaded;
}

std::string libfabric_version_text(std::uint32_t version) {
  return fmt::format("{}.{}", FI_MAJOR(version), FI_MINOR(version));
}

bool means_unreached(int code) {
  // tcp cancels the requests of a connection that has ended.
  return contains(
      std::array{FI_ETIMEDOUT, FI_EHOSTUNREACH, FI_EHOSTDOWN, FI_ENETUNREACH, FI_ECONNREFUSED,
                 FI_ECONNRESET, FI_ECONNABORTED, FI_ENOTCONN, FI_ESHUTDOWN, FI_ECANCELED, EPIPE},
      code);
}

Error libfabric_error(std::string_view call, std::int64_t code) {
  const int number = static_cast<int>(-code);
  Error error{.message = fmt::format("{}: {}", call, libfabric().error_name(number)),
              .number = number};
  if (contains(std::array{FI_EIO, FI_ENODEV, FI_ENETDOWN}, number)) return error;
  error.blame = means_unreached(number) ? Error::Blame::path : Error::Blame::environment;
  if (error.blame == Error::Blame::path) return error;
  if (contains(std::array{FI_ENOMEM, FI_EMFILE, ENFILE, FI_ENOSPC}, number)) {
    error.remedy =
        "raise the limits on locked memory and open files (ulimit -l and -n), free some memory, or "
        "choose smaller cases";
  } else {
    error.remedy =
        "check this user's access to the device, and the provider's variables (for cxi, those that "
        "start with SLINGSHOT_). With "
        "FI_LOG_LEVEL=warn in the environment, libfabric prints its reason";
  }
  return error;
}

Error after_undoing(Error error, const Result<>& undone) {
  if (!undone.ok()) error.message += "; then " + undone.error().message;
  return error;
}

}  // namespace pairqual
