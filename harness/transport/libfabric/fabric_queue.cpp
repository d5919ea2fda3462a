// A queue's life. Its requests are in fabric_requests.cpp.
#include "harness/transport/libfabric/fabric_queue.hpp"

#include <fmt/format.h>

#include <array>

#include "base/text.hpp"
#include "harness/transport/libfabric/shm_files.hpp"

namespace pairqual {
namespace {

// FI_OPT_EFA_EMULATED_READ and FI_OPT_EFA_EMULATED_WRITE, which the headers have from 1.18 on.
constexpr int efa_emulated_read = -(0xefa << 16) + 1;
constexpr int efa_emulated_write = efa_emulated_read + 1;

// A library that cannot say is older than the cards' own WRITE.
bool is_emulated(fid_ep* endpoint, int option) {
  bool emulated = true;
  std::size_t size = sizeof emulated;
  return fi_getopt(&endpoint->fid, FI_OPT_ENDPOINT, option, &emulated, &size) != 0 || emulated;
}

// Otherwise a provider may copy a card's memory through the host's. One that lacks the option has
// no such choice.
Result<> require_peer_to_peer(fid_ep* endpoint) {
  const int required = FI_HMEM_P2P_REQUIRED;
  const int code =
      fi_setopt(&endpoint->fid, FI_OPT_ENDPOINT, FI_OPT_FI_HMEM_P2P, &required, sizeof required);
  if (code == 0 || code == -FI_ENOPROTOOPT || code == -FI_ENOSYS) return {};
  return no_card_memory(libfabric_error("fi_setopt(FI_HMEM_P2P_REQUIRED)", code).message);
}

Result<> name_shm_file(fid_ep* endpoint) {
  const Result<std::string> file = name_for_shm_endpoint();
  if (!file.ok()) return file.error();
  std::string name = "fi_ns://" + *file;
  const int code = fi_setname(&endpoint->fid, name.data(), name.size() + 1);
  return code == 0 ? Result<>{} : libfabric_error("fi_setname", code);
}

std::string bytes_of_hex(std::string_view hex) {
  std::string bytes;
  for (; hex.size() >= 2; hex.remove_prefix(2))
    bytes += static_cast<char>(to_number(hex.substr(0, 2), 16).value_or(0));
  return bytes;
}

}  // namespace

FabricQueue::FabricQueue(FabricDomain& domain, FabricCompletions& completions,
                         const QueueShape& shape)
    : domain_{domain},
      completions_{completions},
      slots_(shape.send_depth + shape.receive_depth),
      operands_(slots_.size()) {
  for (Slot& slot : slots_) free_.push_back(&slot);
}

Result<Queue> FabricQueue::open(std::uint32_t number) {
  Result<> opened = open_endpoint();
  if (opened.ok()) opened = register_for_endpoint();
  const Result<std::string> told = opened.ok() ? token() : opened.error();
  if (!told.ok()) return after_undoing(told.error(), close());
  completions_.queue = this;
  // The host's processor copies inline data.
  const std::size_t inline_bytes =
      domain_.uses_card_memory() ? 0 : domain_.info().tx_attr->inject_size;
  return Queue{{ResourceKind::qp, this},
               {.number = number, .token = *told},
               static_cast<std::uint32_t>(std::min<std::size_t>(inline_bytes, UINT32_MAX))};
}

Result<> FabricQueue::open_endpoint() {
  fi_cq_attr cq_wanted{.size = completions_.entries, .format = FI_CQ_FORMAT_DATA};
  if (const int code = fi_cq_open(domain_.get(), &cq_wanted, &completions_.cq, nullptr))
    return libfabric_error("fi_cq_open", code);
  fi_av_attr av_wanted{.type = FI_AV_TABLE, .count = 1};
  if (const int code = fi_av_open(domain_.get(), &av_wanted, &addresses_, nullptr))
    return libfabric_error("fi_av_open", code);
  if (const int code = fi_endpoint(domain_.get(), &domain_.info(), &endpoint_, nullptr))
    return libfabric_error("fi_endpoint", code);

  const ProviderRules& rules = rules_of(domain_.info());
  Result<> set = rules.carrier == Carrier::memory ? name_shm_file(endpoint_) : Result<>{};
  if (set.ok() && domain_.uses_card_memory()) set = require_peer_to_peer(endpoint_);
  if (!set.ok()) return set;

  if (const int code = fi_ep_bind(endpoint_, &completions_.cq->fid, FI_TRANSMIT | FI_RECV))
    return libfabric_error("fi_ep_bind", code);
  if (const int code = fi_ep_bind(endpoint_, &addresses_->fid, 0))
    return libfabric_error("fi_ep_bind", code);
  if (const int code = fi_enable(endpoint_)) return libfabric_error("fi_enable", code);
  emulates_reads_ = rules.emulates && is_emulated(endpoint_, efa_emulated_read);
  emulates_writes_ = rules.emulates && is_emulated(endpoint_, efa_emulated_write);
  return {};
}

Result<> FabricQueue::register_for_endpoint() {
  for (const FabricRegion& region : domain_.regions()) {
    if (region.mr != nullptr) continue;
    const Result<fid_mr*> mr = domain_.register_block(region.block, endpoint_);
    if (!mr.ok()) return mr.error();
    bound_.push_back({region.id, *mr});
  }
  if ((domain_.info().caps & FI_ATOMIC) == 0 || !has_mr_mode(domain_.info(), FI_MR_LOCAL))
    return {};
  const Result<fid_mr*> mr =
      domain_.register_block(host_block(std::as_writable_bytes(std::span{operands_})), endpoint_);
  if (!mr.ok()) return mr.error();
  operands_mr_ = *mr;
  return {};
}

// "NAME READS WRITES ID KEY ID KEY...": the name in hex, whether each kind of request is emulated,
// and the key of each region that is bound here.
Result<std::string> FabricQueue::token() {
  name_.resize(512);
  std::size_t size = name_.size();
  if (const int code = fi_getname(&endpoint_->fid, name_.data(), &size))
    return libfabric_error("fi_getname", code);
  name_.resize(size);
  std::string text = fmt::format("{} {:d} {:d}", to_hex(std::as_bytes(std::span{name_})),
                                 emulates_reads_, emulates_writes_);
  for (const BoundRegion& region : bound_)
    text += fmt::format(" {} {}", region.id, fi_mr_key(region.mr));
  return text;
}

Result<> FabricQueue::connect(const Endpoint& peer) {
  const std::vector<std::string> words = split(peer.token, ' ');
  peer_name_ = bytes_of_hex(words.at(0));
  // It takes both cards.
  emulates_reads_ = emulates_reads_ || words.at(1) != "0";
  emulates_writes_ = emulates_writes_ || words.at(2) != "0";
  for (std::size_t word = 3; word + 1 < words.size(); word += 2)
    peers_keys_[to_number(words[word]).value()] = to_number(words[word + 1]).value();
  // Also at an end that posts nothing: EFA takes no request from an address that it does not know.
  const int count = fi_av_insert(addresses_, peer_name_.data(), 1, &peer_, 0, nullptr);
  if (count == 1) return {};
  return libfabric_error("fi_av_insert", count < 0 ? count : -FI_EADDRNOTAVAIL);
}

Result<> FabricQueue::close_regions() {
  Result<> closed = close_fid(operands_mr_);
  for (BoundRegion& region : bound_) {
    if (closed.ok()) closed = close_fid(region.mr);
  }
  return closed;
}

Result<> FabricQueue::close() {
  // CXI closes no endpoint that has a region bound to it. Any other region may still be in use by a
  // request, until its endpoint is closed.
  Result<> closed = domain_.binds_regions() ? close_regions() : Result<>{};
  if (closed.ok() || closed.error().number == FI_EBUSY) closed = close_fid(endpoint_);
  if (closed.ok()) closed = close_regions();
  if (closed.ok()) closed = close_fid(addresses_);
  if (closed.ok()) completions_.queue = nullptr;
  return closed;
}

std::vector<DeviceRecord> FabricQueue::view() const {
  const auto readable = [&](const std::string& name) -> std::string {
    std::array<char, 256> text{};
    std::size_t size = text.size() - 1;
    return name.empty() || fi_av_straddr(addresses_, name.data(), text.data(), &size) == nullptr
               ? "none"
               : printable(text.data());
  };
  const fi_info& info = domain_.info();
  std::vector<DeviceRecord> records{{.name = fmt::format("{} endpoint {} to {}", provider_of(info),
                                                         readable(name_), readable(peer_name_)),
                                     .source = "libfabric",
                                     .values = {{"requests_held", slots_.size() - free_.size()},
                                                {"tx_size", info.tx_attr->size},
                                                {"rx_size", info.rx_attr->size}}}};
  if (first_error_) records.push_back(*first_error_);
  return records;
}

}  // namespace pairqual
