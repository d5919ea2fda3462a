// Tells causes that fail now and then from the noise around them.
#include <algorithm>
#include <cmath>
#include <set>

#include "base/sorted.hpp"
#include "matrix/causes/steps.hpp"

namespace pairqual::diagnosis {
namespace {

// The chance of naming anything that is healthy, shared among all that is looked at (Bonferroni).
constexpr double false_alarm_rate = 0.01;
// For a question that is asked once, such as whether a bad path's reverse is bad too.
constexpr double single_test_rate = 0.001;
// So many peers that never pass are one device's doing, even if another peer does pass.
constexpr std::size_t many_peers = 5;

bool significant(Tally hypothesis, Tally rest, std::size_t looked_at) {
  return fisher_p(hypothesis, rest) < false_alarm_rate / static_cast<double>(looked_at);
}

double rate_of(Tally tally) {
  return static_cast<double>(tally.failed) /
         static_cast<double>(std::max<std::uint64_t>(tally.total(), 1));
}

// How the failures of a comparison are spread over its links. One bad path must not make its device
// or its case look bad, so a link that stands out from the others is left out.
struct Spread {
  Tally even;  // planned attempts
  std::size_t pairs = 0;
  std::size_t failing = 0;   // pairs
  std::size_t wavering = 0;  // pairs with a link that both passes and fails
  std::vector<Pair> apart;   // stand out so far that they are causes by themselves

  // Whether a few broken paths would not explain it as well.
  [[nodiscard]] bool comes_and_goes() const { return wavering >= 2 || failing >= many_peers; }
  [[nodiscard]] bool stands_apart(Link link) const {
    return std::ranges::binary_search(apart, unordered(link.pair));
  }
};

Spread spread_of(const OutcomeMatrix& matrix, const Comparison& whole) {
  struct Counts {
    Tally all;
    Tally planned;
  };
  std::map<Link, Counts> links;
  for (const EntryIndex index : whole.entries) {
    Counts& counts = links[matrix[index].link];
    counts.all += matrix[index].all;
    counts.planned += matrix[index].planned;
  }
  Spread spread{.even = whole.planned, .pairs = matrix.pairs_of(whole.entries).size()};
  std::set<Pair> failing;
  std::set<Pair> wavering;
  for (const auto& [link, counts] : links) {
    const Tally others = whole.planned - counts.planned;
    if (significant(counts.planned, others, links.size())) {
      spread.even -= counts.planned;
      if (significant(counts.planned, others, 100 * links.size()))
        spread.apart.push_back(unordered(link.pair));
    } else if (counts.all.failed > 0) {
      failing.insert(unordered(link.pair));
      if (counts.all.passed > 0) wavering.insert(unordered(link.pair));
    }
  }
  sort_unique(spread.apart);
  spread.failing = failing.size();
  spread.wavering = wavering.size();
  return spread;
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
      return matrix.contains(part, link) &&
             (scope.is_one_device() || !matrix.table().within_host(link.pair));
    });
  };
  if (scope.is_one_role()) return true;
  if (scope.is_one_device()) {
    return fails_in(Scope::of_role(End::initiator, scope.device())) &&
           fails_in(Scope::of_role(End::target, scope.device()));
  }
  return std::ranges::all_of(matrix.devices_of(scope), [&](DeviceIndex device) {
    return fails_in(Scope::of_device(FindingKind::device, device));
  });
}

std::optional<RatedCause> rate_scope(const Scope& scope, const Unexplained& rest) {
  const OutcomeMatrix& matrix = rest.matrix();
  EntryList inside = rest.among(matrix.entries_in(scope));
  // Undirected attempts speak only where there are no others to say which role fails.
  const bool directed = scope.is_one_role() || std::ranges::any_of(inside, [&](EntryIndex index) {
                          return matrix[index].failing() && !matrix[index].link.undirected;
                        });
  std::erase_if(inside,
                [&](EntryIndex index) { return directed && matrix[index].link.undirected; });
  Comparison whole = compare(inside, rest);
  if (matrix.pairs_of(whole.failing).size() < 2) return std::nullopt;

  const Spread spread = spread_of(matrix, whole);
  if (spread.failing < std::min<std::size_t>(3, spread.pairs) || !spread.comes_and_goes())
    return std::nullopt;
  if (!fills(matrix, scope, whole.failing)) return std::nullopt;
  if (!significant(spread.even, whole.rest, 3 * matrix.table().devices().size()))
    return std::nullopt;

  EntryList explained = rest.among(matrix.entries_in(scope));
  std::erase_if(explained, [&](EntryIndex index) {
    return !matrix[index].failing() || spread.stands_apart(matrix[index].link);
  });
  return RatedCause{{.scope = scope, .explained = std::move(explained), .by_rate = true},
                    log_fisher_p(spread.even, whole.rest)};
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
  const auto fails = [&](DeviceIndex device) { return peers[device] > 0; };
  for (const std::vector<Scope>& groups : {matrix.host_scopes(), switch_scopes(matrix.table())}) {
    for (const Scope& group : groups) {
      if (std::ranges::all_of(matrix.devices_of(group), fails)) scopes.push_back(group);
    }
  }
  return scopes;
}

