#include "matrix/history/repeated_results.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>

#include "base/hash.hpp"
#include "base/text.hpp"

namespace pairqual {
namespace {

// All the hosts of an imported inventory have the same facts.
const HostInventory& imported_facts(const RunRecord& record, const Attempt& attempt) {
  static const HostInventory none;
  if (attempt.inventory >= record.inventories.size()) return none;
  const std::vector<HostInventory>& hosts = record.inventories[attempt.inventory].hosts;
  return hosts.empty() ? none : hosts.front();
}

std::string facts_key(const HostInventory& host) {
  return versions_key(host.boot_id == unknown_fact ? "" : host.boot_id, host.versions);
}

// An import that stored no `result_digest` has it in its id, whose hash only went on over the
// facts. Each step of the hash can be undone.
std::uint64_t digest_of_result(const Attempt& attempt, const HostInventory& facts) {
  if (!attempt.result_digest.empty()) return to_number(attempt.result_digest.str(), 16).value_or(0);
  constexpr std::uint64_t inverse = 0xce965057aff6957b;
  static_assert(inverse * stable_hash_prime == 1);
  const std::string id = attempt.id;
  std::uint64_t hash = to_number(id.substr(0, id.find('-')), 16).value_or(stable_hash(id));
  const std::string key = facts_key(facts);
  for (auto c = key.rbegin(); c != key.rend(); ++c)
    hash = (hash * inverse) ^ static_cast<unsigned char>(*c);
  return hash;
}

bool facts_agree(const HostInventory& one, const HostInventory& other) {
  const bool both_boots = one.boot_id != unknown_fact && other.boot_id != unknown_fact;
  return (!both_boots || one.boot_id == other.boot_id) &&
         std::ranges::all_of(one.versions, [&](const auto& version) {
           const auto same = other.versions.find(version.first);
           return same == other.versions.end() || same->second == version.second;
         });
}

struct ResultCopy {
  RunRecord* record = nullptr;
  Attempt* attempt = nullptr;

  [[nodiscard]] const HostInventory& facts() const { return imported_facts(*record, *attempt); }
};

class ResultMerger {
 public:
  void add(const ResultSource& source) {
    ++source_;
    // Those with a known id go first, so that no other takes their place.
    std::vector<ResultCopy> others;
    for (Attempt& attempt : source.attempts) {
      const ResultCopy copy{source.record, &attempt};
      if (!join_by_id(copy)) others.push_back(copy);
    }
    for (const ResultCopy& copy : others) {
      if (!join_by_id(copy)) by_id_[copy.attempt->id.key()] = place(copy);
    }
  }

  // The first copy of each result has all its facts by now.
  void update_later_copies() {
    for (const auto& [result, copy] : later_) {
      enrich(copy, results_[result].first);
      copy.attempt->id = results_[result].first.attempt->id;
    }
  }

 private:
  struct Result {
    ResultCopy first;
    std::uint32_t last_source = 0;
  };
  struct Alike {
    std::vector<std::uint32_t> results;
    std::size_t taken = 0;  // the source at hand already has so many of the first
    std::uint32_t source = 0;
  };

  bool join_by_id(const ResultCopy& copy) {
    const auto known = by_id_.find(copy.attempt->id.key());
    if (known == by_id_.end()) return false;
    // A journal that was edited may give one id to a pass and to a failure.
    if (results_[known->second].first.attempt->outcome == copy.attempt->outcome)
      join(known->second, copy);
    return true;
  }

  void join(std::uint32_t result, const ResultCopy& copy) {
    results_[result].last_source = source_;
    enrich(results_[result].first, copy);
    later_.emplace_back(result, copy);
  }

