// The host's libfabric. It is never linked: Debian's takes 0.2 s to load, and a site's own build
// may be the only one that knows its fabric. All but these calls are inline in its headers.
#pragma once

#include <rdma/fabric.h>
#include <rdma/fi_atomic.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_rma.h>

#include <string>

#include "harness/system/result.hpp"

#undef count_of  // a macro of theirs, and a function of ours

namespace pairqual {

struct Libfabric {
  decltype(&fi_getinfo) getinfo = nullptr;
  decltype(&fi_freeinfo) freeinfo = nullptr;
  decltype(&fi_dupinfo) dupinfo = nullptr;
  decltype(&fi_fabric) fabric = nullptr;
  decltype(&fi_strerror) error_name = nullptr;
  std::uint32_t version = 0;
  std::uint32_t api_version = 0;  // to ask for
  std::string overridden;         // the user's variables that were set aside, as NAME=VALUE
};

// The first call changes this process's environment, and loads it for good.
const Result<Libfabric>& load_libfabric();
// Once that has succeeded.
inline const Libfabric& libfabric() {
  return *load_libfabric();
}

// "1.17".
std::string libfabric_version_text(std::uint32_t version);

// For a call that makes or posts something, and gave this negative code. Only a code that can come
// from nothing else blames the device or the path.
Error libfabric_error(std::string_view call, std::int64_t code);
// Whether a positive code says that the peer was not reached.
bool means_unreached(int code);

// Sets it to null once it is closed, and does nothing for null.
template <class Object>
Result<> close_fid(Object*& object) {
  if (object == nullptr) return {};
  if (const int code = fi_close(&object->fid); code != 0) {
    return Error{.message = std::string{"fi_close: "} + libfabric().error_name(-code),
                 .number = -code};
  }
  object = nullptr;
  return {};
}

// The error that kept something from being made, with what came of closing its parts.
Error after_undoing(Error error, const Result<>& undone);

}  // namespace pairqual
