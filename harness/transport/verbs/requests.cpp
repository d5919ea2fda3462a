#include <endian.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <new>

#include "harness/transport/verbs/steps.hpp"

// These use ibv_post_send and ibv_poll_cq on purpose: rdma-core 44's extended calls misbehave on
// rxe.
namespace pairqual {
namespace {

static_assert(completion_status::flushed == IBV_WC_WR_FLUSH_ERR &&
              completion_status::remote_access == IBV_WC_REM_ACCESS_ERR &&
              completion_status::retry_exceeded == IBV_WC_RETRY_EXC_ERR);

using Segments = std::array<ibv_sge, 16>;

// Gives their number. None is empty, since some devices read a length of 0 as 2 GiB.
int cut_into(Segments& segments, const Request& request) {
  const std::uint32_t count =
      std::min({request.segments, request.length, static_cast<std::uint32_t>(segments.size())});
  std::uint32_t offset = 0;
  for (std::uint32_t index = 0; index < count; ++index) {
    const std::uint32_t length = (request.length - offset) / (count - index);
    segments[index] = {request.local_address + offset, length,
                       static_cast<std::uint32_t>(request.local_key)};
    offset += length;
  }
  return static_cast<int>(count);
}

ibv_wr_opcode verbs_opcode(Opcode opcode) {
  switch (opcode) {
    case Opcode::read: return IBV_WR_RDMA_READ;
    case Opcode::send: return IBV_WR_SEND;
    case Opcode::write_immediate: return IBV_WR_RDMA_WRITE_WITH_IMM;
    case Opcode::fetch_add: return IBV_WR_ATOMIC_FETCH_AND_ADD;
    case Opcode::compare_swap: return IBV_WR_ATOMIC_CMP_AND_SWP;
    default: return IBV_WR_RDMA_WRITE;
  }
}

}  // namespace

int error_number(int result) {
  return result == -1 ? errno : std::abs(result);
}

Result<Posted> post_request(ibv_qp* qp, const Request& request) {
  Segments segments;
  const int count = cut_into(segments, request);
  if (request.opcode == Opcode::receive) {
    ibv_recv_wr receive{request.id, nullptr, segments.data(), count};
    ibv_recv_wr* refused = nullptr;
    const int result = ibv_post_recv(qp, &receive, &refused);
    return result == 0 ? Result<Posted>{Posted::accepted}
                       : call_failed("ibv_post_recv", error_number(result));
  }
  ibv_send_wr send{};
  send.wr_id = request.id;
  send.sg_list = segments.data();
  send.num_sge = count;
  send.opcode = verbs_opcode(request.opcode);
  send.send_flags = IBV_SEND_SIGNALED | (request.send_inline ? IBV_SEND_INLINE : 0) |
                    (request.fence ? IBV_SEND_FENCE : 0);
  send.imm_data = htobe32(request.immediate);
  const auto remote_key = static_cast<std::uint32_t>(request.remote_key);
  if (request.opcode == Opcode::fetch_add || request.opcode == Opcode::compare_swap) {
    send.wr.atomic = {request.remote_address, request.compare_or_add, request.swap, remote_key};
  } else {
    send.wr.rdma = {request.remote_address, remote_key};
  }
  ibv_send_wr* refused = nullptr;
  const int result = ibv_post_send(qp, &send, &refused);
  return result == 0 ? Result<Posted>{Posted::accepted}
                     : call_failed("ibv_post_send", error_number(result));
}

Result<std::size_t> poll_completions(ibv_cq* cq, std::span<Completion> into) {
  std::array<ibv_wc, 32> entries;
  const int count =
      ibv_poll_cq(cq, static_cast<int>(std::min(entries.size(), into.size())), entries.data());
  if (count < 0) return Error{.message = "ibv_poll_cq failed with " + std::to_string(count)};
  for (int index = 0; index < count; ++index) {
    const ibv_wc& entry = entries[index];
    Completion& completion =
        *new (&into[index]) Completion{completion_with(entry.wr_id, entry.status)};
    if (entry.status != IBV_WC_SUCCESS) {
      completion.vendor_code = entry.vendor_err;
    } else if ((entry.opcode & IBV_WC_RECV) != 0) {
      completion.received_bytes = entry.byte_len;
      if ((entry.wc_flags & IBV_WC_WITH_IMM) != 0) completion.immediate = be32toh(entry.imm_data);
    }
  }
  return static_cast<std::size_t>(count);
}

}  // namespace pairqual
