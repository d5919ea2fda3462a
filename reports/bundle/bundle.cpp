#include "reports/bundle/bundle.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <set>

#include "base/json.hpp"
#include "base/sorted.hpp"
#include "base/text.hpp"
#include "matrix/findings/summarize.hpp"
#include "matrix/history/spellings.hpp"
#include "reports/bundle/anonymizer.hpp"
#include "reports/render/render.hpp"
#include "reports/store/run_directory.hpp"
#include "reports/store/stored_history.hpp"

namespace pairqual {
namespace {

namespace fs = std::filesystem;

// Where the bundle is put together, so that its reports can be made from its own files.
class StagingFolder {
 public:
  StagingFolder() : path_{fs::temp_directory_path() / "pairqual-bundle-XXXXXX"} {
    if (mkdtemp(path_.data()) == nullptr) {
      throw EnvironmentError(fmt::format("cannot create {}: {}", path_, error_text(errno)));
    }
  }
  StagingFolder(const StagingFolder&) = delete;
  StagingFolder& operator=(const StagingFolder&) = delete;
  ~StagingFolder() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }

  [[nodiscard]] const std::string& path() const { return path_; }

  void write(const fs::path& name, std::string_view content) const {
    fs::create_directories((path_ / name).parent_path());
    write_file_atomically(path_ / name, content);
  }

