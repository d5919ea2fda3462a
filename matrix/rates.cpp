#include "matrix/rates.hpp"

#include <algorithm>
#include <cmath>

#include "matrix/sorted.hpp"

namespace pairqual::diagnosis {
namespace {

// The chance of naming anything that is healthy, shared among all that is looked at (Bonferroni).
constexpr double false_alarm_rate = 0.01;
// For a question that is asked once, such as whether a bad path's reverse is bad too.
constexpr double single_test_rate = 0.001;
// So many peers that never pass are one device's doing, even if another peer does pass.
constexpr std::size_t many_peers = 5;

bool significant(Tally suspect, Tally rest, std::size_t looked_at) {
  return fisher_p(suspect, rest) < false_alarm_rate / static_cast<double>(looked_at);
}

// Some entries, set against the unexplained ones outside them.
struct Comparison {
  EntryList failing;
  EntryList entries;  // of the cases that fail; other cases say nothing about those
  Tally all;
  Tally planned;
  Tally rest;
};

Comparison compare(const EntryList& inside, const Unexplained& background) {
  const OutcomeMatrix& matrix = background.matrix();
  Comparison result{.failing = inside, .entries = inside};
  std::erase_if(result.failing, [&](EntryIndex index) { return !matrix[index].failing(); });
  const std::vector<CaseIndex> cases = matrix.cases_of(result.failing);
  std::erase_if(result.entries, [&](EntryIndex index) {
    return !std::ranges::binary_search(cases, matrix[index].workload);
  });
  for (const EntryIndex index : result.entries) {
    result.all += matrix[index].all;
    result.planned += matrix[index].planned;
  }
  const bool any_case_fails = result.entries.size() == inside.size() && result.all.passed == 0;
  result.rest = any_case_fails ? background.tally() : background.tally(cases);
  for (const EntryIndex index : background.among(result.entries)) {
    result.rest -= matrix[index].planned;
  }
  return result;
}

struct RatedCause {
  Cause cause;
  double log_p = 0;
};

// Whether the failures reach all that the scope would blame: both roles, or each of its devices.
bool fills(const OutcomeMatrix& matrix, const Scope& scope, const EntryList& failing) {
  const auto fails_in = [&](const Scope& part) {
    return std::ranges::any_of(failing, [&](EntryIndex index) {
      const Link link = matrix[index].link;
      const bool within_host =
          matrix.table().host_of(link.pair.initiator) == matrix.table().host_of(link.pair.target);
      return matrix.contains(part, link) && (scope.is_one_device() || !within_host);
    });
  };
  if (scope.is_one_role()) return true;
  if (scope.is_one_device()) {
    return fails_in(Scope::of_device(FindingKind::initiator, scope.device())) &&
           fails_in(Scope::of_device(FindingKind::target, scope.device()));
  }
  return std::ranges::all_of(matrix.devices_of(scope), [&](DeviceIndex device) {
    return fails_in(Scope::of_device(FindingKind::device, device));
  });
}

std::optional<RatedCause> rate_scope(const Scope& scope, const Unexplained& rest) {
  const OutcomeMatrix& matrix = rest.matrix();
  EntryList inside = rest.among(matrix.entries_in(scope));
  std::erase_if(inside, [&](EntryIndex index) {
    return scope.is_one_role() && matrix[index].link.undirected;
  });
  Comparison whole = compare(inside, rest);
  if (matrix.pairs_of(whole.failing).size() < 2) return std::nullopt;

  struct Peer {
    Tally all;
    Tally planned;
  };
  std::map<Pair, Peer> peers;
  for (const EntryIndex index : whole.entries) {
    Peer& peer = peers[unordered(matrix[index].link.pair)];
    peer.all += matrix[index].all;
    peer.planned += matrix[index].planned;
  }
  // One bad path must not make its device look bad, so a peer that stands out is left out.
  Tally even = whole.planned;
  std::size_t failing = 0;
  std::size_t wavering = 0;
  std::vector<Pair> causes_by_themselves;
  for (const auto& [pair, peer] : peers) {
    const Tally others = whole.planned - peer.planned;
    if (significant(peer.planned, others, peers.size())) {
      even -= peer.planned;
      if (significant(peer.planned, others, matrix.entries().size())) {
        causes_by_themselves.push_back(pair);
      }
    } else if (peer.all.failed > 0) {
      ++failing;
      wavering += peer.all.passed > 0 ? 1 : 0;
    }
  }
  if (failing < std::min<std::size_t>(3, peers.size())) return std::nullopt;
  if (wavering < 2 && failing < many_peers) return std::nullopt;
  if (!fills(matrix, scope, whole.failing)) return std::nullopt;
  if (!significant(even, whole.rest, 3 * matrix.table().devices().size())) return std::nullopt;

  EntryList explained = rest.among(matrix.entries_in(scope));
  std::erase_if(explained, [&](EntryIndex index) {
    return !matrix[index].failing() ||
           std::ranges::binary_search(causes_by_themselves, unordered(matrix[index].link.pair));
  });
  return RatedCause{{.scope = scope, .explained = std::move(explained), .by_rate = true},
                    log_fisher_p(even, whole.rest)};
}

std::vector<Scope> scopes_with_failing_peers(const Unexplained& rest) {
  const OutcomeMatrix& matrix = rest.matrix();
  std::vector<std::size_t> peers(matrix.table().devices().size());
  for (const Pair pair : matrix.pairs_of(rest.failing())) {
    for (const End end : both_ends) ++peers[pair[end]];
  }
  std::vector<Scope> scopes;
  for (DeviceIndex device = 0; device < peers.size(); ++device) {
    if (peers[device] < 2) continue;
    for (const FindingKind kind :
         {FindingKind::initiator, FindingKind::target, FindingKind::device}) {
      scopes.push_back(Scope::of_device(kind, device));
    }
  }
  for (const Scope& host : matrix.host_scopes()) {
    const auto fails = [&](DeviceIndex device) { return peers[device] > 0; };
    if (std::ranges::all_of(matrix.devices_of(host), fails)) scopes.push_back(host);
  }
  return scopes;
}

// How many links of the matrix the background's rate would fail as often as this one.
double expected_by_chance(const Comparison& link, const Unexplained& background,
                          std::size_t links) {
  const auto rate = [](Tally tally) {
    return static_cast<double>(tally.failed) /
           static_cast<double>(std::max<std::uint64_t>(tally.total(), 1));
  };
  const double noise = std::max(rate(link.rest), rate(background.tally()));
  if (noise == 0) return 0;
  if (link.all.failed == 1) return 1;
  const auto failed = static_cast<double>(link.all.failed);
  const auto passed = static_cast<double>(link.all.passed);
  return static_cast<double>(links) *
         std::exp(std::lgamma(failed + passed + 1) - std::lgamma(failed + 1) -
                  std::lgamma(passed + 1) + failed * std::log(noise));
}

// The links that fail as a rule, or failed again when retested.
std::vector<Link> evident_links(const std::map<Link, EntryList>& links,
                                const OutcomeMatrix& matrix) {
  std::vector<Link> repeated;
  std::vector<Link> once;
  for (const auto& [link, entries] : links) {
    bool evident = false;
    std::uint64_t failed = 0;
    for (const EntryIndex index : entries) {
      evident = evident || matrix[index].firm() || matrix[index].reproduced;
      failed += matrix[index].all.failed;
    }
    if (evident) (failed > 1 ? repeated : once).push_back(link);
  }
  // A few single failures are a few paths. A shower of them is noise.
  if (once.size() <= std::max<std::size_t>(6, matrix.table().devices().size() / 2)) {
    add_to_sorted(repeated, once);
  }
  return repeated;
}

}  // namespace

Unexplained::Unexplained(const OutcomeMatrix& matrix)
    : matrix_{matrix}, removed_(matrix.entries().size()), by_case_(matrix.table().cases().size()) {
  for (const Entry& entry : matrix.entries()) {
    by_case_[entry.workload] += entry.planned;
    total_ += entry.planned;
  }
}

EntryList Unexplained::among(EntryList list) const {
  std::erase_if(list, [&](EntryIndex index) { return removed_[index]; });
  return list;
}

EntryList Unexplained::failing() const {
  EntryList list;
  for (EntryIndex index = 0; index < removed_.size(); ++index) {
    if (!removed_[index] && matrix_[index].failing()) list.push_back(index);
  }
  return list;
}

Tally Unexplained::tally(const std::vector<CaseIndex>& cases) const {
  Tally sum;
  for (const CaseIndex workload : cases) sum += by_case_[workload];
  return sum;
}

void Unexplained::remove(const EntryList& list) {
  for (const EntryIndex index : among(list)) {
    removed_[index] = true;
    by_case_[matrix_[index].workload] -= matrix_[index].planned;
    total_ -= matrix_[index].planned;
  }
}

std::vector<Cause> intermittent_devices(Unexplained& rest) {
  std::vector<Cause> causes;
  // Each cause that is found clears the background, which may bring out a weaker one.
  for (bool found = true; found;) {
    std::multimap<double, Scope> strongest_first;
    for (const Scope& scope : scopes_with_failing_peers(rest)) {
      if (const auto rated = rate_scope(scope, rest)) strongest_first.emplace(rated->log_p, scope);
    }
    found = !strongest_first.empty();
    for (const auto& ranked : strongest_first) {
      std::optional<RatedCause> rated = rate_scope(ranked.second, rest);
      if (!rated) continue;
      rest.remove(rated->cause.explained);
      causes.push_back(std::move(rated->cause));
    }
  }
  return causes;
}

std::vector<Cause> intermittent_cases(Unexplained& rest) {
  const OutcomeMatrix& matrix = rest.matrix();
  std::map<CaseIndex, EntryList> failing;
  for (const EntryIndex index : rest.failing()) failing[matrix[index].workload].push_back(index);
  Cause cause{.by_rate = true};
  for (const auto& [workload, entries] : failing) {
    if (matrix.pairs_of(entries).size() < 3 || matrix.share_a_device(entries)) continue;
    const Tally own = rest.tally({workload});
    const auto cases = static_cast<double>(matrix.table().cases().size());
    if (fisher_p(own, rest.tally() - own) < single_test_rate / cases) {
      add_to_sorted(cause.explained, entries);
    }
  }
  if (cause.explained.empty()) return {};
  rest.remove(cause.explained);
  return {cause};
}

FailingLinks failing_links(const Unexplained& rest) {
  const OutcomeMatrix& matrix = rest.matrix();
  std::map<Link, EntryList> open;
  for (const EntryIndex index : rest.failing()) {
    open.try_emplace(matrix[index].link, rest.among(matrix.entries_of(matrix[index].link)));
  }
  Unexplained background = rest;
  std::map<Link, EntryList> evident;
  for (const Link link : evident_links(open, matrix)) {
    background.remove(open[link]);
    evident.insert(open.extract(link));
  }

  FailingLinks links;
  for (std::size_t known = SIZE_MAX; known != links.size();) {
    known = links.size();
    for (const auto& [link, entries] : open) {
      if (links.contains(link)) continue;
      const Comparison own = compare(entries, background);
      const Link reverse{reversed(link.pair)};
      const bool reverse_is_bad = links.contains(reverse) || evident.contains(reverse);
      if (significant(own.planned, own.rest, matrix.entries().size()) ||
          (reverse_is_bad && fisher_p(own.planned, own.rest) < single_test_rate)) {
        links.emplace(link, true);
        background.remove(entries);
      }
    }
  }

  const std::size_t link_count = matrix.entries().size() / matrix.table().cases().size() + 1;
  for (const auto& [link, entries] : evident) {
    const Comparison own = compare(entries, background);
    if (expected_by_chance(own, background, link_count) < 0.1 ||
        significant(own.planned, own.rest, matrix.entries().size())) {
      links.emplace(link, false);
    }
  }
  return links;
}

std::optional<double> p_value_of(const Cause& cause, const Unexplained& rest) {
  const OutcomeMatrix& matrix = rest.matrix();
  EntryList inside = rest.among(matrix.entries_in(cause.scope));
  add_to_sorted(inside, cause.explained);
  Comparison own = compare(inside, rest);
  if (cause.scope.kind == FindingKind::workload) {
    own.rest = rest.tally() - rest.tally(matrix.cases_of(own.failing));
  }
  const bool repeated = own.planned.total() > own.entries.size();
  if (own.rest.total() == 0 || own.planned.failed == 0 || !(cause.by_rate || repeated)) {
    return std::nullopt;
  }
  return fisher_p(own.planned, own.rest);
}

}  // namespace pairqual::diagnosis
