// One question to the kernel over netlink, under a deadline.
#pragma once

#include <libmnl/libmnl.h>

#include <functional>

namespace pairqual {

// `flags` is NLM_F_DUMP for a list or NLM_F_ACK for one object; either way the kernel marks the
// end. `fill` adds to the request, and `take` gets each reply. Gives 0, or the errno of a failure.
[[nodiscard]] int ask_netlink(int bus, std::uint16_t type, std::uint16_t flags,
                              const std::function<void(nlmsghdr*)>& fill,
                              std::function<void(const nlmsghdr*)> take);

}  // namespace pairqual