 private:
  std::string path_;
};

bool is_made_afresh(const fs::path& name) {
  constexpr auto reports = names("summary.json", "report.html", "junit.xml", "report.md");
  return std::ranges::find(reports, name.string()) != reports.end() || name.extension() == ".tmp" ||
         (name.string().starts_with("pairqual-") && name.string().ends_with(".tar.gz"));
}

// Line by line, so that a damaged journal stays one, and cannot pass once it is unpacked.
std::string anonymous_journal(Anonymizer& anonymizer, const std::string& journal) {
  std::vector<std::string> lines = split(journal, '\n');
  for (std::string& line : lines) {
    if (trim(line).empty()) continue;
    try {
      auto attempt = from_json_line<Attempt>(line);
      anonymizer.rewrite(attempt);
      line = to_json_line(attempt);
    } catch (const InputError&) {
      line = "an unreadable line was here";
    }
  }
  return join(lines, "\n");
}

template <class Document>
std::string anonymous_document(Anonymizer& anonymizer, const std::string& content) {
  auto document = from_json<Document>(content);
  anonymizer.rewrite(document);
  return to_json(document) + "\n";
}

// Throws InputError for a file that cannot be searched for names.
std::string anonymous_content(Anonymizer& anonymizer, const fs::path& name,
                              const std::string& content) {
  if (name == "run.json") return anonymous_document<RunRecord>(anonymizer, content);
  if (name == "attempts.jsonl") return anonymous_journal(anonymizer, content);
  if (name.parent_path() == "faults" && name.extension() == ".json") {
    return anonymous_document<Evidence>(anonymizer, content);
  }
  if (content.find('\0') != std::string::npos) {
    throw InputError("it is not text, so names in it cannot be replaced");
  }
  return anonymizer.text(content);
}

// Two files may get one name, if their names differ only in how they spell a host.
fs::path anonymous_name(Anonymizer& anonymizer, const fs::path& name, const fs::path& folder) {
  if (name == "run.json" || name == "attempts.jsonl") return name;
  const std::string wanted = anonymizer.text(name.string());
  std::string unused = wanted;
  for (int copy = 2; fs::exists(folder / unused); ++copy)
    unused = fmt::format("{}.{}", wanted, copy);
  return unused;
}

// An address may appear as bare digits before the line or the file that shows what it is.
void learn_addresses(const std::set<fs::directory_entry>& entries, const fs::path& from,
                     Anonymizer& anonymizer) {
  for (const fs::directory_entry& entry : entries) {
    const fs::path name = entry.path().lexically_relative(from);
    if (is_made_afresh(name) || entry.is_symlink() || !entry.is_regular_file()) continue;
    try {
      anonymous_content(anonymizer, name, read_input_file(entry.path()));
    } catch (const InputError&) {
      continue;  // stage_files() leaves it out, and says why
    }
  }
}

// `into` is the run's folder within the bundle.
void stage_files(const fs::path& from, const StagingFolder& staging, const fs::path& into,
                 Anonymizer* anonymizer, std::vector<std::string>& left_out) {
  const std::set<fs::directory_entry> entries{fs::recursive_directory_iterator{from}, {}};
  if (anonymizer != nullptr) learn_addresses(entries, from, *anonymizer);
  for (const fs::directory_entry& entry : entries) {
    const fs::path name = entry.path().lexically_relative(from);
    if (is_made_afresh(name) || (entry.is_directory() && !entry.is_symlink())) continue;
    try {
      // A link may lead out of the run, to something that was never meant to be sent.
      if (entry.is_symlink() || !entry.is_regular_file()) {
        throw InputError("it is not a regular file");
      }
      const std::string content = read_input_file(entry.path());
      if (anonymizer == nullptr) {
        staging.write(into / name, content);
      } else {
        staging.write(into / anonymous_name(*anonymizer, name, staging.path() / into),
                      anonymous_content(*anonymizer, name, content));
      }
    } catch (const InputError& error) {
      if (name == "run.json") throw InputError(fmt::format("run.json: {}", error.what()));
      left_out.push_back(fmt::format("{}: {}", (into / name).string(), error.what()));
    }
  }
}

std::string folder_name(std::string id) {
  std::ranges::replace_if(id, std::not_fn(is_alphanumeric), '-');
  return "pairqual-" + id.substr(0, 100);
}

Bundle assemble(const fs::path& run_directory, bool anonymize) {
  std::optional<Anonymizer> anonymizer;
  if (const StoredRun original = read_run(run_directory); anonymize) anonymizer.emplace(original);
  const StagingFolder staging;
  Bundle bundle;
  stage_files(run_directory, staging, {}, anonymizer ? &*anonymizer : nullptr, bundle.left_out);

  StoredRun run = read_run(staging.path());
  bundle.name = folder_name(run.record.id);
  // The commands and notes in the reports name the folder as the reader will have it.
  for (std::string& note : run.notes) {
    const std::size_t at = note.find(staging.path());
    if (at != std::string::npos) note.replace(at, staging.path().size(), bundle.name);
  }
  if (anonymizer) {
    bundle.hosts = anonymizer->hosts();
    run.notes.emplace_back("host names and addresses in this bundle are not the real ones");
  }
  if (!bundle.left_out.empty()) {
    run.notes.push_back(count_of(bundle.left_out.size(), "file") + " left out of this bundle");
  }
  run.path = bundle.name;
  const Summary summary = summarize({&run, 1});
  run.path = staging.path();
  write_run_reports(run, summary);
  staging.write("report.md", render(Format::markdown, summary, {&run, 1}));
  bundle.archive = archive_of(staging.path(), bundle.name);
  return bundle;
}

// If there are too many: the first failure, then the latest failures, the pair's passes, and the
// passes with other devices, which are its controls.
std::vector<const StoredRun*> runs_to_pack(std::span<const StoredRun> runs,
                                           const AttemptMatcher& pair,
                                           std::vector<std::string>& left_out) {
  constexpr std::size_t most_runs = 200;
  std::array<std::vector<const StoredRun*>, 3> by_worth;
  for (const StoredRun& run : runs) {
    std::size_t worth = by_worth.size();
    for (const Attempt& attempt : run.attempts) {
      if (pair.shares_a_device(attempt)) worth = std::min<std::size_t>(worth, 2);
      if (pair.matches(attempt))
        worth = std::min<std::size_t>(worth, attempt.outcome == Outcome::fail ? 0 : 1);
    }
    if (worth < by_worth.size()) by_worth[worth].push_back(&run);
  }
  if (by_worth[0].empty() && by_worth[1].empty()) throw InputError("no run has tested that pair");
  if (!by_worth[0].empty())
    std::rotate(by_worth[0].begin(), by_worth[0].begin() + 1, by_worth[0].end());
  std::vector<const StoredRun*> packed;
  for (const auto& some : by_worth) packed.insert(packed.end(), some.rbegin(), some.rend());
  if (packed.size() > most_runs) {
    left_out.push_back(fmt::format("{}: a bundle holds at most {}",
                                   count_of(packed.size() - most_runs, "older run"), most_runs));
    packed.resize(most_runs);
  }
  std::ranges::sort(packed);
  return packed;
}

// The logs of those runs may name any host of the history.
Anonymizer anonymizer_for(const std::vector<const StoredRun*>& chosen,
                          std::span<const StoredRun> history) {
  // Read again, for their own spellings.
  std::vector<StoredRun> runs =
      transformed(chosen, [](const StoredRun* run) { return read_run(run->path); });
  std::set<std::string> hosts;
  for (const StoredRun& run : history) {
    for (const Inventory& inventory : run.record.inventories) {
      for (const HostInventory& host : inventory.hosts) hosts.insert(host.name);
    }
  }
  Inventory& others = runs.emplace_back().record.inventories.emplace_back();
  for (const std::string& name : hosts) others.hosts.push_back({.name = name});
  const std::map<std::string, std::string> unified = unified_host_names(runs);

  StoredRun all;
  const auto append = [](auto& to, auto from) { std::ranges::move(from, std::back_inserter(to)); };
  for (StoredRun& run : runs) {
    append(all.record.inventories, std::move(run.record.inventories));
    append(all.record.plan.devices, std::move(run.record.plan.devices));
    append(all.record.untested_devices, std::move(run.record.untested_devices));
    append(all.attempts, std::move(run.attempts));
  }
  return Anonymizer{all, unified};
}

void add_history_reports(const StagingFolder& staging, const Bundle& bundle, bool anonymous) {
  const HistoryOptions options;
  StoredHistory packed{require_runs({&staging.path(), 1}), options, false};
  Summary summary = packed.review();
  if (anonymous)
    summary.notes.emplace_back("host names and addresses in this bundle are not the real ones");
  if (!bundle.left_out.empty())
    summary.notes.push_back("left out of this bundle: " + count_of(bundle.left_out.size(), "item") +
                            ", so the counts may be too low");
  for (const auto& [format, name] : {std::pair{Format::json, "summary.json"},
                                     {Format::html, "report.html"},
                                     {Format::markdown, "report.md"}}) {
    // The commands in the reports name the folder as the reader will have it.
    std::string report = render(format, summary, packed.selection().runs);
    for (std::size_t at = 0; (at = report.find(staging.path(), at)) != std::string::npos;)
      report.replace(at, staging.path().size(), bundle.name);
    staging.write(name, report);
  }
}

Bundle assemble_history(const std::string& folder, const FaultSelection& pair, bool anonymize) {
  const HistoryOptions options;
  StoredHistory history{runs_in_folder(folder), options, false};
  const Summary summary = history.review();
  Bundle bundle;
  for (const UnreadableRun& run : summary.unreadable_runs)
    bundle.left_out.push_back(fmt::format("what cannot be read of {}: {}", run.path, run.reason));
  const std::vector<const StoredRun*> runs =
      runs_to_pack(history.selection().runs, {summary.devices, pair}, bundle.left_out);
  std::optional<Anonymizer> anonymizer;
  if (anonymize) anonymizer = anonymizer_for(runs, history.selection().runs);
  const StagingFolder staging;
  for (std::size_t index = 0; index < runs.size(); ++index)
    stage_files(runs[index]->path, staging, fmt::format("run-{:03}", index + 1),
                anonymizer ? &*anonymizer : nullptr, bundle.left_out);
  if (anonymizer) bundle.hosts = anonymizer->hosts();
  const auto end_name = [](const std::string& device) {
    return device.empty() ? "" : "-" + DeviceName::parse(device).on_host();
  };
  bundle.name = folder_name(fmt::format("history{}{}-{}", end_name(pair.from), end_name(pair.to),
                                        runs.back()->record.id));
  add_history_reports(staging, bundle, anonymize);
  bundle.archive = archive_of(staging.path(), bundle.name);
  return bundle;
}

}  // namespace

Bundle make_history_bundle(const std::string& folder, const FaultSelection& pair, bool anonymize) {
  try {
    return assemble_history(folder, pair, anonymize);
  } catch (const fs::filesystem_error& error) {
    throw EnvironmentError(error.what());
  }
}

Bundle make_bundle(const fs::path& run_directory, bool anonymize) {
  try {
    return assemble(run_directory, anonymize);
  } catch (const fs::filesystem_error& error) {
    throw EnvironmentError(error.what());
  }
}

}  // namespace pairqual
