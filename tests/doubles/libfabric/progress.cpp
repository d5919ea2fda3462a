// What becomes of a request: its route, its effect at the target, and its completion.
#include <array>
#include <cstring>

#include "tests/doubles/libfabric/double.hpp"

namespace fabric_double {
namespace {

// EFA's own codes.
constexpr int efa_bad_address = 7;
constexpr int efa_unknown_peer = 14;
constexpr int efa_unreachable = 15;

Packet reply_to(const Header& request, int error = 0, int efa_code = 0) {
  return {{.request = request.request,
           .error = error,
           .provider_error = host().slingshot ? 0 : efa_code}};
}

// Gives the number of bytes that found no room.
std::size_t scatter(std::string_view content, const std::vector<iovec>& pieces) {
  for (const iovec& piece : pieces)
    content.remove_prefix(content.copy(static_cast<char*>(piece.iov_base), piece.iov_len));
  return content.size();
}

void complete(Endpoint& endpoint, const Packet& reply) {
  const Posted posted = endpoint.requests.extract(reply.header.request).mapped();
  scatter(reply.payload, posted.local);
  endpoint.sent->entries.push_back({.op_context = posted.context,
                                    .flags = posted.kind,
                                    .err = reply.header.error,
                                    .prov_errno = reply.header.provider_error});
}

void transmit(Endpoint& endpoint, Packet packet) {
  constexpr std::array operations{"write", "read", "send", "atomic", "atomic"};
  const Header header = packet.header;
  const bool emulated = endpoint.emulates(header.operation);
  const char* fabric = endpoint.domain->model() == Model::efa_direct ? " (direct)" : "";
  const char* route = endpoint.shared_memory ? "shared memory" : emulated ? "emulation" : "card";
  note(std::string{operations.at(static_cast<std::size_t>(header.operation))} + " by " + route +
       fabric);
  const auto meets = [&](const std::string& kind) {
    return !endpoint.shared_memory && host().fault == kind + ":" +
                                                          std::to_string(header.from.card) + ":" +
                                                          std::to_string(header.to.card);
  };
  if (meets("silent") || (meets("rdma") && !emulated && header.operation != Operation::send))
    return;
  if (meets("unreachable")) {
    complete(endpoint, reply_to(header, FI_EHOSTUNREACH, efa_unreachable));
    return;
  }
  if (meets("swallowed")) {
    complete(endpoint, reply_to(header));
    return;
  }
  if (meets("wrong-key")) ++packet.header.key;
  endpoint.outgoing.try_emplace(header.to, header.to).first->second.send(std::move(packet));
}

// Null if the key does not open those bytes.
char* reach(const Endpoint& endpoint, const Header& header) {
  const int mode = endpoint.domain->mr_mode;
  const std::uint64_t access =
      header.operation == Operation::read ? FI_REMOTE_READ : FI_REMOTE_WRITE;
  for (const Region* region : endpoint.domain->regions) {
    if (region->key != header.key || header.key == FI_KEY_NOTAVAIL) continue;
    if ((mode & FI_MR_ENDPOINT) != 0 && region->endpoint != &endpoint) continue;
    const auto base =
        (mode & FI_MR_VIRT_ADDR) != 0 ? reinterpret_cast<std::uintptr_t>(region->start) : 0;
    const std::uint64_t offset = header.address - base;
    if ((region->access & endpoint.caps & access) != 0 && offset <= region->bytes &&
        header.bytes <= region->bytes - offset)
      return region->start + offset;
  }
  return nullptr;
}

void make_visible(Endpoint& endpoint) {
  for (const Packet& write : endpoint.not_visible) {
    if (char* memory = reach(endpoint, write.header))
      write.payload.copy(memory, write.header.bytes);
  }
  endpoint.not_visible.clear();
}

Packet serve(Endpoint& endpoint, Packet packet) {
  const Header header = packet.header;
  Packet reply = reply_to(header);
  if (header.operation == Operation::send) {
    endpoint.unexpected.push_back(std::move(packet));
    return reply;
  }
  if (endpoint.domain->model() == Model::efa_direct &&
      std::ranges::count(endpoint.peers->names, header.from) == 0) {
    broken("the target inserts the initiator's address first");
    return reply_to(header, FI_ENOTCONN, efa_unknown_peer);
  }
  char* memory = reach(endpoint, header);
  if (memory == nullptr)
    return reply_to(header, host().slingshot ? FI_EIO : FI_EINVAL, efa_bad_address);

  // A plain write completes while its data is on the way to memory. Any stronger request pushes it.
  if (header.operation == Operation::write) {
    endpoint.not_visible.push_back(std::move(packet));
    if ((header.flags & (FI_DELIVERY_COMPLETE | FI_REMOTE_CQ_DATA)) != 0) make_visible(endpoint);
    if ((header.flags & FI_REMOTE_CQ_DATA) != 0) {
      endpoint.received->entries.push_back({.flags = FI_RMA | FI_REMOTE_WRITE | FI_REMOTE_CQ_DATA,
                                            .len = header.bytes,
                                            .data = header.data});
    }
    return reply;
  }
  make_visible(endpoint);
  reply.payload.assign(memory, header.bytes);
  if (header.operation == Operation::read) return reply;
  std::uint64_t value = 0;
  std::uint64_t operand = 0;
  std::memcpy(&value, memory, sizeof value);
  std::memcpy(&operand, packet.payload.data(), sizeof operand);
  if (header.operation == Operation::fetch_add) {
    value += operand;
  } else if (value == header.data) {
    value = operand;
  }
  std::memcpy(memory, &value, sizeof value);
  return reply;
}

void match_messages(Endpoint& endpoint) {
  while (!endpoint.unexpected.empty() && !endpoint.receives.empty()) {
    const Packet& message = endpoint.unexpected.front();
    const Posted& receive = endpoint.receives.front();
    const std::size_t lost = scatter(message.payload, receive.local);
    endpoint.received->entries.push_back(
        {.op_context = receive.context,
         .flags = receive.kind | (message.header.flags & FI_REMOTE_CQ_DATA),
         .len = message.payload.size() - lost,
         .data = message.header.data,
         .olen = lost,
         .err = lost > 0 ? FI_ETRUNC : 0});
    endpoint.unexpected.pop_front();
    endpoint.receives.pop_front();
  }
}

}  // namespace

void progress(Endpoint& endpoint) {
  if (!endpoint.listener.is_open()) return;
  for (Packet& packet : endpoint.unsent) transmit(endpoint, std::move(packet));
  endpoint.unsent.clear();
  if (const int socket = endpoint.listener.accept(); socket >= 0)
    endpoint.incoming.emplace_back(socket);
  for (Link& link : endpoint.incoming) {
    while (std::optional<Packet> packet = link.receive())
      link.send(serve(endpoint, std::move(*packet)));
  }
  for (auto& [peer, link] : endpoint.outgoing) {
    while (const std::optional<Packet> reply = link.receive()) complete(endpoint, *reply);
  }
  match_messages(endpoint);
}

}  // namespace fabric_double
