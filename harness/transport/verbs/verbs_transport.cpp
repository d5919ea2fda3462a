#include "harness/transport/verbs/verbs_transport.hpp"

#include <algorithm>
#include <cerrno>

#include "base/text.hpp"
#include "harness/memory/pattern.hpp"
#include "harness/transport/verbs/bond.hpp"
#include "harness/transport/verbs/card_memory.hpp"
#include "harness/transport/verbs/connection_manager.hpp"
#include "harness/transport/verbs/counter_files.hpp"
#include "harness/transport/verbs/mlx5_rings.hpp"
#include "harness/transport/verbs/netlink.hpp"
#include "harness/transport/verbs/steps.hpp"

namespace pairqual {
namespace {

constexpr auto verbs_flags =
    names("--rdma-cm", "--link-layer", "--rate", "--subnet", "--interface", "--memory");

template <class Object>
Object* as(Handle handle) {
  return static_cast<Object*>(handle.object);
}

// For a call that gave no object. Rings are pinned memory too, so any of them can meet the limit.
Error creation_failed(std::string_view call, std::uint64_t pinned_bytes = 0) {
  const int cause = errno;
  if (cause == EAGAIN) return cgroup_limit_error(call);
  return cause == ENOMEM || cause == EPERM ? pinning_error(call, pinned_bytes)
                                           : call_failed(call, cause);
}

Result<> checked(std::string_view call, int error) {
  return error == 0 ? Result<>{} : call_failed(call, error_number(error));
}

Result<> check_timeout(ibv_qp* qp, std::uint8_t wanted) {
  constexpr std::uint8_t taken_by_all = 20;
  if (wanted <= taken_by_all) return {};
  ibv_qp_attr now{};
  ibv_qp_init_attr created{};
  if (const int error = ibv_query_qp(qp, &now, IBV_QP_TIMEOUT, &created))
    return call_failed("ibv_query_qp", error);
  if (now.timeout == wanted) return {};
  return environment_error("the device ignores --qp-timeout " + std::to_string(wanted),
                           "give a --qp-timeout of 20 or less");
}

class VerbsTransport final : public Transport {
 public:
  explicit VerbsTransport(PortSpec spec) : spec_{std::move(spec)} {}

  Result<PortOffer> open() override {
    if (context_ == nullptr) {
      const Result<ibv_context*> opened = open_verbs_device(spec_.device);
      if (!opened.ok()) return opened.error();
      context_ = *opened;
      provider_ = &provider_of(*context_);
      counters_ = CounterFiles{port_folder(*context_, spec_)};
      bond_ = BondWatch{interface_of(port_folder(*context_, spec_))};
    }
    Result<PortOffer> offer = query_offer(context_, spec_, pkeys_, interfaces_);
    if (!offer.ok()) return offer;
    offer->limits.fences_writes = provider_->fences_writes;
    offer->counter_lag = counters_.lag();
    limits_ = offer->limits;
    pkeys_ = offer->pkeys;
    return offer;
  }

  Result<> close() override {
    if (Result<> closed = manager_.close(); !closed.ok() || context_ == nullptr) return closed;
    Result<> closed = checked("ibv_close_device", ibv_close_device(context_));
    if (closed.ok()) context_ = nullptr;
    return closed;
  }

  Result<DeviceInventory> describe() override {
    if (context_ == nullptr) return Error{.message = "the device is not open"};
    return describe_verbs_port(context_, spec_);
  }

  Result<> pair_with(const Pairing& pairing) override {
    pairing_ = pairing;
    listening_port_.clear();
    if (!pairing.agreed.rdma_cm || pairing.end != End::target) return {};
    const Result<std::uint16_t> port = manager_.listen(pairing.near());
    if (!port.ok()) return port.error();
    listening_port_ = std::to_string(*port);
    return {};
  }

  Result<Handle> create_domain() override {
    ibv_pd* const pd = ibv_alloc_pd(context_);
    if (pd == nullptr) return creation_failed("ibv_alloc_pd");
    return Handle{ResourceKind::pd, pd};
  }

