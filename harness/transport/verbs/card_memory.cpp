#include "harness/transport/verbs/card_memory.hpp"

#include <fmt/format.h>

#include <cerrno>
#include <cstdlib>
#include <mutex>

#include "harness/transport/verbs/library.hpp"
#include "harness/transport/verbs/steps.hpp"

namespace pairqual {
namespace {

constexpr const char* no_route_remedy =
    "load the GPU driver's peer-memory module, such as nvidia_peermem. Or use dma-buf, which needs "
    "Linux 5.12, rdma-core 34, CUDA 11.7, NVIDIA's open kernel modules and a NIC whose driver has "
    "it";
constexpr const char* no_room_remedy =
    "check that the GPU's BAR1 has room (nvidia-smi -q -d MEMORY), and that the memlock limit "
    "allows the case; or choose smaller cases";

Result<ibv_mr*> register_dma_buf(ibv_pd* pd, const Block& block, unsigned access) {
  const Result<DmaBuf> exported = block.owner->export_dma_buf(block);
  if (!exported.ok()) return exported.error();
  ibv_mr* const mr = ibv_reg_dmabuf_mr(pd, exported->offset, block.bytes, block.address,
                                       exported->descriptor, static_cast<int>(access));
  if (mr != nullptr) return mr;
  const int cause = errno;
  if (cause == no_such_verbs_call) return Error{.message = "rdma-core has no ibv_reg_dmabuf_mr"};
  return call_failed("ibv_reg_dmabuf_mr", cause);
}

}  // namespace

Result<CardRegion> register_card_memory(ibv_pd* pd, const Block& block, unsigned access) {
  ibv_mr* const mr = ibv_reg_mr(pd, reinterpret_cast<void*>(block.address), block.bytes, access);
  if (mr != nullptr) return CardRegion{mr, "peer-memory"};
  const int cause = errno;
  if (cause == EAGAIN) return cgroup_limit_error("ibv_reg_mr");
  const Result<ibv_mr*> shared = register_dma_buf(pd, block, access);
  if (shared.ok()) return CardRegion{*shared, "dma-buf"};
  const bool no_room = cause == ENOMEM || cause == EPERM || shared.error().number == ENOMEM;
  return environment_error(
      fmt::format("the device cannot register {} memory, as peer memory ({}) or as a dma-buf ({})",
                  name_of(block.owner->kind()), call_failed("ibv_reg_mr", cause).message,
                  shared.error().message),
      no_room
          ? fmt::format("{}. If even a small case is refused, {}", no_room_remedy, no_route_remedy)
          : no_route_remedy,
      "pairqual doctor");
}

// mlx5 puts a small message or a READ's answer into the completion, and its library then copies
// that to the buffer with the processor. It reads this variable for each new queue pair.
ibv_qp* create_qp_for_card_memory(ibv_pd* pd, ibv_qp_init_attr* wanted) {
  constexpr const char* variable = "MLX5_SCATTER_TO_CQE";
  static std::mutex one_at_a_time;
  const std::scoped_lock lock{one_at_a_time};
  const char* const given = std::getenv(variable);
  const std::string usual = given != nullptr ? given : "1";
  if (setenv(variable, "0", 1) != 0) return nullptr;
  ibv_qp* const qp = ibv_create_qp(pd, wanted);
  const int cause = errno;
  setenv(variable, usual.c_str(), 1);
  errno = cause;
  return qp;
}

}  // namespace pairqual
