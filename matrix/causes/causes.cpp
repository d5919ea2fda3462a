#include "matrix/causes/causes.hpp"

#include <algorithm>
#include <map>
#include <queue>
#include <utility>

#include "base/sorted.hpp"
#include "matrix/causes/steps.hpp"

namespace pairqual::diagnosis {
namespace {

bool same_device(const Scope& left, const Scope& right) {
  return left.is_one_device() && right.is_one_device() && left.device() == right.device();
}

class CauseSearch {
 public:
  explicit CauseSearch(const OutcomeMatrix& matrix)
      : matrix_{matrix}, hypotheses_{find_hypotheses(matrix)}, rest_{matrix} {}

  Diagnosis run() {
    choose_hypotheses();
    for (Cause& cause : causes_) absorb_stragglers(cause);
    const bool failures = matrix_.of_failures();
    if (failures) {
      add(intermittent_devices(rest_));
      add(intermittent_cases(rest_));
    }
    add_pairs(failures ? failing_links(rest_) : every_link());
    drop_redundant();
    merge_roles();
    merge_switches();
    for (Cause& cause : causes_) {
      find_alternatives(cause);
      if (failures) cause.p_value = p_value_of(cause, rest_);
    }
    std::ranges::stable_sort(causes_, std::greater{},
                             [](const Cause& cause) { return cause.explained.size(); });
    return {std::move(causes_), rest_.failing()};
  }

 private:
  void add(std::vector<Cause> more) { std::ranges::move(more, std::back_inserter(causes_)); }

  // Greedy set cover. Gains only fall, so one is recomputed only when it comes to the top.
  void choose_hypotheses() {
    using Ranked = std::pair<std::size_t, std::ptrdiff_t>;  // gain, and the index negated
    std::priority_queue<Ranked> queue;
    for (std::ptrdiff_t index = 0; index < std::ssize(hypotheses_); ++index) {
      queue.emplace(hypotheses_[index].firmly.size(), -index);
    }
    while (!queue.empty()) {
      const Ranked top = queue.top();
      queue.pop();
      const Hypothesis& hypothesis = hypotheses_[-top.second];
      const EntryList gain = rest_.among(hypothesis.firmly);
      if (gain.size() < top.first) {
        queue.emplace(gain.size(), top.second);
      } else if (matrix_.pairs_of(gain).size() > 1) {
        causes_.push_back({hypothesis.scope, hypothesis.fits});
        rest_.remove(hypothesis.fits);
        // Few links are known to be fine, so what is left over could soon seem to be a peer's.
        if (matrix_.severity() == Severity::degraded) absorb_stragglers(causes_.back());
      }
    }
  }

  // A cause that fails one case always may fail others now and then. Those failures are its own,
  // unless they single out a pair, which is then a cause by itself.
  void absorb_stragglers(Cause& cause) {
    if (cause.scope.kind == FindingKind::workload) return;
    const bool degraded = matrix_.severity() == Severity::degraded;
    // Loss on the way to a device also costs it acknowledgements, whatever its role.
    const Scope reach = degraded && cause.scope.is_one_device()
                            ? Scope::of_device(FindingKind::device, cause.scope.device())
                            : cause.scope;
    const EntryList inside = matrix_.entries_in(reach);
    EntryList stragglers = rest_.among(inside);
    std::erase_if(stragglers, [&](EntryIndex index) { return !matrix_[index].failing(); });
    const auto wavers = [&](EntryIndex index) { return matrix_[index].all.passed > 0; };
    if (!degraded && std::ranges::none_of(cause.explained, wavers)) {
      const std::vector<Pair> pairs = matrix_.pairs_of(stragglers);
      const std::vector<Pair> own = matrix_.pairs_of(cause.explained);
      const std::size_t tested = matrix_.pairs_of(inside).size();
      // Controls have cleared it on one case, and it still fits others only for want of trying.
      if (own.size() < tested && std::ranges::includes(pairs, own)) return;
      if (pairs.size() < 2 || 3 * pairs.size() < tested) {
        std::map<Link, bool> singled_out;
        std::erase_if(stragglers, [&](EntryIndex index) {
          const auto [known, is_new] = singled_out.try_emplace(matrix_[index].link);
          if (is_new) known->second = singles_out_its_link(index);
          return known->second;
        });
      }
    }
    add_to_sorted(cause.explained, stragglers);
    rest_.remove(stragglers);
  }

  [[nodiscard]] bool singles_out_its_link(EntryIndex straggler) const {
    Tally left;
    for (const EntryIndex index : rest_.among(matrix_.entries_of(matrix_[straggler].link))) {
      if (matrix_[index].all.failed > 1 && matrix_[index].firm()) return true;
      left += matrix_[index].all;
    }
    return left.passed == 0;
  }

  [[nodiscard]] FailingLinks every_link() const {
    FailingLinks links;
    for (const EntryIndex index : rest_.failing()) links.emplace(matrix_[index].link, false);
    return links;
  }

  void add_pairs(const FailingLinks& links) {
    std::map<Pair, Cause> by_pair;
    for (const auto& [link, by_rate] : links) {
      const Scope path{FindingKind::path, link.pair};
      const Scope pair{FindingKind::pair, unordered(link.pair)};
      Cause& cause = by_pair[pair.pair];
      cause.by_rate = cause.by_rate || by_rate;
      const bool forward = links.contains({pair.pair});
      const bool backward = links.contains({reversed(pair.pair)});
      if (is_loopback(link.pair)) {
        cause.scope = Scope::of_device(FindingKind::device, link.pair.initiator);
      } else if (forward == backward) {
        cause.scope = pair;
      } else if (!link.undirected) {
        cause.scope = path;
      }
    }
    for (auto& [pair, cause] : by_pair) {
      cause.explained =
          matrix_.entries_in(is_loopback(pair) ? Scope{FindingKind::pair, pair} : cause.scope);
      std::erase_if(cause.explained, [&](EntryIndex index) { return !matrix_[index].failing(); });
      rest_.remove(cause.explained);
      causes_.push_back(std::move(cause));
    }
  }

