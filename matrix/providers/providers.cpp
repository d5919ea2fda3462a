#include "matrix/providers/providers.hpp"

#include <algorithm>
#include <cmath>

#include "base/enum_names.hpp"
#include "base/sorted.hpp"

namespace pairqual {
namespace {

constexpr RetryTimer own_timers{.follows_ack_timeout = false};

namespace port {
constexpr auto link = names("symbol_error", "port_rcv_errors", "port_xmit_discards",
                            "port_rcv_remote_physical_errors", "link_downed", "link_error_recovery",
                            "port_rcv_constraint_errors", "port_xmit_constraint_errors",
                            "local_link_integrity_errors", "excessive_buffer_overrun_errors");
constexpr auto information = names("port_xmit_data", "port_rcv_data", "port_xmit_packets",
                                   "port_rcv_packets", "port_xmit_wait");
}  // namespace port

namespace mlx5 {
constexpr auto parents = names("mlx5_core");
constexpr auto link = names("rx_icrc_encapsulated");
constexpr auto requests =
    names("req_cqe_error", "resp_cqe_error", "req_remote_access_errors",
          "resp_remote_access_errors", "req_remote_invalid_request", "resp_local_length_error",
          "req_transport_retries_exceeded", "req_rnr_retries_exceeded");
constexpr auto retries =
    names("local_ack_timeout_err", "packet_seq_err", "out_of_sequence", "implied_nak_seq_err",
          "duplicate_request", "roce_adp_retrans", "rnr_nak_retry_err", "out_of_buffer");
constexpr auto information = names("rx_write_requests", "rx_read_requests", "np_cnp_sent",
                                   "rp_cnp_handled", "rp_cnp_ignored", "np_ecn_marked_roce_packets",
                                   "req_cqe_flush_error", "resp_cqe_flush_error");
constexpr Provider provider{.name = "mlx5",
                            .driver = "mlx5_ib",
                            .parent_drivers = parents,
                            .counters = {link, requests, retries, information},
                            .timer = {.factor = 2, .least_timeout = 16}};
}  // namespace mlx5

namespace hns {
constexpr auto parents = names("hns3");
constexpr auto link = names("rx_err_pkt", "tx_err_pkt");
constexpr auto requests = names("trp_get_mpt_err_pkt", "trp_get_irrl_err_pkt");
constexpr auto information = names("rx_pkt", "tx_pkt", "rx_cnp_pkt", "tx_cnp_pkt");
constexpr Provider provider{.name = "hns",
                            .driver = "hns_roce_hw_v2",
                            .parent_drivers = parents,
                            .counters = {link, requests, {}, information},
                            .may_ignore_timeout = true};
}  // namespace hns

namespace bnxt_re {
constexpr auto parents = names("bnxt_en");
constexpr auto link = names("unrecoverable_err", "res_rx_pci_err", "res_tx_pci_err");
constexpr auto requests =
    names("max_retry_exceeded", "bad_resp_err", "local_qp_op_err", "local_protection_err",
          "remote_access_err", "remote_invalid_req_err", "remote_op_err");
constexpr auto retries =
    names("to_retransmits", "seq_err_naks_rcvd", "missing_resp", "dup_req", "oos_drop_count",
          "rnr_naks_rcvd", "rx_roce_discards", "rx_roce_errors");
constexpr auto information = names("rx_bytes", "tx_bytes", "tx_cnp_pkts", "rx_cnp_pkts");
constexpr Provider provider{.name = "bnxt_re",
                            .driver = "bnxt_re",
                            .parent_drivers = parents,
                            .counters = {link, requests, retries, information}};
}  // namespace bnxt_re

namespace irdma {
constexpr auto parents = names("ice", "i40e", "idpf");
constexpr auto link = names("tcpInProtoErrors", "tcpInOptErrors", "InProtoErrors", "InOptErrors");
constexpr auto requests = names("ip4OutNoRoutes", "ip6OutNoRoutes");
constexpr auto retries = names("tcpRetransSegs", "RetransSegs", "ip4InDiscards", "ip6InDiscards",
                               "ip4InTruncatedPkts", "rxVlanErrors");
constexpr auto information =
    names("cnpSent", "cnpHandled", "cnpIgnored", "RxECNMrkd", "iwInRdmaWrites", "iwOutRdmaReads");
constexpr Provider provider{.name = "irdma",
                            .driver = "irdma",
                            .parent_drivers = parents,
                            .counters = {link, requests, retries, information},
                            .timer = own_timers,
                            .live_psns = false};
}  // namespace irdma

namespace erdma {
constexpr Provider provider{
    .name = "erdma", .driver = "erdma", .timer = own_timers, .max_inline_bytes = 96};
}  // namespace erdma

namespace ionic {
constexpr auto parents = names("ionic");
constexpr auto retries = names("tx_rdma_retx_pkts", "resp_rx_dup_request", "req_rx_pkt_seq_err",
                               "resp_tx_pkt_seq_err", "resp_rx_outouf_seq", "tx_rdma_ack_timeout");
constexpr auto information = names("rx_rdma_cnp_pkts", "tx_rdma_cnp_pkts");
constexpr Provider provider{.name = "ionic",
                            .driver = "ionic_rdma",
                            .parent_drivers = parents,
                            .counters = {.retries = retries, .information = information},
                            .varies_source_port = false};
}  // namespace ionic

namespace cxgb4 {
constexpr auto parents = names("cxgb4");
constexpr auto retries = names("ip4RetransSegs", "ip6RetransSegs");
constexpr Provider provider{.name = "cxgb4",
                            .driver = "iw_cxgb4",
                            .parent_drivers = parents,
                            .counters = {.retries = retries},
                            .timer = own_timers,
                            .fences_writes = false};
}  // namespace cxgb4

namespace hfi1 {
constexpr auto retries =
    names("RcResend", "RcDupRew", "RcSeqNak", "SeqNak", "RdmaSeq", "RcTimeOut");
constexpr Provider provider{
    .name = "hfi1verbs", .driver = "hfi1", .counters = {.retries = retries}};
}  // namespace hfi1

namespace mlx4 {
constexpr auto parents = names("mlx4_core");
constexpr Provider provider{.name = "mlx4", .driver = "mlx4_ib", .parent_drivers = parents};
}  // namespace mlx4

namespace qedr {
constexpr auto parents = names("qede");
constexpr Provider provider{.name = "qedr", .driver = "qedr", .parent_drivers = parents};
}  // namespace qedr

namespace rxe {
constexpr auto requests = names("retry_exceeded_err", "retry_rnr_exceeded_err", "send_err");
constexpr auto retries = names("completer_retry_err", "rcvd_seq_err", "out_of_seq_request",
                               "duplicate_request", "rcvd_rnr_err", "send_rnr_err");
constexpr auto information =
    names("sent_pkts", "rcvd_pkts", "ack_deferred", "rdma_sends", "rdma_recvs");
constexpr Provider provider{.name = "rxe",
                            .driver = "rdma_rxe",
                            .counters = {{}, requests, retries, information},
                            .timer = {.seven_is_endless = true},
                            .software = true};
}  // namespace rxe

namespace siw {
constexpr Provider provider{.name = "siw", .driver = "siw", .timer = own_timers, .software = true};
}  // namespace siw

constexpr std::array providers{mlx5::provider,  hns::provider,   bnxt_re::provider, irdma::provider,
                               erdma::provider, ionic::provider, cxgb4::provider,   hfi1::provider,
                               mlx4::provider,  qedr::provider,  rxe::provider,     siw::provider};

}  // namespace

constexpr ProviderCounters port_counters{.link = port::link, .information = port::information};

std::optional<Seconds> Provider::retry_interval(std::uint8_t qp_timeout) const {
  if (!timer.follows_ack_timeout || qp_timeout == 0) return std::nullopt;
  return Seconds{timer.factor * std::ldexp(4.096e-6, std::max(qp_timeout, timer.least_timeout))};
}

std::optional<Seconds> Provider::time_to_give_up(std::uint8_t qp_timeout,
                                                 std::uint8_t retry_count) const {
  const std::optional<Seconds> interval = retry_interval(qp_timeout);
  if (!interval || (timer.seven_is_endless && retry_count == 7)) return std::nullopt;
  return *interval * (retry_count + 1);
}

std::span<const Provider> known_providers() {
  return providers;
}

const Provider& provider_known_as(std::string_view name) {
  static constexpr Provider by_the_manual;
  const auto* const found = std::ranges::find_if(providers, [&](const Provider& one) {
    return name == one.name || name == one.driver || contains(one.parent_drivers, name);
  });
  return found == providers.end() ? by_the_manual : *found;
}

}  // namespace pairqual
