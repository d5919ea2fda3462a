#include "harness/transport/counters.hpp"

#include <algorithm>

#include "base/sorted.hpp"

namespace pairqual {
namespace {

// The names are from the drivers' sources (the common port counters, mlx5, hns, bnxt_re, irdma and
// rxe). The grouping is a judgement from the names: vendors publish no definitions.
constexpr auto failure_counters = names(
    "symbol_error", "port_rcv_errors", "port_xmit_discards", "port_rcv_remote_physical_errors",
    "link_downed", "link_error_recovery", "port_rcv_constraint_errors",
    "port_xmit_constraint_errors", "local_link_integrity_errors", "excessive_buffer_overrun_errors",
    "req_cqe_error", "resp_cqe_error", "req_remote_access_errors", "resp_remote_access_errors",
    "req_remote_invalid_request", "resp_local_length_error", "rx_icrc_encapsulated",
    "req_transport_retries_exceeded", "req_rnr_retries_exceeded", "rx_err_pkt", "tx_err_pkt",
    "trp_get_mpt_err_pkt", "trp_get_irrl_err_pkt", "max_retry_exceeded", "unrecoverable_err",
    "bad_resp_err", "local_qp_op_err", "local_protection_err", "remote_access_err",
    "remote_invalid_req_err", "remote_op_err", "res_rx_pci_err", "res_tx_pci_err",
    "tcpInProtoErrors", "tcpInOptErrors", "ip4OutNoRoutes", "ip6OutNoRoutes", "retry_exceeded_err",
    "retry_rnr_exceeded_err", "send_err");

constexpr auto retry_counters =
    names("local_ack_timeout_err", "packet_seq_err", "out_of_sequence", "implied_nak_seq_err",
          "duplicate_request", "roce_adp_retrans", "rnr_nak_retry_err", "out_of_buffer",
          "to_retransmits", "seq_err_naks_rcvd", "missing_resp", "dup_req", "oos_drop_count",
          "rnr_naks_rcvd", "rx_roce_discards", "rx_roce_errors", "tcpRetransSegs", "ip4InDiscards",
          "ip6InDiscards", "ip4InTruncatedPkts", "rxVlanErrors", "completer_retry_err",
          "rcvd_seq_err", "out_of_seq_request", "rcvd_rnr_err", "send_rnr_err");

constexpr auto information_counters =
    names("port_xmit_data", "port_rcv_data", "port_xmit_packets", "port_rcv_packets",
          "port_xmit_wait", "rx_write_requests", "rx_read_requests", "np_cnp_sent",
          "rp_cnp_handled", "np_ecn_marked_roce_packets", "req_cqe_flush_error",
          "resp_cqe_flush_error", "rx_pkt", "tx_pkt", "rx_cnp_pkt", "tx_cnp_pkt", "rx_bytes",
          "tx_bytes", "cnpSent", "cnpHandled", "RxECNMrkd", "iwInRdmaWrites", "iwOutRdmaReads",
          "sent_pkts", "rcvd_pkts", "ack_deferred", "rdma_sends", "rdma_recvs");

CounterClass class_of(std::string_view name) {
  if (contains(failure_counters, name)) return CounterClass::failure;
  if (contains(retry_counters, name)) return CounterClass::retry;
  return contains(information_counters, name) ? CounterClass::information
                                              : CounterClass::unclassified;
}

// 0 for a counter that is missing or was reset meanwhile.
std::uint64_t rise_of(const std::string& name, const Counts& before, const Counts& after) {
  if (!before.contains(name) || !after.contains(name)) return 0;
  return after.at(name) - std::min(before.at(name), after.at(name));
}

}  // namespace

std::vector<CounterChange> counter_changes(const Counts& before, const Counts& after) {
  std::vector<CounterChange> changes;
  for (const auto& [name, value] : after) {
    const auto old = before.find(name);
    if (old != before.end() && old->second != value) {
      changes.push_back({name, class_of(name), old->second, value});
    }
  }
  std::ranges::stable_sort(changes, {}, &CounterChange::meaning);
  return changes;
}

std::optional<std::uint64_t> retransmissions_between(const Counts& before, const Counts& after) {
  std::optional<std::uint64_t> total;
  for (const auto& counter : after) {
    if (class_of(counter.first) == CounterClass::retry) {
      total = total.value_or(0) + rise_of(counter.first, before, after);
    }
  }
  return total;
}

bool link_went_down(const Counts& before, const Counts& after, std::span<const AsyncEvent> events) {
  constexpr std::string_view port_down_event = "port error";  // verbs' name for IBV_EVENT_PORT_ERR
  return rise_of("link_downed", before, after) > 0 ||
         contains(events, port_down_event, &AsyncEvent::event);
}

}  // namespace pairqual