  Result<Region> register_memory(Handle domain, const Block& block, Ordering ordering) override {
    unsigned access = IBV_ACCESS_LOCAL_WRITE | remote_access(limits_);
    // The flag is an optional one: a device that lacks it takes no notice.
    if (ordering == Ordering::relaxed) access |= IBV_ACCESS_RELAXED_ORDERING;
    if (block.owner->kind() != MemoryKind::host) {
      const Result<CardRegion> made = register_card_memory(as<ibv_pd>(domain), block, access);
      if (!made.ok()) return made.error();
      card_regions_[made->mr] = as<ibv_pd>(domain);
      return Region{{ResourceKind::mr, made->mr},
                    made->mr->lkey,
                    {block.address, made->mr->rkey},
                    made->route};
    }
    ibv_mr* const mr =
        ibv_reg_mr(as<ibv_pd>(domain), reinterpret_cast<void*>(block.address), block.bytes, access);
    if (mr == nullptr) return creation_failed("ibv_reg_mr", pinned_bytes_ + block.bytes);
    pinned_bytes_ += block.bytes;
    return Region{{ResourceKind::mr, mr}, mr->lkey, {block.address, mr->rkey}};
  }

  Result<Handle> create_completion_queue(std::uint32_t entries) override {
    ibv_cq* const cq = ibv_create_cq(context_, static_cast<int>(entries), nullptr, nullptr, 0);
    if (cq == nullptr) return creation_failed("ibv_create_cq");
    return Handle{ResourceKind::cq, cq};
  }

  Result<Queue> create_queue(const QueueShape& shape) override {
    ibv_qp_init_attr wanted{};
    wanted.send_cq = wanted.recv_cq = as<ibv_cq>(shape.completions);
    wanted.qp_type = IBV_QPT_RC;
    wanted.cap = {.max_send_wr = shape.send_depth,
                  .max_recv_wr = std::max(shape.receive_depth, 1U),
                  .max_send_sge = shape.segments,
                  .max_recv_sge = 1,
                  .max_inline_data = shape.inline_bytes};
    auto* const pd = as<ibv_pd>(shape.domain);
    const bool on_a_card =
        std::ranges::any_of(card_regions_, [&](const auto& region) { return region.second == pd; });
    ibv_qp* const qp =
        on_a_card ? create_qp_for_card_memory(pd, &wanted) : ibv_create_qp(pd, &wanted);
    if (qp != nullptr) {
      return Queue{
          {ResourceKind::qp, qp},
          {qp->qp_num, first_psn(*qp), listening_port_},
          std::min(wanted.cap.max_inline_data, provider_->max_inline_bytes.value_or(UINT32_MAX))};
    }
    if (errno == EOPNOTSUPP) return unsupported("unsupported: the device has no RC queue pairs");
    // Verbs has no query for this limit.
    if (errno == EINVAL && shape.inline_bytes > 0) return no_inline_data(shape.inline_bytes);
    return creation_failed("ibv_create_qp");
  }

  Result<> release(Handle resource) override {
    switch (resource.kind) {
      case ResourceKind::qp:
        if (Result<> ended = manager_.forget(as<ibv_qp>(resource)); !ended.ok()) return ended;
        return checked("ibv_destroy_qp", ibv_destroy_qp(as<ibv_qp>(resource)));
      case ResourceKind::cq: return checked("ibv_destroy_cq", ibv_destroy_cq(as<ibv_cq>(resource)));
      case ResourceKind::mr: {
        const std::uint64_t bytes = as<ibv_mr>(resource)->length;
        Result<> released = checked("ibv_dereg_mr", ibv_dereg_mr(as<ibv_mr>(resource)));
        if (released.ok() && card_regions_.erase(resource.object) == 0) pinned_bytes_ -= bytes;
        return released;
      }
      default: return checked("ibv_dealloc_pd", ibv_dealloc_pd(as<ibv_pd>(resource)));
    }
  }

  Result<bool> connect(Handle queue, const Endpoint& peer) override {
    auto* const qp = as<ibv_qp>(queue);
    const Connection connection{pairing_, peer.number, first_psn(*qp), peer.first_sequence,
                                static_cast<std::uint16_t>(to_number(peer.token).value_or(0))};
    if (connection.agreed.rdma_cm) {
      Result<bool> connected = manager_.connect(qp, connection);
      if (!connected.ok() || !*connected) return connected;
    } else if (const Result<> connected =
                   connect_directly(qp, static_cast<std::uint8_t>(spec_.port), connection);
               !connected.ok()) {
      return connected.error();
    }
    const Result<> applied = provider_->may_ignore_timeout
                                 ? check_timeout(qp, connection.settings.qp_timeout)
                                 : Result<>{};
    if (!applied.ok()) return applied.error();
    return true;
  }

