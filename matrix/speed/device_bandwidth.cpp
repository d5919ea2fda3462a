#include "matrix/speed/device_bandwidth.hpp"

#include <algorithm>
#include <cmath>
#include <deque>
#include <map>
#include <tuple>

#include "base/sorted.hpp"
#include "base/text.hpp"
#include "matrix/outcomes/latest_figures.hpp"
#include "matrix/speed/port_limits.hpp"

namespace pairqual::diagnosis {
namespace {

// Under this share of another figure, a figure is clearly lower.
constexpr double clearly_lower = 0.85;
constexpr std::size_t fewest_like_devices = 3;

// Figures are compared only if all of this is equal.
struct Measurement {
  CaseIndex workload = 0;
  bool directed = true;
  Interned digest;

  [[nodiscard]] auto key() const { return std::tuple{workload, directed, digest.number()}; }
  bool operator<(const Measurement& other) const { return key() < other.key(); }
};

struct DataFlow {
  DeviceIndex source = 0;
  DeviceIndex destination = 0;
  double gbps = 0;
};

struct Measured {
  std::deque<DataFlow> flows;  // it grows without a second copy, when memory is at its fullest
  std::vector<std::uint32_t> last_runs;  // by device, counted from 1
};

// Programs and imports record no operation, but their names tell: ib_read_bw, bw.get.
bool is_named_as_a_read(const std::string& case_name) {
  std::string words = lower_case(case_name);
  std::ranges::replace_if(words, std::not_fn(is_alphanumeric), ' ');
  const std::vector<std::string> all = split(words, ' ');
  return contains(all, "get") || contains(all, "read");
}

// Of two in the middle the higher, since one slow peer or path must not halve a healthy figure.
double upper_median(std::vector<double> values) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

// The better of two routes shows more of what a port can do.
struct RouteKind {
  double rated_gbps = 0;  // of the slower end
  bool between_hosts = false;

  auto operator<=>(const RouteKind&) const = default;
};

// One device in one direction.
struct PortFigures {
  std::optional<RouteKind> route;         // its best
  double best_gbps = 0;                   // on that
  std::vector<std::uint32_t> with_peers;  // places among the flows
  double gbps = 0;
};

class Comparison {
 public:
  Comparison(const AttemptTable& table, std::span<const PortKind> kinds, bool directed,
             const std::deque<DataFlow>& flows)
      : table_{table}, kinds_{kinds}, directed_{directed} {
    const auto gbps_of = [&](std::uint32_t flow) { return flows[flow].gbps; };
    for_each_end(flows,
                 [&](PortFigures& own, const PortFigures&, RouteKind route, std::uint32_t flow) {
                   if (own.route < route) own = {.route = route};
                   if (own.route == route) own.best_gbps = std::max(own.best_gbps, gbps_of(flow));
                 });
    // A peer that is slower with everybody says nothing of this device. Its best peer always stays.
    for_each_end(
        flows, [&](PortFigures& own, const PortFigures& peer, RouteKind route, std::uint32_t flow) {
          const bool held_back =
              std::max(peer.best_gbps, gbps_of(flow)) < clearly_lower * own.best_gbps;
          if (own.route == route && !held_back) own.with_peers.push_back(flow);
        });
    for (auto& [port, own] : ports_) {
      own.gbps = upper_median(transformed(own.with_peers, gbps_of));
      likes_[like_key(port, own, true)].figures.push_back(own.gbps);
      likes_[like_key(port, own, false)].figures.push_back(own.gbps);
    }
    for (auto& entry : likes_) entry.second.settle();
  }

  void for_each_figure(Interned case_name, const auto& visit) const {
    for (const auto& [port, own] : ports_) {
      const Like* like = &likes_.at(like_key(port, own, true));
      // A spare card of another model must not escape the comparison.
      if (like->figures.size() < fewest_like_devices) like = &likes_.at(like_key(port, own, false));
      DeviceBandwidth figure{.case_name = case_name,
                             .direction = port.second,
                             .gbps = own.gbps,
                             .peers = static_cast<std::uint32_t>(own.with_peers.size())};
      if (like->figures.size() > 1 && like->median > 0) {
        figure.like_gbps = like->median;
        figure.of_like = own.gbps / like->median;
        // With one peer, it could be either. A software device is as fast as a processor is free.
        figure.slow = figure.peers > 1 && like->figures.size() >= fewest_like_devices &&
                      !kinds_[port.first].software && own.gbps < like->slow_under;
      }
      visit(port.first, figure);
    }
  }

 private:
  using Port = std::pair<DeviceIndex, DataDirection>;
  using LikeKey = std::tuple<DataDirection, RouteKind, bool, std::optional<std::string_view>>;

  struct Like {
    std::vector<double> figures;
    double median = 0;
    double slow_under = 0;

    void settle() {
      constexpr double three_sigmas = 3 * 1.4826;  // in median absolute deviations
      median = upper_median(figures);
      std::vector<double> deviations =
          transformed(figures, [&](double figure) { return std::abs(figure - median); });
      std::ranges::sort(deviations);
      const double usual = deviations[(deviations.size() - 1) / 2];
      slow_under = std::min(clearly_lower * median, median - three_sigmas * usual);
    }
  };

  [[nodiscard]] LikeKey like_key(Port port, const PortFigures& own, bool by_model) const {
    const PortKind& kind = kinds_[port.first];
    return {port.second, own.route.value_or(RouteKind{}), kind.software,
            by_model ? std::optional<std::string_view>{kind.model} : std::nullopt};
  }

