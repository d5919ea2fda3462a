#include "matrix/history/repeated_results.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <unordered_map>

#include "base/hash.hpp"
#include "base/text.hpp"
#include "matrix/topology/device_name.hpp"
#include "matrix/topology/name_patterns.hpp"

namespace pairqual {
namespace {

// All the hosts of an imported inventory have the same facts.
const HostInventory& imported_facts(const RunRecord& record, const Attempt& attempt) {
  static const HostInventory none;
  if (attempt.inventory >= record.inventories.size()) return none;
  const std::vector<HostInventory>& hosts = record.inventories[attempt.inventory].hosts.get();
  return hosts.empty() ? none : hosts.front();
}

std::string facts_key(const HostInventory& host) {
  return versions_key(host.boot_id == unknown_fact ? "" : host.boot_id, host.versions);
}

std::uint64_t hash_of(const Attempt& attempt, std::string_view occasion) {
  return stable_hash(fmt::format("{}\n{}\n{}\n{}\n{}\n{:.6f}\n{}", attempt.case_name.str(),
                                 attempt.initiator.str(), attempt.target.str(), attempt.directed,
                                 name_of(attempt.outcome), attempt.seconds.count(), occasion));
}

std::string size_key(const Attempt& attempt) {
  return attempt.bytes == 0 ? "" : std::to_string(attempt.bytes);
}

// The hash of an id, before it went on over the facts. Each of its steps can be undone.
std::uint64_t id_without_facts(const Attempt& attempt, const HostInventory& facts) {
  constexpr std::uint64_t inverse = 0xce965057aff6957b;
  static_assert(inverse * stable_hash_prime == 1);
  const std::string id = attempt.id;
  std::uint64_t hash = to_number(id.substr(0, id.find('-')), 16).value_or(stable_hash(id));
  std::string key = facts_key(facts) + size_key(attempt);
  std::ranges::reverse(key);
  for (const char c : key) hash = (hash * inverse) ^ static_cast<unsigned char>(c);
  return hash;
}

// An import keeps the name of a result's job only within hashes.
struct JobMark {
  JobMark(const Attempt& attempt, const HostInventory& facts)
      : bare_id{id_without_facts(attempt, facts)} {
    const std::string no_job = occasion_of("", attempt.time);
    of_any_job = result_digest_of(attempt, no_job);
    const auto stored = to_number(attempt.result_digest.str(), 16);
    digest = stored.value_or(bare_id);
    unnamed = stored ? of_any_job : hash_of(attempt, no_job);
  }

  [[nodiscard]] bool is_named() const { return digest != unnamed; }

  [[nodiscard]] bool may_equal(const JobMark& other, bool same_instant) const {
    if (digest == other.digest || bare_id == other.bare_id) return true;
    if (!is_named() || !other.is_named()) return same_instant || is_named() == other.is_named();
    // Digests that were made in two ways do not show that the jobs differ.
    return same_instant && unnamed != other.unnamed;
  }

  std::uint64_t bare_id;
  std::uint64_t digest = 0;   // `result_digest`, or `bare_id` for an import that stored none
  std::uint64_t unnamed = 0;  // what `digest` would be with no job
  std::uint64_t of_any_job = 0;
};

bool facts_agree(const HostInventory& one, const HostInventory& other) {
  const bool both_boots = one.boot_id != unknown_fact && other.boot_id != unknown_fact;
  return (!both_boots || one.boot_id == other.boot_id) &&
         std::ranges::all_of(one.versions, [&](const auto& version) {
           const auto same = other.versions.find(version.first);
           return same == other.versions.end() || same->second == version.second;
         });
}

struct ResultCopy {
  ResultCopy(RunRecord* of, Attempt* own) : record{of}, attempt{own}, job{*own, facts()} {}

  [[nodiscard]] const HostInventory& facts() const { return imported_facts(*record, *attempt); }

  RunRecord* record;
  Attempt* attempt;
  JobMark job;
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
      const std::uint64_t id = copy.attempt->id.key();
      if (!join_by_id(copy)) by_id_[id] = place(copy);
    }
  }