  Result<> stop(Handle queue) override {
    ibv_qp_attr attributes{};
    attributes.qp_state = IBV_QPS_ERR;
    return checked("ibv_modify_qp to ERR",
                   ibv_modify_qp(as<ibv_qp>(queue), &attributes, IBV_QP_STATE));
  }

  Result<Posted> post(Handle queue, const Request& request) override {
    return post_request(as<ibv_qp>(queue), request);
  }

  Result<std::size_t> poll(Handle completions, std::span<Completion> into) override {
    return poll_completions(as<ibv_cq>(completions), into);
  }

  [[nodiscard]] bool has_work() const override { return false; }

  Result<QueueState> query(Handle queue) override {
    ibv_qp_attr now{};
    ibv_qp_init_attr created{};
    now.qp_state = IBV_QPS_UNKNOWN;
    if (const int error = ibv_query_qp(as<ibv_qp>(queue), &now,
                                       IBV_QP_STATE | IBV_QP_SQ_PSN | IBV_QP_RQ_PSN, &created)) {
      return call_failed("ibv_query_qp", error);
    }
    constexpr auto states = names("RESET", "INIT", "RTR", "RTS", "SQD", "SQE", "ERR");
    QueueState state{
        std::string{now.qp_state < states.size() ? states[now.qp_state] : unknown_fact}};
    if (context_->device->transport_type != IBV_TRANSPORT_IB) return state;  // iWARP has no PSNs
    if (provider_->live_psns) {
      state.sq_psn = now.sq_psn;
      state.rq_psn = now.rq_psn;
    } else {
      state.why_no_psns = "the driver gives only the values that the queue began with";
    }
    return state;
  }

  std::vector<DeviceRecord> device_view(Handle queue) override {
    std::vector<DeviceRecord> records = read_mlx5_rings(as<ibv_qp>(queue));
    if (const int index = ibv_get_device_index(context_->device); index >= 0) {
      std::ranges::move(read_raw_contexts(index, spec_.port, as<ibv_qp>(queue)->qp_num),
                        std::back_inserter(records));
    }
    return records;
  }

  Result<std::vector<AsyncEvent>> take_events() override {
    if (context_ == nullptr) return std::vector<AsyncEvent>{};
    Result<std::vector<AsyncEvent>> events = take_async_events(context_, spec_.port);
    if (events.ok()) bond_.add_events(*events);
    return events;
  }

  Counts read_counters() override { return counters_.read(); }

  Result<Counts> count_resources() override {
    const int index = ibv_get_device_index(context_->device);
    if (index < 0) return unsupported("the kernel does not list the device's resources");
    return count_kernel_resources(index);
  }

 private:
  // Differs between attempts, so that a late packet of an earlier one is out of sequence. rdma_cm
  // draws its own.
  [[nodiscard]] std::uint32_t first_psn(const ibv_qp& qp) const {
    if (pairing_.agreed.rdma_cm) return 0;
    const std::uint64_t number =
        std::uint64_t{2} * qp.qp_num + (pairing_.end == End::target ? 1 : 0);
    return static_cast<std::uint32_t>((pairing_.seed + number * Pattern::stride) >> 40U);
  }

  PortSpec spec_;
  Pairing pairing_;
  std::string listening_port_;  // at the target, with rdma_cm
  ibv_context* context_ = nullptr;
  const Provider* provider_ = nullptr;  // once it is open
  Limits limits_;
  std::vector<PartitionKey> pkeys_;
  WatchedInterfaces interfaces_;
  CounterFiles counters_;
  BondWatch bond_;
  ConnectionManager manager_;
  std::uint64_t pinned_bytes_ = 0;                     // of the host's memory
  std::map<const void*, const ibv_pd*> card_regions_;  // with their domains
};

}  // namespace

constexpr Backend verbs_backend{
    .name = "verbs",
    .help = "RDMA devices; the default",
    .tested = "verbs, host memory",
    .own_flags = verbs_flags,
    .list_ports = [](const PortQuery& /*query*/) { return list_verbs_ports(); },
    .driver_addresses = provider_addresses,
    .make_transport = [](const PortSpec& spec) -> std::unique_ptr<Transport> {
      return std::make_unique<VerbsTransport>(spec);
    },
    .stalls_cheaply = true};

}  // namespace pairqual
