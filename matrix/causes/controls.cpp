#include "matrix/causes/controls.hpp"

#include <algorithm>
#include <map>

#include "matrix/causes/steps.hpp"

namespace pairqual::diagnosis {
namespace {

// A scope is probed on no more pairs than this, so that asking ends even if no control can run.
constexpr std::size_t max_probes = 8;
// The links on which a cause should have been seen before it is left to stand.
constexpr std::size_t links_to_confirm_a_role = 3;
constexpr std::size_t links_to_confirm_a_group = 8;

// The first case, which is the cheapest, that fails within the scope. Directed ones say more.
std::optional<CaseIndex> cheapest_case(const OutcomeMatrix& matrix, const EntryList& failing,
                                       const Scope& scope) {
  std::optional<std::pair<bool, CaseIndex>> best;
  for (const EntryIndex index : failing) {
    const std::pair rank{matrix[index].link.undirected, matrix[index].workload};
    if (matrix.contains(scope, matrix[index].link) && (!best || rank < *best)) best = rank;
  }
  return best ? std::optional{best->second} : std::nullopt;
}

}  // namespace

ControlChooser::ControlChooser(const OutcomeMatrix& matrix, const Diagnosis& diagnosis,
                               Allowed allowed)
    : matrix_{matrix},
      allowed_{std::move(allowed)},
      proven_(matrix.table().devices().size()),
      unfit_(proven_.size()) {
  const AttemptTable& table = matrix.table();
  for (const Entry& entry : matrix.entries()) {
    if (entry.failing() || is_loopback(entry.link.pair)) continue;
    for (const End end : both_ends) proven_[entry.link.pair[end]][end] = true;
  }
  for (const Cause& cause : diagnosis.causes) {
    if (!cause.scope.is_one_device() || !cause.alternatives.empty()) continue;
    unfit_[cause.scope.device()] = true;
  }
  for (const Row& check : table.device_checks()) {
    if (check.attempt->outcome != Outcome::pass) unfit_[check.pair.initiator] = true;
  }
  for (const StoredRun& run : table.runs()) {
    for (const UntestedDevice& absent : run.record.untested_devices) {
      if (const auto device = table.find_device(absent.device)) unfit_[*device] = true;
    }
  }
}

std::vector<Control> ControlChooser::controls_for(const Cause& cause) const {
  std::vector<Control> controls;
  for (const Scope& alternative : cause.alternatives) probe_cause(alternative, cause, controls);
  probe_cause(cause.scope, cause, controls);
  const CaseIndex workload = cheapest_case(matrix_, cause.explained, cause.scope).value_or(0);
  if (!cause.alternatives.empty() && controls.empty()) {
    // With no third device, each one can still be tried against itself.
    for (const End end : both_ends) {
      const DeviceIndex device = matrix_[cause.explained.front()].link.pair[end];
      if (!allowed_({device, device}) || tried({device, device}, workload)) continue;
      controls.push_back(
          {{device, device}, workload, Scope::of_device(FindingKind::device, device)});
    }
  }
  if (matrix_.of_failures()) probe_rail(cause, workload, controls);
  // Whether it also fails the other way round.
  if (cause.scope.kind == FindingKind::path) {
    const Pair reverse = reversed(cause.scope.pair);
    if (allowed_(reverse) && !tried(reverse, workload)) {
      controls.push_back({reverse, workload, {FindingKind::pair, unordered(reverse)}});
    }
  } else if (cause.scope.is_one_role()) {
    probe(Scope::of_role(other(cause.scope.role()), cause.scope.device()), workload, 1, false,
          controls);
  }
  return controls;
}

void ControlChooser::probe_cause(const Scope& scope, const Cause& cause,
                                 std::vector<Control>& controls) const {
  if (scope.is_one_pair()) return;
  if (scope.kind == FindingKind::partition) {
    probe_sides(scope, cheapest_case(matrix_, cause.explained, scope).value_or(0), controls);
    return;
  }
  std::vector<Scope> parts{scope};
  if (scope.kind == FindingKind::device) {
    parts = {Scope::of_role(End::initiator, scope.device()),
             Scope::of_role(End::target, scope.device())};
  }
  const bool undecided = !cause.alternatives.empty();
  const std::size_t to_confirm =
      scope.is_one_device() ? links_to_confirm_a_role : links_to_confirm_a_group;
  for (const Scope& part : parts) {
    if (const auto workload = cheapest_case(matrix_, cause.explained, part)) {
      probe(part, *workload, undecided ? 0 : to_confirm, undecided, controls);
    }
  }
}

// A few broken paths cut a sparse plan into groups too, so each side is tried on further pairs.
void ControlChooser::probe_sides(const Scope& partition, CaseIndex workload,
                                 std::vector<Control>& controls) const {
  std::map<std::uint32_t, int> probed;
  for (const DeviceIndex device : matrix_.devices_of(partition)) {
    if (unfit_[device] || ++probed[(*partition.sides)[device]] > 2) continue;
    for (const Pair pair : with_peers(device, End::initiator, partition, 2)) {
      if (!tried(pair, workload)) controls.push_back({pair, workload, partition});
    }
  }
}

// In a sparse plan over isolated rails, a healthy device may have met no peer of its own rail.
void ControlChooser::probe_rail(const Cause& cause, CaseIndex workload,
                                std::vector<Control>& controls) const {
  const bool one_device = cause.scope.kind == FindingKind::device;
  if (!one_device && (cause.scope.kind != FindingKind::workload || matrix_.anything_passes()))
    return;
  const DeviceIndex device =
      one_device ? cause.scope.device() : matrix_[cause.explained.front()].link.pair.initiator;
  const std::string rail = rail_of(matrix_.table(), device);
  const auto count = static_cast<DeviceIndex>(unfit_.size());
  for (DeviceIndex step = 1, found = 0; step < count && found < 2; ++step) {
    const Pair pair{device, (device + step) % count};
    if (!allowed_(pair) || rail_of(matrix_.table(), pair.target) != rail) continue;
    ++found;
    if (!tried(pair, workload)) controls.push_back({pair, workload, cause.scope});
  }
}

// Asks for enough controls that the case has a result on `wanted` links of the scope, and for one
// more while the cause is undecided.
void ControlChooser::probe(const Scope& scope, CaseIndex workload, std::size_t wanted,
                           bool undecided, std::vector<Control>& controls) const {
  std::size_t known = 0;
  for (const EntryIndex index : matrix_.entries_in(scope)) {
    if (matrix_[index].workload == workload && !is_loopback(matrix_[index].link.pair)) ++known;
  }
  if (undecided) wanted = known + 1;
  if (known >= wanted) return;
  for (const Pair pair : pairs_to_try(scope)) {
    if (tried(pair, workload)) continue;
    controls.push_back({pair, workload, scope});
    if (++known >= wanted) return;
  }
}

std::vector<Pair> ControlChooser::pairs_to_try(const Scope& scope) const {
  if (scope.is_one_role()) return with_peers(scope.device(), scope.role(), scope, max_probes);
  std::vector<Pair> pairs;
  for (DeviceIndex device = 0; device < unfit_.size() && pairs.size() < 2 * max_probes; ++device) {
    const bool outside =
        scope.kind == FindingKind::host && matrix_.table().host_of(device) != scope.host;
    if (unfit_[device] || outside) continue;
    for (const Pair pair : with_peers(device, End::initiator, scope, 2)) pairs.push_back(pair);
  }
  return pairs;
}

// Peers that have passed in their role come first. Each device starts from its own neighbour, so
// that the controls of many hypotheses can run at once.
std::vector<Pair> ControlChooser::with_peers(DeviceIndex device, End role, const Scope& scope,
                                             std::size_t limit) const {
  std::vector<Pair> pairs;
  const auto count = static_cast<DeviceIndex>(unfit_.size());
  for (const bool proven : {true, false}) {
    for (DeviceIndex step = 1; step < count && pairs.size() < limit; ++step) {
      const DeviceIndex peer = (device + step) % count;
      const Pair pair = role == End::initiator ? Pair{device, peer} : Pair{peer, device};
      if (unfit_[peer] || proven_[peer][other(role)] != proven) continue;
      if (allowed_(pair) && matrix_.contains(scope, {pair})) pairs.push_back(pair);
    }
  }
  return pairs;
}

bool ControlChooser::tried(Pair pair, CaseIndex workload) const {
  // A figure taken beside other traffic may have told nothing, and is then worth taking alone.
  const auto counts = [&](const Row& row) {
    const Attempt& attempt = *row.attempt;
    if (attempt.reason_code == ReasonCode::known_cause) return false;
    return matrix_.of_failures() || attempt.alone || attempt.purpose != Purpose::planned ||
           attempt.outcome != Outcome::pass;
  };
  for (const Link link : {Link{pair}, Link{unordered(pair), true}}) {
    for (const EntryIndex index : matrix_.entries_of(link)) {
      if (matrix_[index].workload == workload) return true;
    }
    const Cell* cell = matrix_.table().find_cell(link, workload);
    if (cell != nullptr && std::ranges::any_of(cell->rows, counts)) return true;
  }
  return false;
}

}  // namespace pairqual::diagnosis
