#include "reports/import/input_files.hpp"

#include <archive.h>
#include <archive_entry.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <clocale>
#include <fstream>
#include <map>
#include <memory>
#include <set>

#include "base/files.hpp"
#include "base/regex.hpp"
#include "base/text.hpp"
#include "reports/input/text_file.hpp"

namespace pairqual {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t largest_unpacked_zip_bytes = 1_GiB;
constexpr std::size_t most_files = 200'000;

struct InputFiles {
  std::vector<InputFile> files;
  std::vector<std::string> passed_over;
};

// What systems and editors put beside a user's files.
bool is_clutter(const fs::path& name) {
  static const BuiltInRegex clutter{
      R"((?:^|/)(?:\._|~\$|(?:__MACOSX|\.DS_Store|\.git\w*)(?:/|$)))"};
  return clutter.matches(name.string());
}

bool is_hidden(const fs::path& name) {
  return std::ranges::any_of(name, [](const fs::path& part) {
    return part.string().starts_with('.') && part != "." && part != "..";
  });
}

// Files that cannot be read, such as a compressed log, are among these. They must be refused, since
// they may hold a failure.
bool may_hold_results(const fs::path& name) {
  static const BuiltInRegex other{
      R"((?i)\.(?:png|jpe?g|gif|svg|pdf|html?|css|js|md|ya?ml|sh|py|pyc|so|o|a|pcap|pcapng|bin|core)$)"};
  return !other.matches(name.filename().string());
}

// A pipe can be read only once, so it is not looked into.
bool is_zip(const fs::path& path) {
  std::string start(4, '\0');
  if (std::error_code ignored; !fs::is_regular_file(path, ignored)) return false;
  std::ifstream{path}.read(start.data(), std::ssize(start));
  return start == "PK\3\4";
}

// libarchive gives names in the locale's encoding, and none that the locale cannot spell.
class Utf8Locale {
 public:
  Utf8Locale() : own_{newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr)}, before_{uselocale(own_)} {}
  Utf8Locale(const Utf8Locale&) = delete;
  Utf8Locale& operator=(const Utf8Locale&) = delete;
  ~Utf8Locale() {
    uselocale(before_);
    if (own_ != nullptr) freelocale(own_);
  }

 private:
  locale_t own_;
  locale_t before_;
};

[[noreturn]] void refuse_zip(archive* reader) {
  const char* const cause = archive_error_string(reader);
  throw InputError(fmt::format("the ZIP file cannot be read ({}); download it again, or unpack it",
                               trim(cause == nullptr ? "it is damaged" : cause)));
}

std::string unpack_entry(archive* reader, std::uint64_t room_bytes) {
  std::string bytes;
  std::array<char, 65536> block;
  while (const la_ssize_t count = archive_read_data(reader, block.data(), block.size())) {
    if (count < 0) refuse_zip(reader);
    bytes.append(block.data(), static_cast<std::size_t>(count));
    if (bytes.size() <= std::min(room_bytes, largest_text_file_bytes)) continue;
    throw InputError(fmt::format("it holds a file over {}, or more than {} in all; unpack it",
                                 format_size(largest_text_file_bytes),
                                 format_size(largest_unpacked_zip_bytes)));
  }
  return bytes;
}

// The one-pass reader would take a file that is cut off between two entries for a whole one.
void add_zip(const std::string& path, InputFiles& found) {
  const Utf8Locale locale;
  const std::unique_ptr<archive, decltype(&archive_read_free)> owner{archive_read_new(),
                                                                     archive_read_free};
  archive* const reader = owner.get();
  if (archive_read_support_format_zip_seekable(reader) != ARCHIVE_OK ||
      archive_read_open_filename(reader, path.c_str(), 65536) != ARCHIVE_OK)
    refuse_zip(reader);
  std::uint64_t room_bytes = largest_unpacked_zip_bytes;
  archive_entry* entry = nullptr;
  for (int status = 0; (status = archive_read_next_header(reader, &entry)) != ARCHIVE_EOF;) {
    if (status < ARCHIVE_WARN) refuse_zip(reader);
    const char* const spelt = archive_entry_pathname(entry);
    const std::string name =
        spelt == nullptr ? fmt::format("file{}.txt", found.files.size()) : valid_utf8(spelt);
    if (name == "[Content_Types].xml" || name == "mimetype")
      throw InputError("it is a workbook or a document; save it as CSV");
    if (archive_entry_filetype(entry) != AE_IFREG || is_clutter(name)) continue;
    const std::string whole = fmt::format("{}/{}", path, name);
    if (is_hidden(name) || !may_hold_results(name)) {
      found.passed_over.push_back(whole);
      continue;
    }
    const auto bytes = std::make_shared<const std::string>(unpack_entry(reader, room_bytes));
    room_bytes -= bytes->size();
    found.files.push_back({whole, [bytes] { return *bytes; }, true});
    if (found.files.size() > most_files)
      throw InputError(fmt::format("it holds more than {} files", most_files));
  }
}

