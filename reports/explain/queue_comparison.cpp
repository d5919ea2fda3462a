#include <arpa/inet.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <functional>

#include "reports/explain/story.hpp"

namespace pairqual {
namespace {

constexpr std::size_t max_connections = 3;

using Queues = PerEnd<const QueueEvidence*>;

const QueueEvidence* queue_with_index(const EndEvidence& end, std::uint32_t index) {
  const auto found = std::ranges::find(end.queues, index, &QueueEvidence::index);
  return found == end.queues.end() ? nullptr : &*found;
}

std::string psn_text(const std::optional<std::uint32_t>& psn) {
  return psn ? fmt::format("{:#08x}", *psn) : "unknown";
}

// In its shortest spelling, which also shows the IPv4 address within a RoCE GID.
std::string gid_text(const std::string& gid) {
  in6_addr address{};
  std::array<char, INET6_ADDRSTRLEN> text{};
  if (inet_pton(AF_INET6, gid.c_str(), &address) != 1) return gid;
  return inet_ntop(AF_INET6, &address, text.data(), text.size());
}

class RowMaker {
 public:
  RowMaker(const Evidence& evidence, Queues queues) : evidence_{evidence}, queues_{queues} {}

  // `field` is the name in the evidence file, which says where the value came from.
  void add(std::string what, const std::string& field,
           const std::function<std::string(const QueueEvidence&)>& value_of) {
    EndComparison row{.what = std::move(what)};
    for (const End end : both_ends) {
      row.values[end] = queues_[end] != nullptr ? value_of(*queues_[end]) : "not captured";
    }
    const auto source = evidence_.queue_field_sources.find(field);
    if (source != evidence_.queue_field_sources.end()) row.source = source->second;
    rows.push_back(std::move(row));
  }

  void add_connection(std::string what,
                      const std::function<std::string(const ConnectionEvidence&)>& value_of) {
    add(std::move(what), "connection", [&](const QueueEvidence& queue) {
      return queue.connection ? value_of(*queue.connection) : "not connected";
    });
  }

  [[nodiscard]] bool any(const std::function<bool(const QueueEvidence&)>& holds) const {
    return std::ranges::any_of(
        both_ends, [&](End end) { return queues_[end] != nullptr && holds(*queues_[end]); });
  }

  std::vector<EndComparison> rows;

 private:
  const Evidence& evidence_;
  Queues queues_;
};

void add_connection_rows(RowMaker& table) {
  using Connection = const ConnectionEvidence&;
  if (!table.any([](const QueueEvidence& q) { return q.connection.has_value(); })) return;
  table.add_connection("first send PSN", [](Connection c) { return psn_text(c.first_sq_psn); });
  table.add_connection("GID", [](Connection c) { return gid_text(c.local_gid); });
  table.add_connection("GID index", [](Connection c) { return std::to_string(c.gid_index); });
  if (table.any([](const QueueEvidence& q) { return q.connection && q.connection->local_lid; })) {
    table.add_connection("LID", [](Connection c) { return std::to_string(c.local_lid); });
  }
  table.add_connection("MTU", [](Connection c) { return std::to_string(c.mtu_bytes); });
  table.add_connection("timeout, retries", [](Connection c) {
    return fmt::format("{}, {}", c.qp_timeout, c.retry_count);
  });
  table.add_connection("READ depth", [](Connection c) { return std::to_string(c.read_depth); });
}

std::vector<EndComparison> rows_for(const Evidence& evidence, Queues queues, bool of_queue_pairs) {
  using Queue = const QueueEvidence&;
  RowMaker table{evidence, queues};
  table.add("QP number", "qpn", [](Queue q) { return std::to_string(q.qpn); });
  if (of_queue_pairs || table.any([](Queue q) { return q.state != unknown_fact; }))
    table.add("state", "state", [](Queue q) { return q.state; });
  table.add("posted", "posted", [](Queue q) { return std::to_string(q.posted); });
  table.add("completed", "completed", [](Queue q) { return std::to_string(q.completed); });
  table.add("outstanding", "outstanding",
            [](Queue q) { return std::to_string(q.outstanding.size() + q.outstanding_omitted); });
  if (table.any([](Queue q) { return q.failed + q.flushed > 0; })) {
    table.add("failed", "failed", [](Queue q) { return std::to_string(q.failed); });
    table.add("flushed", "flushed", [](Queue q) { return std::to_string(q.flushed); });
  }
  if (!of_queue_pairs) return std::move(table.rows);
  table.add("receive PSN", "rq_psn", [](Queue q) { return psn_text(q.rq_psn); });
  table.add("send PSN", "sq_psn", [](Queue q) { return psn_text(q.sq_psn); });
  add_connection_rows(table);
  return std::move(table.rows);
}

}  // namespace

std::vector<QueueComparison> compare_queues(const Evidence& evidence, bool of_queue_pairs) {
  std::vector<const QueueEvidence*> connections;
  std::uint64_t total = 0;
  for (const End end : {evidence.first_fault.end, other(evidence.first_fault.end)}) {
    const EndEvidence& captured = evidence.ends[end];
    total = std::max(total, captured.queues.size() + captured.queues_omitted);
    for (const QueueEvidence& queue : captured.queues) {
      const auto same = [&](const QueueEvidence* listed) { return listed->index == queue.index; };
      if (connections.size() < max_connections && std::ranges::none_of(connections, same)) {
        connections.push_back(&queue);
      }
    }
  }
  std::vector<QueueComparison> tables;
  for (const QueueEvidence* queue : connections) {
    const Queues queues{queue_with_index(evidence.ends.initiator, queue->index),
                        queue_with_index(evidence.ends.target, queue->index)};
    tables.push_back({.title = total == 1 ? "Queues at the first fault"
                                          : fmt::format("Queue {} (domain {}) at the first fault, "
                                                        "one of {}",
                                                        queue->index, queue->domain, total),
                      .rows = rows_for(evidence, queues, of_queue_pairs)});
  }
  return tables;
}

}  // namespace pairqual
