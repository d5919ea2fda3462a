#include "harness/transport/verbs/library.hpp"

#include <arpa/inet.h>
#include <dlfcn.h>
#include <infiniband/mlx5dv.h>
#include <infiniband/verbs.h>
#include <net/if.h>
#include <rdma/rdma_cma.h>

#include <algorithm>
#include <span>

#include "base/files.hpp"
#include "base/text.hpp"
#include "harness/modules/linked.hpp"
#include "harness/modules/verbs_calls.hpp"

namespace pairqual {
namespace {

// Null if the host's rdma-core is too old to have it.
template <class Function>
Function* newer_call(const char* name) {
  if (!verbs_module().problem().empty()) return nullptr;
  return reinterpret_cast<Function*>(dlsym(RTLD_DEFAULT, name));
}

// Nothing for an empty entry. Some kernels show one as zeros, and some refuse to read it.
std::optional<ibv_gid_entry> gid_in_sysfs(const std::filesystem::path& port,
                                          const std::string& index) {
  ibv_gid_entry entry{};
  const std::string text = read_first_line(port / "gids" / index).value_or("");
  if (inet_pton(AF_INET6, text.c_str(), entry.gid.raw) != 1 ||
      std::ranges::all_of(entry.gid.raw, [](std::uint8_t byte) { return byte == 0; }))
    return std::nullopt;
  entry.gid_index = static_cast<std::uint32_t>(to_number(index).value_or(0));
  entry.port_num = static_cast<std::uint32_t>(to_number(port.filename().native()).value_or(0));
  entry.gid_type = IBV_GID_TYPE_IB;
  if (read_first_line(port / "link_layer") != "Ethernet") return entry;
  const bool v2 = read_first_line(port / "gid_attrs/types" / index) == "RoCE v2";
  entry.gid_type = v2 ? IBV_GID_TYPE_ROCE_V2 : IBV_GID_TYPE_ROCE_V1;
  if (const auto interface = read_first_line(port / "gid_attrs/ndevs" / index))
    entry.ndev_ifindex = if_nametoindex(interface->c_str());
  return entry;
}

// As ibv_query_gid_table, which came with rdma-core 32.
ssize_t gid_table_in_sysfs(const ibv_context& context, std::span<ibv_gid_entry> into) {
  const std::filesystem::path ports = std::filesystem::path{context.device->ibdev_path} / "ports";
  const std::vector<std::string> numbers = list_folder(ports);
  if (numbers.empty()) return -ENOENT;
  std::size_t count = 0;
  for (const std::string& port : numbers) {
    for (const std::string& index : list_folder(ports / port / "gids")) {
      const std::optional<ibv_gid_entry> entry = gid_in_sysfs(ports / port, index);
      if (!entry) continue;
      if (count == into.size()) return -EINVAL;
      into[count++] = *entry;
    }
  }
  return static_cast<ssize_t>(count);
}

}  // namespace

const Module& verbs_module() {
  static const Module module{"verbs"};
  return module;
}

const Module& mlx5_module() {
  static const Module module{"mlx5"};
  return module;
}

}  // namespace pairqual

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name,bugprone-reserved-identifier)

#define FORWARD_TO_VERBS(name, count) PAIRQUAL_FORWARD(pairqual::verbs_module(), name, count)
#define FORWARD_TO_MLX5(name, count) PAIRQUAL_FORWARD(pairqual::mlx5_module(), name, count)
PAIRQUAL_VERBS_CALLS(FORWARD_TO_VERBS)
PAIRQUAL_MLX5_CALLS(FORWARD_TO_MLX5)

PAIRQUAL_STAND_FOR(ibv_get_device_list, 1) {
  const pairqual::Module& module = pairqual::verbs_module();
  if (module.problem().empty())
    return module.get<decltype(&ibv_get_device_list)>("ibv_get_device_list")(p0);
  errno = pairqual::no_verbs_library;
  return nullptr;
}

PAIRQUAL_STAND_FOR(ibv_get_device_index, 1) {
  static const auto call =
      pairqual::newer_call<decltype(ibv_get_device_index)>("ibv_get_device_index");
  return call != nullptr ? call(p0) : -1;  // as with a kernel that has no index
}

PAIRQUAL_STAND_FOR(ibv_reg_dmabuf_mr, 6) {
  static const auto call = pairqual::newer_call<decltype(ibv_reg_dmabuf_mr)>("ibv_reg_dmabuf_mr");
  if (call != nullptr) return call(p0, p1, p2, p3, p4, p5);
  errno = pairqual::no_such_verbs_call;
  return nullptr;
}

PAIRQUAL_STAND_FOR(_ibv_query_gid_table, 5) {
  static const auto call =
      pairqual::newer_call<decltype(_ibv_query_gid_table)>("_ibv_query_gid_table");
  return call != nullptr ? call(p0, p1, p2, p3, p4) : pairqual::gid_table_in_sysfs(*p0, {p1, p2});
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name,bugprone-reserved-identifier)