void add_file(const std::string& path, InputFiles& found) {
  found.files.push_back({path, [path] { return read_bounded(path); }});
}

void add_folder(const fs::path& folder, std::set<fs::path>& seen, InputFiles& found) {
  // pairqual's own runs may lie among the logs, and links may lead in a circle.
  if (fs::exists(folder / "attempts.jsonl") || !seen.insert(fs::canonical(folder)).second) return;
  for (const fs::directory_entry& entry : fs::directory_iterator{folder}) {
    if (is_clutter(entry.path().filename())) continue;
    const bool hidden = is_hidden(entry.path().filename());
    if (!hidden && entry.is_directory()) {
      add_folder(entry.path(), seen, found);
    } else if (!hidden && may_hold_results(entry.path()) && !entry.is_other()) {
      add_file(entry.path(), found);
    } else {
      found.passed_over.push_back(entry.path());
    }
    if (found.files.size() > most_files)
      throw InputError(fmt::format("it holds more than {} files", most_files));
  }
}

// All that GitHub keeps of a job whose `if` was false.
bool tells_of_a_skipped_job(const InputFile& file) {
  static const BuiltInRegex result{R"((?:^|\s)Result: false\s*$)"};
  return result.matches(file.read());
}

// GitHub stores 0_JOB.txt, and beside it a folder JOB with "1_Set up job.txt" and the other steps.
void keep_each_job_once(std::vector<InputFile>& files) {
  static const BuiltInRegex numbered{R"(^-?\d+_(.*)\.txt$)"};
  std::set<fs::path> whole_jobs;
  std::set<fs::path> step_folders;
  for (const InputFile& file : files) {
    const fs::path path = file.path;
    const std::string name = path.filename();
    if (const auto job = numbered.find(name)) whole_jobs.insert(path.parent_path() / *job);
    if (name == "1_Set up job.txt" || name == "system.txt") step_folders.insert(path.parent_path());
  }
  std::vector<InputFile> kept;
  std::map<fs::path, std::shared_ptr<std::vector<InputFile>>> steps;
  for (InputFile& file : files) {
    const fs::path folder = fs::path{file.path}.parent_path();
    const std::string name = fs::path{file.path}.filename();
    const bool is_step = step_folders.contains(folder) && numbered.matches(name);
    if (name == "system.txt" && (whole_jobs.contains(folder) || tells_of_a_skipped_job(file)))
      continue;
    if (!is_step) {
      kept.push_back(std::move(file));
    } else if (!whole_jobs.contains(folder)) {
      auto& own = steps[folder];
      if (!own) {
        own = std::make_shared<std::vector<InputFile>>();
        kept.push_back(
            {folder,
             [own] {
               return join(texts_of(*own, [](const InputFile& step) { return step.read(); }), "\n");
             },
             true});
      }
      own->push_back(std::move(file));
    }
  }
  std::erase_if(kept, [&](const InputFile& file) {
    const fs::path path = file.path;
    return path.filename() == "system.txt" && steps.contains(path.parent_path());
  });
  files = std::move(kept);
}

InputFiles input_files_at(const std::string& path) {
  InputFiles found;
  try {
    if (std::error_code ignored; fs::is_directory(path, ignored)) {
      std::set<fs::path> seen;
      add_folder(path, seen, found);
    } else if (is_zip(path)) {
      add_zip(path, found);
    } else {
      add_file(path, found);
      return found;
    }
    if (found.files.empty()) throw InputError("it holds no log and no file of results");
  } catch (const fs::filesystem_error& error) {
    throw InputError(fmt::format("{}: {}", error.path1().string(), error.code().message()));
  } catch (const InputError& error) {
    throw in_file(path, error);
  }
  std::ranges::sort(found.files, natural_less, &InputFile::path);
  keep_each_job_once(found.files);
  return found;
}

}  // namespace

void for_each_input_file(const std::string& path, std::vector<std::string>& passed_over,
                         const std::function<void(const InputFile&)>& visit) {
  const InputFiles found = input_files_at(path);
  passed_over.insert(passed_over.end(), found.passed_over.begin(), found.passed_over.end());
  for (const InputFile& file : found.files) {
    if (!file.in_zip && is_zip(file.path)) {
      for_each_input_file(file.path, passed_over, visit);
    } else {
      visit(file);
    }
  }
}

}  // namespace pairqual
