#include "harness/transport/verbs/mlx5_rings.hpp"

#include <fmt/format.h>
#include <infiniband/mlx5dv.h>

#include <algorithm>
#include <cstring>

#include "base/files.hpp"
#include "base/text.hpp"
#include "harness/transport/verbs/library.hpp"
#include "harness/transport/verbs/steps.hpp"

namespace pairqual {
namespace {

constexpr std::uint32_t entries_shown = 4;
constexpr std::uint32_t consumer_bits = 0xffffff;
constexpr std::size_t block_bytes = MLX5_SEND_WQE_BB;

template <class Layout>
Layout view_as(std::span<const std::byte> bytes) {
  Layout value;
  std::memcpy(&value, bytes.data(), sizeof value);
  return value;
}

DeviceRecord completion_entry(const Mlx5Rings& rings, std::uint32_t number) {
  const std::size_t entries = rings.completion_ring.size() / rings.completion_bytes;
  // In a 128-byte entry the fields are in the second half.
  const auto bytes = rings.completion_ring
                         .subspan(number % entries * rings.completion_bytes, rings.completion_bytes)
                         .last(sizeof(mlx5_cqe64));
  const auto entry = view_as<mlx5_err_cqe>(bytes);
  const unsigned opcode = entry.op_own >> 4U;
  const bool written =
      opcode != MLX5_CQE_INVALID && (entry.op_own & MLX5_CQE_OWNER_MASK) == number / entries % 2;
  DeviceRecord record{.name = fmt::format("mlx5 cqe {}", number),
                      .source = "ring",
                      .values = {{"written", written ? 1 : 0}},
                      .raw_hex = to_hex(bytes)};
  if (!written) return record;
  const std::uint32_t request = be32toh(entry.s_wqe_opcode_qpn);
  record.values.insert({{"opcode", opcode},
                        {"request_opcode", request >> 24U},
                        {"qpn", request & 0xffffffU},
                        {"wqe_counter", be16toh(entry.wqe_counter)}});
  if (opcode == MLX5_CQE_REQ_ERR || opcode == MLX5_CQE_RESP_ERR) {
    record.values.insert(
        {{"syndrome", entry.syndrome}, {"vendor_syndrome", entry.vendor_err_synd}});
  }
  return record;
}

DeviceRecord send_block(const Mlx5Rings& rings, std::uint16_t number) {
  const std::size_t blocks = rings.send_ring.size() / block_bytes;
  const auto bytes = rings.send_ring.subspan(number % blocks * block_bytes, block_bytes);
  DeviceRecord record{.name = fmt::format("mlx5 send block {}", number),
                      .source = "ring",
                      .raw_hex = to_hex(bytes)};
  // A request may span several blocks. Only its first carries its own number.
  const auto control = view_as<mlx5_wqe_ctrl_seg>(bytes);
  const std::uint32_t head = be32toh(control.opmod_idx_opcode);
  const std::uint32_t tail = be32toh(control.qpn_ds);
  if ((head >> 8U & 0xffffU) == number && tail != 0) {
    record.values = {
        {"opcode", head & 0xffU}, {"qpn", tail >> 8U}, {"data_segments", tail & 0x3fU}};
  }
  return record;
}

}  // namespace

std::vector<DeviceRecord> decode_mlx5_rings(const Mlx5Rings& rings) {
  const auto produced = static_cast<std::uint16_t>(be32toh(rings.queue_doorbell[MLX5_SND_DBR]));
  const std::uint32_t consumed = be32toh(rings.completion_doorbell[0]) & consumer_bits;
  std::vector<DeviceRecord> records{
      {.name = "mlx5 doorbells",
       .source = "ring",
       .values = {{"send_producer_blocks", produced},
                  {"receive_producer", be32toh(rings.queue_doorbell[MLX5_RCV_DBR]) & 0xffffU},
                  {"cq_consumer", consumed}}}};
  const std::size_t blocks =
      std::min<std::size_t>(rings.send_ring.size() / block_bytes, entries_shown);
  // Both counters wrap. Whether there is anything before 0 shows only in the rings themselves.
  for (std::size_t back = blocks; back > 0; --back) {
    DeviceRecord block = send_block(rings, static_cast<std::uint16_t>(produced - back));
    const bool never_used = block.raw_hex.find_first_not_of('0') == std::string::npos;
    if (back <= produced || !never_used) records.push_back(std::move(block));
  }
  if (rings.completion_ring.empty()) return records;
  // A failed request is followed by a flush for each one behind it, so the error is searched for.
  const auto entries =
      static_cast<std::uint32_t>(rings.completion_ring.size() / rings.completion_bytes);
  for (std::uint32_t back = entries + 1; back-- > 0;) {
    DeviceRecord entry = completion_entry(rings, (consumed - back) & consumer_bits);
    if (back > consumed && entry.values.at("written") == 0) continue;
    const auto syndrome = entry.values.find("syndrome");
    const bool error =
        syndrome != entry.values.end() && syndrome->second != MLX5_CQE_SYNDROME_WR_FLUSH_ERR;
    if (back <= entries_shown || (error && records.size() < 16)) {
      records.push_back(std::move(entry));
    }
  }
  return records;
}

std::vector<DeviceRecord> read_mlx5_rings(ibv_qp* qp) {
  if (provider_of(*qp->context).name != "mlx5") return {};
  if (const std::string& problem = mlx5_module().problem(); !problem.empty())
    return {{.name = "mlx5 rings", .source = "ring", .unavailable = problem}};
  if (!mlx5dv_is_supported(qp->context->device)) return {};
  mlx5dv_qp queue{};
  mlx5dv_cq completions{};
  mlx5dv_obj object{};
  object.qp = {qp, &queue};
  object.cq = {qp->send_cq, &completions};
  if (const int error = mlx5dv_init_obj(&object, MLX5DV_OBJ_QP | MLX5DV_OBJ_CQ)) {
    return {{.name = "mlx5 rings",
             .source = "ring",
             .unavailable = "mlx5dv_init_obj: " + error_text(error)}};
  }
  return decode_mlx5_rings(
      {.send_ring = {static_cast<std::byte*>(queue.sq.buf),
                     std::size_t{queue.sq.wqe_cnt} * queue.sq.stride},
       .completion_ring = {static_cast<std::byte*>(completions.buf),
                           std::size_t{completions.cqe_cnt} * completions.cqe_size},
       .completion_bytes = completions.cqe_size,
       .queue_doorbell = queue.dbrec,
       .completion_doorbell = completions.dbrec});
}

}  // namespace pairqual
