#include "reports/bundle/bundle.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <set>

#include "base/json.hpp"
#include "base/text.hpp"
#include "matrix/findings/summarize.hpp"
#include "reports/bundle/anonymizer.hpp"
#include "reports/render/render.hpp"
#include "reports/store/run_directory.hpp"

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

void stage_files(const fs::path& from, const StagingFolder& staging, Anonymizer* anonymizer,
                 std::vector<std::string>& left_out) {
  std::set<fs::directory_entry> entries{fs::recursive_directory_iterator{from}, {}};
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
        staging.write(name, content);
      } else {
        staging.write(anonymous_name(*anonymizer, name, staging.path()),
                      anonymous_content(*anonymizer, name, content));
      }
    } catch (const InputError& error) {
      if (name == "run.json") throw InputError(fmt::format("run.json: {}", error.what()));
      left_out.push_back(fmt::format("{}: {}", name.string(), error.what()));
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
  stage_files(run_directory, staging, anonymizer ? &*anonymizer : nullptr, bundle.left_out);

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

}  // namespace

Bundle make_bundle(const fs::path& run_directory, bool anonymize) {
  try {
    return assemble(run_directory, anonymize);
  } catch (const fs::filesystem_error& error) {
    throw EnvironmentError(error.what());
  }
}

}  // namespace pairqual
