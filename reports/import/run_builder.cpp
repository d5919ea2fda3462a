#include "reports/import/run_builder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "base/text.hpp"
#include "matrix/history/spellings.hpp"
#include "matrix/topology/name_patterns.hpp"
#include "reports/input/text_file.hpp"

namespace pairqual {
namespace {

constexpr std::size_t max_attempts = 2'000'000;
constexpr std::size_t longest_name_bytes = 1024;

void check_name(std::string_view what, std::string_view name) {
  if (name.size() > longest_name_bytes) {
    throw InputError(fmt::format("the {} '{}' is longer than {} bytes", what, excerpt(name),
                                 longest_name_bytes));
  }
  // Most often a stray quote, which would swallow the rows up to the next one.
  if (name.find('\n') != std::string_view::npos) {
    throw InputError(fmt::format("the {} '{}' continues on the next line", what, excerpt(name)));
  }
}

void fill_from(const Circumstances& defaults, Circumstances& where) {
  if (where.devices.empty()) {
    where.devices = defaults.devices;
    where.directed = defaults.directed;
  }
  if (where.host.empty()) where.host = defaults.host;
  if (where.run.empty()) where.run = defaults.run;
  if (where.boot.empty()) where.boot = defaults.boot;
  if (!where.time) where.time = defaults.time;
  where.versions.insert(defaults.versions.begin(), defaults.versions.end());
}

void normalise_devices(Circumstances& where) {
  check_name("host", where.host);
  if (where.host.find('/') != std::string::npos) {
    throw InputError(fmt::format("the host '{}' contains a slash", excerpt(where.host)));
  }
  for (std::string& device : where.devices) {
    check_name("device", device);
    DeviceName name = DeviceName::parse(device);
    if (name.device.empty()) throw InputError(fmt::format("'{}' names no device", device));
    if (name.host.empty()) {
      const std::vector<std::string> hosts = hosts_in(where.host);
      name.host = &device == where.devices.data() ? hosts.front() : hosts.back();
    } else if (hosts_in(name.host).size() > 1) {
      throw InputError(fmt::format("'{}' is not one device", excerpt(device)));
    }
    device = name.full();
  }
  if (!where.directed) std::ranges::sort(where.devices, natural_less);
}

Attempt attempt_of(const SourceResult& result) {
  Attempt attempt{.time = result.where.time,
                  .case_name = result.case_name,
                  .initiator = result.where.devices[0],
                  .target = result.where.devices[1],
                  .directed = result.where.directed,
                  .outcome = result.verdict.outcome,
                  .seconds = result.seconds,
                  .synthetic = result.synthetic,
                  .gbps = result.figures.gbps};
  if (result.figures.mpps) attempt.extras.edit().mpps = result.figures.mpps;
  attempt.bytes = result.bytes;
  if (result.bytes > 0) attempt.request_bytes = result.bytes;
  if (const SourceFigures& figures = result.figures; figures.latency) {
    const auto us = [&](std::optional<Seconds> given) {
      return std::chrono::duration<double, std::micro>{given.value_or(*figures.latency)}.count();
    };
    attempt.latency =
        Latency{us(figures.latency), us(figures.latency_p99), us(figures.latency_max)};
  }
  if (attempt.outcome == Outcome::fail) attempt.fault = result.verdict.fault;
  if (attempt.outcome != Outcome::pass) {
    attempt.reason = result.reason.empty() ? no_reason_given : result.reason;
  }
  return attempt;
}

}  // namespace

std::vector<std::string> hosts_in(const std::string& list) {
  if (list.find_first_of(",;[") == std::string::npos) return {list};
  if (const auto hosts = names_in(list, 2)) return *hosts;
  throw InputError(fmt::format("'{}' is not one host or two", excerpt(list)));
}

RunBuilder::RunBuilder(const ImportOptions& options) : options_{options} {
  for (const auto& [name, pattern] : options.version_patterns)
    version_patterns_.emplace_back(lower_case(name), Regex{pattern, Regex::Reading::ecmascript});
}

void RunBuilder::begin_file(std::string path, ImportFormat format, std::string_view text) {
  file_starts_.push_back(import_.run.attempts.size());
  file_ = {std::move(path), format};
  std::map<std::string, std::set<std::string>> stated;
  while (!version_patterns_.empty() && !text.empty()) {
    take_versions_from(take_line(text));
    for (const auto& [name, version] : std::exchange(file_.versions, {}))
      stated[name].insert(version);
  }
  // One that a job prints only at its end held for all of it.
  for (const auto& [name, versions] : stated) {
    versions_found_.insert(name);
    if (versions.size() == 1) {
      file_.versions[name] = *versions.begin();
    } else if (format != ImportFormat::ci_log) {
      warn(fmt::format("it states several versions of {}, so none is recorded", name));
    }
  }
}

void RunBuilder::take_versions_from(std::string_view line) {
  for (auto& [name, pattern] : version_patterns_) {
    const auto groups = pattern.find(line);
    if (!groups) continue;
    const std::span parts = std::span{*groups}.subspan(groups->size() > 1 ? 1 : 0);
    std::vector<std::string> texts = texts_of(parts, trim);
    std::erase(texts, "");
    if (!texts.empty()) file_.versions[name] = join(texts, "/");
  }
}

void RunBuilder::add(SourceResult result) {
  Circumstances& where = result.where;
  where.versions.insert(file_.versions.begin(), file_.versions.end());
  fill_from(options_.defaults, where);
  if (where.host.empty()) where.host = file_.machine;
  if (options_.undirected) where.directed = false;
  if (result.case_name.empty()) throw InputError("no case");
  check_name("case", result.case_name);
  check_name("run", where.run);
  check_name("boot", where.boot);
  for (const auto& [name, version] : where.versions) check_name("version", version);
  ++file_.results;
  if (where.devices.size() != 2) {
    // A pass on four cards does not show that any two of them talked, nor a failure which.
    ++file_.off_pair;
    if (result.verdict.outcome == Outcome::fail) file_.failed_off_pair.push_back(result.case_name);
    if (result.verdict.outcome == Outcome::error && file_.errors_off_pair++ == 0)
      note_gap(fmt::format("{}: {}", result.case_name, result.reason));
    return;
  }
  normalise_devices(where);
  for (const Variant::Values* values : {&result.variant, &result.settings}) {
    for (const auto& [name, value] : *values) check_name("value of " + name, value);
  }
  Attempt& attempt = import_.run.attempts.emplace_back(attempt_of(result));
  attempt.inventory = inventory_of(where);
  attempt.repetition = job_of(where);
  // A rerun repeats a log under another job's name, so a fingerprint stands in for the job.
  const bool by_job = result.fingerprint.empty();
  Origin origin{.attempt = import_.run.attempts.size() - 1,
                .file = file_starts_.size(),
                .by_job = by_job,
                .occasion = by_job ? occasion_of(where.run, where.time) : result.fingerprint,
                .facts = by_job ? versions_key(where.boot, where.versions) : "",
                .variant = std::move(result.variant),
                .settings = std::move(result.settings)};
  if (origin.settings.empty()) {
    identify(origin);
  } else {
    varied_.add(attempt, origin.settings);
    unsettled_.push_back(std::move(origin));
  }
  if (ids_.size() + unsettled_.size() > max_attempts) {
    throw InputError(fmt::format("one import holds at most {} attempts", max_attempts));
  }
}

// The id is that of the plain case, so that a size sweep has the ids that it had before it was
// known as one. The size is part of every id, and a fingerprint tells all settings apart.
void RunBuilder::identify(const Origin& origin) {
  Attempt& attempt = import_.run.attempts[origin.attempt];
  Variant::Values others = origin.by_job ? origin.variant : Variant::Values{};
  if (attempt.bytes > 0) others.erase("size");
  const std::uint64_t identity =
      identity_of(attempt, origin.occasion + Variant{others}.text() + origin.facts);
  attempt.id = fmt::format(
      "{:016x}-{}", identity,
      origin.by_job ? ++identical_[stable_hash(std::to_string(origin.file), identity)] : 1);
  ids_.insert(attempt.id);
  attempt.variant = Variant{origin.variant};
  attempt.case_name = attempt.variant.added_to(attempt.case_name);
  attempt.workload = named_digest(attempt.case_name);
  attempt.result_digest = fmt::format("{:016x}", result_digest_of(attempt, origin.occasion));
}

void RunBuilder::settle_variants() {
  // A perftest server prints fewer settings than its client, and the two count once.
  std::map<std::pair<std::string, Interned>, Variant::Values> by_fingerprint;
  const auto settings_of = [&](Origin& origin) -> Variant::Values& {
    if (origin.by_job) return origin.settings;
    return by_fingerprint[{origin.occasion, import_.run.attempts[origin.attempt].case_name}];
  };
  for (Origin& origin : unsettled_) {
    if (!origin.by_job) settings_of(origin).insert(origin.settings.begin(), origin.settings.end());
  }
  for (Origin& origin : unsettled_) {
    origin.variant.merge(
        varied_.among(import_.run.attempts[origin.attempt].case_name, settings_of(origin)));
    identify(origin);
  }
  for (const std::string& name : varied_.too_varied()) {
    import_.run.record.warnings.push_back(
        fmt::format("{} has more than {} values in one case, so it is not read as a sweep", name,
                    VariedSettings::max_values));
  }
}

void RunBuilder::warn(std::string_view problem) {
  import_.run.record.warnings.push_back(fmt::format("{}: {}", file_.path, problem));
}

void RunBuilder::note_gap(std::string_view problem) {
  warn(problem);
  gaps_.push_back(import_.run.record.warnings.back());
}

Timestamp RunBuilder::time_in(std::string_view text, const DateStyle& style) {
  const WrittenTime written = read_time(text, style);
  if (written.has_clock && !written.has_zone && !style.utc_offset) file_.assumed_zone = true;
  return written.time;
}

std::uint64_t RunBuilder::end_file() {
  constexpr std::size_t max_named = 5;
  std::vector<std::string>& failed = file_.failed_off_pair;
  std::string problem =
      fmt::format("left out {} that did not name two devices", count_of(file_.off_pair, "result"));
  if (!failed.empty()) {
    failed_off_pair_ += failed.size();
    problem += fmt::format("; {} failed: ", failed.size());
    failed.resize(std::min(failed.size(), max_named));
    problem += join(failed, ", ");
  }
  if (file_.off_pair > 0) warn(problem);
  return file_.results;
}

std::uint32_t RunBuilder::inventory_of(const Circumstances& where) {
  std::set<std::string> hosts;
  for (const std::string& device : where.devices) hosts.insert(DeviceName::parse(device).host);
  std::vector<Inventory>& all = import_.run.record.inventories;
  const auto [entry, is_new] =
      inventories_.try_emplace(join(hosts, "/") + "\n" + versions_key(where.boot, where.versions),
                               static_cast<std::uint32_t>(all.size()));
  if (is_new) {
    Inventory& inventory = all.emplace_back(Inventory{.time = where.time});
    for (const std::string& host : hosts) {
      inventory.hosts.push_back({.name = host,
                                 .boot_id = where.boot.empty() ? unknown_fact : where.boot,
                                 .versions = where.versions});
    }
  }
  return entry->second;
}

std::uint32_t RunBuilder::job_of(const Circumstances& where) {
  if (where.run.empty() && file_.format == ImportFormat::csv && where.time) return job_count_++;
  const auto [entry, is_new] =
      jobs_.try_emplace(where.run.empty() ? "\n" + file_.path : where.run, job_count_);
  if (is_new) ++job_count_;
  if (is_new && (!where.run.empty() || file_.format != ImportFormat::csv))
    import_.run.record.jobs[std::to_string(entry->second)] =
        where.run.empty() ? file_.path : where.run;
  return entry->second;
}

void RunBuilder::drop_repeated_results() {
  std::vector<Attempt>& attempts = import_.run.attempts;
  RunRecord& record = import_.run.record;
  std::vector<ResultSource> files;
  for (std::size_t file = 0; file < file_starts_.size(); ++file) {
    const std::size_t end =
        file + 1 < file_starts_.size() ? file_starts_[file + 1] : attempts.size();
    files.push_back({&record, std::span{attempts}.first(end).subspan(file_starts_[file])});
  }
  const auto outdated = merge_repeated_results(files);
  import_.repeated = std::erase_if(attempts, [&](const Attempt& attempt) {
    return outdated.contains(&attempt) || ids_.erase(attempt.id) == 0;
  });

  std::vector<Inventory> used;
  std::unordered_map<std::uint32_t, std::uint32_t> moved_to;
  for (Attempt& attempt : attempts) {
    const auto [place, is_new] = moved_to.try_emplace(attempt.inventory, used.size());
    if (is_new) used.push_back(std::move(record.inventories[attempt.inventory]));
    attempt.inventory = place->second;
  }
  record.inventories = std::move(used);
}

Import RunBuilder::finish() {
  RunRecord& record = import_.run.record;
  record.command = {"pairqual", "import"};
  record.synthetic = std::ranges::any_of(import_.run.attempts, &Attempt::synthetic);
  settle_variants();
  std::ranges::move(unify_spellings({&import_.run, 1}), std::back_inserter(record.warnings));
  drop_repeated_results();
  for (const auto& entry : version_patterns_) {
    if (!versions_found_.contains(entry.first))
      record.warnings.push_back("--version-pattern finds no version of " + entry.first);
  }
  std::uint64_t identity = 0;
  bool all_timed = true;
  for (const Attempt& attempt : import_.run.attempts) {
    identity += stable_hash(attempt.id.str());
    all_timed = all_timed && attempt.time;
    if (attempt.time && (!record.started || attempt.time < record.started)) {
      record.started = attempt.time;
    }
    record.ended = std::max(record.ended, attempt.time);
  }
  // All that is known of a result with no time is that it came before its import.
  if (!all_timed) record.ended = std::max<std::optional<Timestamp>>(record.ended, now_utc());
  record.id = fmt::format("import-{:016x}", identity);
  record.tested = "imported results";
  if (failed_off_pair_ > 0) {
    gaps_.insert(gaps_.begin(),
                 fmt::format("{} in the imported files could not be matched to a pair",
                             count_of(failed_off_pair_, "failure")));
  }
  record.state = gaps_.empty() ? RunState::complete : RunState::incomplete;
  record.state_reason = short_list(gaps_, 2, "; ");
  return std::move(import_);
}

}  // namespace pairqual
