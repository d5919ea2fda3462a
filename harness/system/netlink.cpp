#include "harness/system/netlink.hpp"

#include <sys/socket.h>

#include <cerrno>
#include <memory>
#include <vector>

#include "base/units.hpp"

namespace pairqual {

int ask_netlink(int bus, std::uint16_t type, std::uint16_t flags,
                const std::function<void(nlmsghdr*)>& fill,
                std::function<void(const nlmsghdr*)> take) {
  const std::unique_ptr<mnl_socket, int (*)(mnl_socket*)> socket{
      mnl_socket_open2(bus, SOCK_CLOEXEC), mnl_socket_close};
  const timeval deadline{.tv_sec = 1, .tv_usec = 0};
  if (!socket || mnl_socket_bind(socket.get(), 0, MNL_SOCKET_AUTOPID) != 0 ||
      setsockopt(mnl_socket_get_fd(socket.get()), SOL_SOCKET, SO_RCVTIMEO, &deadline,
                 sizeof deadline) != 0) {
    return errno;
  }
  std::vector<char> buffer(32_KiB);
  nlmsghdr* const request = mnl_nlmsg_put_header(buffer.data());
  request->nlmsg_type = type;
  request->nlmsg_flags = NLM_F_REQUEST | flags;
  fill(request);
  if (mnl_socket_sendto(socket.get(), request, request->nlmsg_len) < 0) return errno;
  const auto on_reply = [](const nlmsghdr* reply, void* taker) {
    (*static_cast<decltype(take)*>(taker))(reply);
    return MNL_CB_OK;
  };
  while (true) {
    const ssize_t length = mnl_socket_recvfrom(socket.get(), buffer.data(), buffer.size());
    if (length < 0) return errno;
    const int state =
        mnl_cb_run(buffer.data(), static_cast<std::size_t>(length), 0, 0, on_reply, &take);
    if (state != MNL_CB_OK) return state == MNL_CB_STOP ? 0 : errno;
  }
}

}  // namespace pairqual