  static bool is_same_result(const ResultCopy& first, const ResultCopy& copy) {
    const Attempt& one = *first.attempt;
    const Attempt& other = *copy.attempt;
    const bool same_ends =
        (one.initiator == other.initiator && one.target == other.target) ||
        (!one.directed && one.initiator == other.target && one.target == other.initiator);
    return same_ends && one.outcome == other.outcome && one.case_name == other.case_name &&
           one.time == other.time &&
           (one.bytes == other.bytes || one.bytes == 0 || other.bytes == 0) &&
           facts_agree(first.facts(), copy.facts());
  }

  std::uint32_t place(const ResultCopy& copy) {
    // A table that is imported again keeps its order, so a short search finds its rows.
    constexpr std::size_t longest_search = 32;
    Alike& alike = alike_[digest_of_result(*copy.attempt, copy.facts())];
    if (std::exchange(alike.source, source_) != source_) alike.taken = 0;
    const auto is_taken = [&](std::size_t at) {
      return results_[alike.results[at]].last_source == source_;
    };
    while (alike.taken < alike.results.size() && is_taken(alike.taken)) ++alike.taken;
    const std::size_t end = std::min(alike.results.size(), alike.taken + longest_search);
    for (std::size_t at = alike.taken; at < end; ++at) {
      if (is_taken(at) || !is_same_result(results_[alike.results[at]].first, copy)) continue;
      join(alike.results[at], copy);
      return alike.results[at];
    }
    alike.results.push_back(static_cast<std::uint32_t>(results_.size()));
    results_.push_back({copy, source_});
    return alike.results.back();
  }

  void enrich(const ResultCopy& poor, const ResultCopy& rich) {
    Attempt& attempt = *poor.attempt;
    if (!attempt.gbps) attempt.gbps = rich.attempt->gbps;
    if (!attempt.latency) attempt.latency = rich.attempt->latency;
    if (attempt.bytes == 0) attempt.bytes = rich.attempt->bytes;
    if (attempt.reason == no_reason_given) attempt.reason = rich.attempt->reason;

    HostInventory all = poor.facts();
    if (all.boot_id == unknown_fact) all.boot_id = rich.facts().boot_id;
    all.versions.insert(rich.facts().versions.begin(), rich.facts().versions.end());
    std::vector<Inventory>& inventories = poor.record->inventories;
    const std::string key = facts_key(all);
    if (key == facts_key(poor.facts()) || attempt.inventory >= inventories.size()) return;
    const auto [richer, is_new] = richer_.try_emplace(
        {poor.record, attempt.inventory, key}, static_cast<std::uint32_t>(inventories.size()));
    if (is_new) {
      Inventory inventory = inventories[attempt.inventory];
      inventory.time = attempt.time;
      for (HostInventory& host : inventory.hosts) {
        host.boot_id = all.boot_id;
        host.versions = all.versions;
      }
      inventories.push_back(std::move(inventory));
    }
    attempt.inventory = richer->second;
  }

  std::uint32_t source_ = 0;
  std::vector<Result> results_;
  std::vector<std::pair<std::uint32_t, ResultCopy>> later_;
  std::unordered_map<std::uint64_t, std::uint32_t> by_id_;
  std::unordered_map<std::uint64_t, Alike> alike_;  // by `result_digest`
  std::map<std::tuple<const RunRecord*, std::uint32_t, std::string>, std::uint32_t> richer_;
};

}  // namespace

std::string versions_key(const std::string& boot, const Facts& versions) {
  std::string key = boot;
  for (const auto& [name, version] : versions) key += fmt::format("\n{}={}", name, version);
  return key;
}

void merge_repeated_results(std::span<const ResultSource> sources) {
  if (sources.size() < 2) return;
  ResultMerger merger;
  for (const ResultSource& source : sources) merger.add(source);
  merger.update_later_copies();
}

void merge_repeated_results(std::vector<StoredRun>& runs) {
  std::vector<ResultSource> imports;
  for (StoredRun& run : runs) {
    if (run.record.is_imported()) imports.push_back({&run.record, run.attempts});
  }
  merge_repeated_results(imports);
}

}  // namespace pairqual