// How many links of the matrix the background's rate would fail as often as this one.
double expected_by_chance(const Comparison& link, std::size_t links) {
  const double noise = std::max(rate_of(link.rest), rate_of(link.rest_of_any_case));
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
  // Where results have piled up, one failure among a link's passes is not yet a pattern, even if
  // it is all that is known of its case there. One sweep gives an undirected link two results.
  const bool piled_up = std::ranges::any_of(
      matrix.entries(), [](const Entry& entry) { return entry.planned.total() > 2; });
  std::vector<Link> repeated;
  std::vector<Link> once;
  for (const auto& [link, entries] : links) {
    bool evident = false;
    Tally tally;
    for (const EntryIndex index : entries) {
      evident = evident || matrix[index].firm() || matrix[index].reproduced;
      tally += matrix[index].all;
    }
    if (!evident || (piled_up && tally.failed == 1 && tally.passed > 0)) continue;
    (tally.failed > 1 ? repeated : once).push_back(link);
  }
  // A few single failures are a few paths. A shower of them is noise.
  if (once.size() <= std::max<std::size_t>(6, matrix.table().devices().size() / 2)) {
    add_to_sorted(repeated, once);
  }
  return repeated;
}

}  // namespace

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
  const std::size_t cases = matrix.table().cases().size();
  if (cases < 2) return {};
  std::vector<EntryList> by_case(cases);
  std::set<Link> passing;
  for (const EntryIndex index : rest.among(matrix.entries_in({}))) {
    const Entry& entry = matrix[index];
    if (entry.all.passed > 0) passing.insert(passing.end(), entry.link);
    by_case[entry.workload].push_back(index);
  }
  // By rate, with the sum of the cases up to each. Other cases may be as bad, and are then no
  // measure.
  std::vector<std::pair<double, Tally>> best_first{{-1, {}}};
  for (CaseIndex one = 0; one < cases; ++one)
    best_first.emplace_back(rate_of(rest.tally({one})), rest.tally({one}));
  std::ranges::sort(best_first, {}, &std::pair<double, Tally>::first);
  for (std::size_t at = 1; at <= cases; ++at) best_first[at].second += best_first[at - 1].second;

  Cause cause{.by_rate = true};
  for (EntryList& entries : by_case) {
    // A link that passes nothing has a fault of its own.
    std::erase_if(entries, [&](EntryIndex index) {
      return matrix[index].failing() && !passing.contains(matrix[index].link);
    });
    Comparison whole = compare(entries, rest);
    if (matrix.pairs_of(whole.failing).size() < many_peers || matrix.share_a_device(whole.failing))
      continue;
    const Spread spread = spread_of(matrix, whole);
    const auto is_sound = [&](const auto& other) { return 4 * other.first < rate_of(spread.even); };
    const Tally sound = std::prev(std::ranges::partition_point(best_first, is_sound))->second;
    if (fisher_p(spread.even, sound) >= single_test_rate / static_cast<double>(cases)) continue;
    std::erase_if(whole.failing,
                  [&](EntryIndex index) { return spread.stands_apart(matrix[index].link); });
    cause.explained.insert(cause.explained.end(), whole.failing.begin(), whole.failing.end());
  }
  sort_unique(cause.explained);
  if (cause.explained.empty()) return {};
  rest.remove(cause.explained);
  return {cause};
}

FailingLinks failing_links(const Unexplained& rest) {
  const OutcomeMatrix& matrix = rest.matrix();
  std::map<Link, EntryList> open;
  for (const EntryIndex index : rest.failing()) {
    const Link link = matrix[index].link;
    if (!open.contains(link)) open.emplace(link, rest.among(matrix.entries_of(link)));
  }
  Unexplained background = rest;
  std::map<Link, EntryList> evident;
  for (const Link link : evident_links(open, matrix)) {
    // One that also passes may be the worst of the noise, and stays a part of it.
    if (compare(open[link], background).all.passed == 0) background.remove(open[link]);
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
    if (expected_by_chance(own, link_count) < 0.1 ||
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