  void for_each_end(const std::deque<DataFlow>& flows, const auto& visit) {
    std::array<std::vector<PortFigures*>, 3> found;
    found.fill(std::vector<PortFigures*>(kinds_.size()));
    const auto at = [&](DeviceIndex device, DataDirection direction) -> PortFigures& {
      if (!directed_) direction = DataDirection::both;
      PortFigures*& known = found.at(static_cast<std::size_t>(direction))[device];
      if (known == nullptr) known = &ports_[{device, direction}];
      return *known;
    };
    for (std::uint32_t flow = 0; flow < flows.size(); ++flow) {
      const DeviceIndex source = flows[flow].source;
      const DeviceIndex destination = flows[flow].destination;
      const RouteKind route{tighter(kinds_[source].rated_gbps, kinds_[destination].rated_gbps),
                            !table_.within_host({source, destination})};
      PortFigures& sender = at(source, DataDirection::out);
      PortFigures& receiver = at(destination, DataDirection::in);
      visit(sender, receiver, route, flow);
      visit(receiver, sender, route, flow);
    }
  }

  const AttemptTable& table_;
  std::span<const PortKind> kinds_;
  bool directed_;
  std::map<Port, PortFigures> ports_;
  std::map<LikeKey, Like> likes_;
};

// Loopback uses no cable, and under load the senders share what there is.
class FlowCollector {
 public:
  FlowCollector(const AttemptTable& table, std::span<const PortKind> kinds)
      : table_{table},
        kinds_{kinds},
        named_reads_{transformed(table.cases(), is_named_as_a_read)} {}

  void add(const Cell& cell, double gbps) {
    const Pair pair = cell.link.pair;
    if (is_loopback(pair) || table_.is_load_case(cell.workload) ||
        kinds_[pair.initiator].replaced || kinds_[pair.target].replaced)
      return;
    const Row& latest = *LatestFigures{table_, cell}.last();
    if (has_failed_since(cell, latest)) return;
    const Row& last = cell.rows.back();
    const Interned op = last.attempt->op;
    const Pair flow =
        (op.empty() ? named_reads_[cell.workload] : op == get_) ? reversed(pair) : pair;
    const Measurement what{cell.workload, !cell.link.undirected, latest.attempt->workload};
    Measured& measured = all[what];
    measured.flows.push_back({flow.initiator, flow.target, gbps});
    measured.last_runs.resize(kinds_.size());
    for (const End end : both_ends)
      measured.last_runs[pair[end]] = std::max(measured.last_runs[pair[end]], last.run + 1);
  }

  std::map<Measurement, Measured> all;

 private:
  // A card that has died must not show the speed that it once had.
  [[nodiscard]] bool has_failed_since(const Cell& cell, const Row& measured) const {
    const Attempt& old = *measured.attempt;
    const bool imported = table_.runs()[measured.run].record.is_imported();
    return std::ranges::any_of(cell.rows, [&](const Row& row) {
      const Attempt& own = *row.attempt;
      return own.outcome == Outcome::fail && !own.gbps && old.time && own.time > old.time &&
             (row.run != measured.run ||
              (imported && imported_job_of(own) != imported_job_of(old)));
    });
  }

  const AttemptTable& table_;
  std::span<const PortKind> kinds_;
  std::vector<bool> named_reads_;  // by case
  Interned get_{"get"};
};

}  // namespace

std::vector<std::vector<DeviceBandwidth>> device_bandwidths(const AttemptTable& table,
                                                            std::span<const PairHealth> pairs,
                                                            std::span<const PortKind> kinds) {
  FlowCollector collector{table, kinds};
  std::size_t cell = 0;  // each cell gave one of these, in this order
  for (const PairHealth& pair : pairs) {
    const Link link{table.find_pair(pair.initiator, pair.target).value(), !pair.directed};
    if (cell == table.cells().size() || table.cells()[cell].link != link) continue;  // it is folded
    for (const CaseHealth& health : pair.cases) {
      if (health.gbps) collector.add(table.cells().at(cell), *health.gbps);
      ++cell;
    }
  }
  // Where a case has had several workloads, each device keeps the one that it ran last.
  std::vector<
      std::map<std::pair<CaseIndex, DataDirection>, std::pair<std::uint32_t, DeviceBandwidth>>>
      latest(kinds.size());
  for (const auto& entry : collector.all) {
    const Measurement& what = entry.first;
    const Comparison comparison{table, kinds, what.directed, entry.second.flows};
    comparison.for_each_figure(table.cases()[what.workload],
                               [&](DeviceIndex device, const DeviceBandwidth& figure) {
                                 auto& known = latest[device][{what.workload, figure.direction}];
                                 const std::uint32_t run = entry.second.last_runs[device];
                                 if (run > known.first) known = {run, figure};
                               });
  }
  return transformed(latest, [](const auto& own) {
    return transformed(own, [](const auto& entry) { return entry.second.second; });
  });
}

std::optional<DeviceBandwidth> telling_bandwidth(std::span<const DeviceBandwidth> all,
                                                 DataDirection direction) {
  // PUT and GET are about as fast, and noise should not choose between them.
  constexpr double clearly_faster = 1.1;
  const auto is_more_telling = [](const DeviceBandwidth& one, const DeviceBandwidth& other) {
    if (one.slow != other.slow) return one.slow;
    if (one.direction != other.direction) return other.direction == DataDirection::both;
    if (one.slow) return clearly_faster * one.of_like.value_or(1) < other.of_like;
    return one.like_gbps.value_or(one.gbps) > clearly_faster * other.like_gbps.value_or(other.gbps);
  };
  std::optional<DeviceBandwidth> best;
  for (const DeviceBandwidth& one : all) {
    const bool fits = one.direction == direction || one.direction == DataDirection::both;
    if (fits && (!best || is_more_telling(one, *best))) best = one;
  }
  return best;
}

}  // namespace pairqual::diagnosis