  // Later choices may have explained all that an earlier one did.
  void drop_redundant() {
    explanations_.resize(matrix_.entries().size());
    for (const Cause& cause : causes_) {
      for (const EntryIndex index : cause.explained) ++explanations_[index];
    }
    for (Cause& cause : causes_) {
      if (!own_entries(cause).empty()) continue;
      for (const EntryIndex index : cause.explained) --explanations_[index];
      cause.explained.clear();
    }
    std::erase_if(causes_, [](const Cause& cause) { return cause.explained.empty(); });
  }

  // One device is one finding.
  void merge_roles() {
    std::map<DeviceIndex, Cause*> first_of;
    for (Cause& cause : causes_) {
      if (!cause.scope.is_one_device()) continue;
      Cause& first = *first_of.try_emplace(cause.scope.device(), &cause).first->second;
      if (&first == &cause) continue;
      if (first.scope.kind != cause.scope.kind) first.scope.kind = FindingKind::device;
      merge(first, cause);
    }
    std::erase_if(causes_, [](const Cause& cause) { return cause.explained.empty(); });
  }

  // A switch that fails in one direction fits no scope, and leaves each of its devices blamed.
  void merge_switches() {
    for (const Scope& scope : switch_scopes(matrix_.table())) {
      std::vector<Cause*> behind;
      for (Cause& cause : causes_) {
        if (cause.scope.is_one_device() && scope.leaf->holds[cause.scope.device()])
          behind.push_back(&cause);
      }
      if (behind.size() < scope.leaf->members.size() || !speaks_for_its_devices(*scope.leaf))
        continue;
      behind.front()->scope = scope;
      for (Cause* cause : std::span{behind}.subspan(1)) merge(*behind.front(), *cause);
    }
    std::erase_if(causes_, [](const Cause& cause) { return cause.explained.empty(); });
  }

  // Two bad cards may be chance, and the cards of one host share more than their switch.
  [[nodiscard]] bool speaks_for_its_devices(const Leaf& leaf) const {
    const AttemptTable& table = matrix_.table();
    const bool one_host = table.host_of(leaf.members.front()) == table.host_of(leaf.members.back());
    return leaf.members.size() > 2 && leaf.members.size() < table.devices().size() &&
           (!one_host || table.hosts().size() == 1);
  }

  // Leaves `part` with nothing to explain.
  void merge(Cause& into, Cause& part) {
    into.by_rate = into.by_rate || part.by_rate;
    for (const EntryIndex index : part.explained) {
      if (std::ranges::binary_search(into.explained, index)) --explanations_[index];
    }
    add_to_sorted(into.explained, std::exchange(part.explained, {}));
  }

  [[nodiscard]] EntryList own_entries(const Cause& cause) const {
    EntryList own = cause.explained;
    std::erase_if(own, [&](EntryIndex index) { return explanations_[index] > 1; });
    return own;
  }

  void find_alternatives(Cause& cause) const {
    const EntryList own = own_entries(cause);
    const std::vector<Pair> pairs = matrix_.pairs_of(own);
    if (pairs.size() == 1 && is_loopback(pairs.front())) return;
    for (const Hypothesis& hypothesis : hypotheses_) {
      const auto fits = [&](EntryIndex index) {
        return std::ranges::binary_search(hypothesis.fits, index);
      };
      if (!matrix_.contains(hypothesis.scope, matrix_[own.front()].link)) continue;
      if (!std::ranges::all_of(own, fits) || !is_new(hypothesis.scope, cause)) continue;
      // Where noise touches every link, every scope fits. Noise is no rival to a cause.
      if (rest_.among(hypothesis.fits).empty()) cause.alternatives.push_back(hypothesis.scope);
    }
  }

  // Whether a hypothesis that fits says something else than the cause and its alternatives so far.
  static bool is_new(const Scope& hypothesis, const Cause& cause) {
    const auto repeats = [&](const Scope& known) {
      if (hypothesis.is_one_device()) return same_device(hypothesis, known);
      return hypothesis.kind == known.kind && hypothesis.host == known.host &&
             hypothesis.leaf == known.leaf;
    };
    // Subnets that never reach each other are the plain reading of nothing passing.
    const bool wide =
        hypothesis.kind == FindingKind::host || hypothesis.kind == FindingKind::workload;
    if (wide && cause.scope.kind == FindingKind::partition) return false;
    // A switch that is cut off makes a partition, and says where.
    if (cause.scope.uplinks_only && hypothesis.kind == FindingKind::partition) return false;
    return !repeats(cause.scope) && std::ranges::none_of(cause.alternatives, repeats);
  }

  const OutcomeMatrix& matrix_;
  std::vector<Hypothesis> hypotheses_;
  Unexplained rest_;
  std::vector<Cause> causes_;
  std::vector<std::uint32_t> explanations_;  // by entry: how many causes explain it
};

}  // namespace

Diagnosis diagnose(const OutcomeMatrix& matrix) {
  if (std::ranges::none_of(matrix.entries(), &Entry::failing)) return {};
  Diagnosis diagnosis = CauseSearch{matrix}.run();
  allow_for_mid_run_fault(matrix, diagnosis);
  return diagnosis;
}

}  // namespace pairqual::diagnosis
