// The rules of a post. Only the forms that take a message structure exist.
#include <array>
#include <cstring>
#include <span>

#include "tests/doubles/libfabric/double.hpp"

namespace fabric_double {
namespace {

struct Local {
  std::span<const iovec> pieces;
  void** descriptors = nullptr;

  [[nodiscard]] std::size_t bytes() const {
    std::size_t sum = 0;
    for (const iovec& piece : pieces) sum += piece.iov_len;
    return sum;
  }
  [[nodiscard]] std::string content() const {
    std::string all;
    for (const iovec& piece : pieces) all.append(static_cast<char*>(piece.iov_base), piece.iov_len);
    return all;
  }
};

bool is_registered(const Endpoint& endpoint, const Local& local, std::uint64_t access) {
  if ((endpoint.domain->mr_mode & FI_MR_LOCAL) == 0) return true;
  for (std::size_t i = 0; i < local.pieces.size(); ++i) {
    const char* start = static_cast<char*>(local.pieces[i].iov_base);
    const auto covers = [&](const Region* region) {
      return region == local.descriptors[i] && (region->access & access) != 0 &&
             start >= region->start &&
             start + local.pieces[i].iov_len <= region->start + region->bytes;
    };
    if (local.descriptors == nullptr || std::ranges::none_of(endpoint.domain->regions, covers))
      return false;
  }
  return true;
}

// For requests and receives alike. `kind` is what the completion's flags will be.
int check_post(const Endpoint& endpoint, std::uint64_t kind, const Local& local,
               std::uint64_t flags) {
  if (!endpoint.listener.is_open()) return broken("a post needs an enabled endpoint");
  if (((kind | (flags & FI_FENCE)) & ~endpoint.caps) != 0)
    return broken("a post needs its capabilities", FI_EOPNOTSUPP);
  const bool one_piece = endpoint.domain->model() == Model::efa_direct && (kind & FI_RMA) != 0;
  if (local.pieces.size() > (one_piece ? 1 : endpoint.limits.iov_limit))
    return broken("a post has no more pieces than the card takes");
  if ((flags & FI_INJECT) == 0 && !is_registered(endpoint, local, kind))
    return broken("with FI_MR_LOCAL, each piece has the descriptor of its region");
  return 0;
}

// With FI_CONTEXT2, the provider may use all of the context until the completion.
int take_context(const Endpoint& endpoint, void* context) {
  if ((endpoint.limits.mode & FI_CONTEXT2) == 0) return 0;
  const auto holds_it = [&](const auto& request) { return request.second.context == context; };
  if (context == nullptr || std::ranges::any_of(endpoint.requests, holds_it) ||
      std::ranges::count(endpoint.receives, context, &Posted::context) > 0)
    return broken("with FI_CONTEXT2, each post has a context of its own");
  std::memset(context, 0xa5, sizeof(fi_context2));
  return 0;
}

// What is posted together leaves in reverse, unless an order was asked for.
void stage(Endpoint& endpoint, Packet packet) {
  const Operation operation = packet.header.operation;
  const std::uint64_t order = operation == Operation::send    ? FI_ORDER_SAS
                              : operation == Operation::write ? FI_ORDER_WAW | FI_ORDER_RMA_WAW
                              : operation == Operation::read  ? FI_ORDER_NONE
                                                              : FI_ORDER_ATOMIC_RAR;
  const auto is_fenced = [](const Packet& it) { return (it.header.flags & FI_FENCE) != 0; };
  if ((endpoint.limits.msg_order & order) != 0 || is_fenced(packet) ||
      std::ranges::any_of(endpoint.unsent, is_fenced)) {
    endpoint.unsent.push_back(std::move(packet));
  } else {
    endpoint.unsent.push_front(std::move(packet));
  }
}

// `local` is the source, or else where the answer goes.
ssize_t request(fid_ep* ep, std::uint64_t kind, const Local& local, fi_addr_t peer, void* context,
                Packet packet) {
  auto& endpoint = *static_cast<Endpoint*>(ep);
  Header& header = packet.header;
  if (const int error = check_post(endpoint, kind, local, header.flags)) return error;
  header.bytes = local.bytes();
  if (header.bytes > endpoint.most_bytes(header.operation))
    return broken("a request is no longer than the card takes", FI_EMSGSIZE);
  if ((header.flags & FI_INJECT) != 0 && header.bytes > endpoint.most_injected(header.operation))
    return broken("FI_INJECT takes no more than the inject size");
  if (peer >= endpoint.peers->names.size() || endpoint.peers->names[peer] == Name{})
    return broken("a request goes to an address that was inserted");
  if (endpoint.requests.size() >= endpoint.limits.size) return -FI_EAGAIN;
  if (const int error = take_context(endpoint, context)) return error;
  header.from = endpoint.name;
  header.to = endpoint.peers->names[peer];
  header.request = ++endpoint.requests_made;
  if ((kind & (FI_WRITE | FI_SEND)) != 0) packet.payload = local.content();
  endpoint.requests[header.request] = {context, kind, {local.pieces.begin(), local.pieces.end()}};
  stage(endpoint, std::move(packet));
  return 0;
}

ssize_t post_rma(fid_ep* ep, Operation operation, const fi_msg_rma& message, std::uint64_t flags) {
  const Local local{{message.msg_iov, message.iov_count}, message.desc};
  if (message.rma_iov_count != 1 || message.rma_iov->len != local.bytes())
    return broken("the remote memory is one piece, as long as the local memory");
  // The provider has CQ data, but only for messages. A caller can only find that out by trying.
  if (host().slingshot && (flags & FI_REMOTE_CQ_DATA) != 0) return -FI_EBADFLAGS;
  return request(ep, FI_RMA | (operation == Operation::write ? FI_WRITE : FI_READ), local,
                 message.addr, message.context,
                 {{.operation = operation,
                   .flags = flags,
                   .address = message.rma_iov->addr,
                   .key = message.rma_iov->key,
                   .data = message.data}});
}

ssize_t post_write(fid_ep* ep, const fi_msg_rma* message, std::uint64_t flags) {
  return post_rma(ep, Operation::write, *message, flags);
}

ssize_t post_read(fid_ep* ep, const fi_msg_rma* message, std::uint64_t flags) {
  if ((flags & (FI_INJECT | FI_REMOTE_CQ_DATA)) != 0)
    return broken("a read carries no data", FI_EBADFLAGS);
  return post_rma(ep, Operation::read, *message, flags);
}

ssize_t post_send(fid_ep* ep, const fi_msg* message, std::uint64_t flags) {
  return request(ep, FI_MSG | FI_SEND, {{message->msg_iov, message->iov_count}, message->desc},
                 message->addr, message->context,
                 {{.operation = Operation::send, .flags = flags, .data = message->data}});
}

ssize_t post_receive(fid_ep* ep, const fi_msg* message, std::uint64_t flags) {
  auto& endpoint = *static_cast<Endpoint*>(ep);
  const Local local{{message->msg_iov, message->iov_count}, message->desc};
  if (const int error = check_post(endpoint, FI_MSG | FI_RECV, local, flags)) return error;
  if (endpoint.receives.size() >= endpoint.receive_depth) return -FI_EAGAIN;
  if (const int error = take_context(endpoint, message->context)) return error;
  endpoint.receives.push_back(
      {message->context, FI_MSG | FI_RECV, {local.pieces.begin(), local.pieces.end()}});
  return 0;
}

ssize_t post_atomic(fid_ep* ep, const fi_msg_atomic* message, const fi_ioc* compare,
                    void** compare_descriptors, std::size_t /*compare_count*/, fi_ioc* result,
                    void** result_descriptors, std::size_t /*result_count*/, std::uint64_t flags) {
  const auto& endpoint = *static_cast<Endpoint*>(ep);
  if (message->datatype != FI_UINT64 || message->op != (compare != nullptr ? FI_CSWAP : FI_SUM))
    return -FI_EOPNOTSUPP;
  const std::array operand{iovec{message->msg_iov->addr, sizeof(std::uint64_t)}};
  const std::array other{iovec{compare != nullptr ? compare->addr : nullptr, operand[0].iov_len}};
  const std::array answer{iovec{result->addr, operand[0].iov_len}};
  if ((flags & FI_INJECT) == 0 &&
      (!is_registered(endpoint, {operand, message->desc}, FI_WRITE) ||
       (compare != nullptr && !is_registered(endpoint, {other, compare_descriptors}, FI_WRITE))))
    return broken("with FI_MR_LOCAL, an atomic's operands are registered too");
  Packet packet{{.operation = compare != nullptr ? Operation::compare_swap : Operation::fetch_add,
                 .flags = flags & ~FI_INJECT,
                 .address = message->rma_iov->addr,
                 .key = message->rma_iov->key},
                Local{operand}.content()};
  if (compare != nullptr) std::memcpy(&packet.header.data, compare->addr, sizeof(std::uint64_t));
  return request(ep, FI_ATOMIC | FI_READ, {answer, result_descriptors}, message->addr,
                 message->context, std::move(packet));
}

ssize_t post_fetch(fid_ep* ep, const fi_msg_atomic* message, fi_ioc* result, void** descriptors,
                   std::size_t count, std::uint64_t flags) {
  return post_atomic(ep, message, nullptr, nullptr, 0, result, descriptors, count, flags);
}

int atomic_is_valid(fid_ep* ep, fi_datatype type, fi_op op, std::size_t* count) {
  fi_atomic_attr attr{};
  const int error = query_atomic(static_cast<Endpoint*>(ep)->domain, type, op, &attr, 0);
  *count = attr.count;
  return error;
}

}  // namespace

int query_atomic(fid_domain* domain, fi_datatype type, fi_op op, fi_atomic_attr* attr,
                 std::uint64_t /*flags*/) {
  if (static_cast<Domain*>(domain)->model() == Model::efa_direct) return -FI_ENOSYS;
  if (type != FI_UINT64 || (op != FI_SUM && op != FI_CSWAP)) return -FI_EOPNOTSUPP;
  *attr = {.count = 1, .size = sizeof(std::uint64_t)};
  return 0;
}

bool Endpoint::emulates(Operation operation) const {
  if (domain->model() != Model::efa || operation == Operation::send) return false;
  if (operation == Operation::read) return !device_rdma;
  return operation != Operation::write || !device_rdma || !host().rdma_write || host().old;
}

std::size_t Endpoint::most_bytes(Operation operation) const {
  if (domain->model() == Model::efa_direct)
    return operation == Operation::send ? efa_packet_bytes : 1U << 30U;
  return domain->model() == Model::cxi ? UINT32_MAX : SIZE_MAX;
}

std::size_t Endpoint::most_injected(Operation operation) const {
  const bool none = domain->model() == Model::efa_direct && operation != Operation::send;
  return none ? 0 : limits.inject_size;
}

void add_posts(Endpoint& endpoint) {
  static fi_ops_msg messages{
      .size = sizeof(fi_ops_msg), .recvmsg = post_receive, .sendmsg = post_send};
  static fi_ops_rma rma{.size = sizeof(fi_ops_rma), .readmsg = post_read, .writemsg = post_write};
  static fi_ops_atomic atomics{.size = sizeof(fi_ops_atomic),
                               .readwritemsg = post_fetch,
                               .compwritemsg = post_atomic,
                               .readwritevalid = atomic_is_valid,
                               .compwritevalid = atomic_is_valid};
  endpoint.msg = &messages;
  endpoint.rma = &rma;
  endpoint.atomic = &atomics;
}

}  // namespace fabric_double