  // The best copy of each result has all its facts by now.
  std::unordered_set<const Attempt*> update_other_copies() {
    std::unordered_set<const Attempt*> outdated;
    for (const auto& [result, copy] : others_) {
      const ResultCopy& best = results_[result].best;
      enrich(copy, best);
      copy.attempt->id = best.attempt->id;
      if (best.job.is_named() && !copy.job.is_named()) outdated.insert(copy.attempt);
    }
    return outdated;
  }

 private:
  struct Result {
    ResultCopy best;  // the first that names its job, or else the first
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
    if (results_[known->second].best.attempt->outcome == copy.attempt->outcome)
      join(known->second, copy);
    return true;
  }

  void join(std::uint32_t result, ResultCopy copy) {
    results_[result].last_source = source_;
    ResultCopy& best = results_[result].best;
    if (copy.job.is_named() && !best.job.is_named()) std::swap(best, copy);
    enrich(best, copy);
    others_.emplace_back(result, copy);
  }

  static bool is_same_result(const ResultCopy& best, const ResultCopy& copy) {
    const Attempt& one = *best.attempt;
    const Attempt& other = *copy.attempt;
    const bool same_ends =
        (one.initiator == other.initiator && one.target == other.target) ||
        (!one.directed && one.initiator == other.target && one.target == other.initiator);
    const bool seconds_agree = one.seconds == Seconds{} || other.seconds == Seconds{} ||
                               std::abs((one.seconds - other.seconds).count()) < 1e-6;
    return same_ends && one.outcome == other.outcome && one.case_name == other.case_name &&
           one.time == other.time && seconds_agree &&
           (one.bytes == other.bytes || one.bytes == 0 || other.bytes == 0) &&
           best.job.may_equal(copy.job, one.time.has_value()) &&
           facts_agree(best.facts(), copy.facts());
  }

  std::optional<std::uint32_t> find(Alike& alike, const ResultCopy& copy) const {
    // A table that is imported again keeps its order, so a short search finds its rows.
    constexpr std::size_t longest_search = 32;
    if (std::exchange(alike.source, source_) != source_) alike.taken = 0;
    const auto is_taken = [&](std::size_t at) {
      return results_[alike.results[at]].last_source == source_;
    };
    while (alike.taken < alike.results.size() && is_taken(alike.taken)) ++alike.taken;
    const std::size_t end = std::min(alike.results.size(), alike.taken + longest_search);
    for (std::size_t at = alike.taken; at < end; ++at) {
      if (!is_taken(at) && is_same_result(results_[alike.results[at]].best, copy))
        return alike.results[at];
    }
    return std::nullopt;
  }

  std::uint32_t place(const ResultCopy& copy) {
    // From the closest likeness to the loosest.
    const std::array keys{copy.job.bare_id, copy.job.digest, copy.job.of_any_job};
    for (const std::uint64_t key : keys) {
      if (const auto result = find(alike_[key], copy)) {
        join(*result, copy);
        return *result;
      }
    }
    const auto result = static_cast<std::uint32_t>(results_.size());
    results_.push_back({copy, source_});
    for (const std::uint64_t key : keys) {
      std::vector<std::uint32_t>& alike = alike_[key].results;
      if (alike.empty() || alike.back() != result) alike.push_back(result);
    }
    return result;
  }

  void enrich(const ResultCopy& poor, const ResultCopy& rich) {
    Attempt& attempt = *poor.attempt;
    if (attempt.seconds == Seconds{}) attempt.seconds = rich.attempt->seconds;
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
  std::vector<std::pair<std::uint32_t, ResultCopy>> others_;
  std::unordered_map<std::uint64_t, std::uint32_t> by_id_;
  std::unordered_map<std::uint64_t, Alike> alike_;  // by each hash of a JobMark
  std::map<std::tuple<const RunRecord*, std::uint32_t, std::string>, std::uint32_t> richer_;
};

// What tells one test in a CI log from all others, on any host. Empty if too little is known.
std::string key_on_any_host(const Attempt& attempt) {
  if (!attempt.time || attempt.directed || attempt.seconds == Seconds{}) return {};
  return fmt::format("{}\n{}\n{}\n{}\n{:.6f}\n{}", attempt.case_name.str(),
                     DeviceName::parse(attempt.initiator.str()).on_host(),
                     DeviceName::parse(attempt.target.str()).on_host(), name_of(attempt.outcome),
                     attempt.seconds.count(), format_time(*attempt.time));
}

// The log of one step has no machine name, and release aae87a9 read none. Such a result becomes a
// copy of the one that names its host.
void add_missing_hosts(std::span<const ResultSource> sources) {
  const auto has_host = [](const Attempt& attempt) {
    return attempt.initiator.str().find('/') != std::string::npos;
  };
  std::unordered_multimap<std::string, std::pair<RunRecord*, Attempt*>> hostless;
  for (const ResultSource& source : sources) {
    for (Attempt& attempt : source.attempts) {
      std::string key = has_host(attempt) ? "" : key_on_any_host(attempt);
      if (!key.empty()) hostless.emplace(std::move(key), std::pair{source.record, &attempt});
    }
  }
  // Where an inventory of the second record is in the first.
  std::map<std::tuple<const RunRecord*, const RunRecord*, std::uint32_t>, std::uint32_t> copied;
  for (const ResultSource& source : sources) {
    for (const Attempt& known : source.attempts) {
      if (hostless.empty()) return;
      if (!has_host(known) || known.inventory >= source.record->inventories.size()) continue;
      while (const auto entry = hostless.extract(key_on_any_host(known))) {
        const auto [record, attempt] = entry.mapped();
        const auto [place, is_new] =
            copied.try_emplace({record, source.record, known.inventory},
                               static_cast<std::uint32_t>(record->inventories.size()));
        if (is_new) record->inventories.push_back(source.record->inventories[known.inventory]);
        attempt->inventory = place->second;
        attempt->id = known.id;
        attempt->result_digest = known.result_digest;
        attempt->initiator = known.initiator;
        attempt->target = known.target;
      }
    }
  }
}

}  // namespace

std::uint64_t identity_of(const Attempt& attempt, std::string_view occasion) {
  return stable_hash(size_key(attempt), hash_of(attempt, occasion));
}

std::string occasion_of(std::string_view job, std::optional<Timestamp> time) {
  return fmt::format("{}\n{}\n", job, time ? format_time(*time) : "");
}

std::uint64_t result_digest_of(Attempt attempt, std::string_view occasion) {
  for (Interned* device : {&attempt.initiator, &attempt.target}) {
    DeviceName name = DeviceName::parse(lower_case(device->str()));
    name.host = short_host_name(name.host);
    *device = name.full();
  }
  if (!attempt.directed && natural_less(attempt.target.str(), attempt.initiator.str()))
    std::swap(attempt.initiator, attempt.target);
  attempt.seconds = {};
  return hash_of(attempt, occasion);
}

std::string versions_key(const std::string& boot, const Facts& versions) {
  std::string key = boot;
  for (const auto& [name, version] : versions) key += fmt::format("\n{}={}", name, version);
  return key;
}

std::unordered_set<const Attempt*> merge_repeated_results(std::span<const ResultSource> sources) {
  if (sources.size() < 2) return {};
  add_missing_hosts(sources);
  ResultMerger merger;
  for (const ResultSource& source : sources) merger.add(source);
  return merger.update_other_copies();
}

void merge_repeated_results(std::vector<StoredRun>& runs) {
  std::vector<ResultSource> imports;
  for (StoredRun& run : runs) {
    if (run.record.is_imported()) imports.push_back({&run.record, run.attempts});
  }
  const auto outdated = merge_repeated_results(imports);
  if (outdated.empty()) return;
  for (StoredRun& run : runs) {
    std::erase_if(run.attempts,
                  [&](const Attempt& attempt) { return outdated.contains(&attempt); });
  }
}

}  // namespace pairqual
