// A .tar.gz of a folder.
#include <archive.h>
#include <archive_entry.h>
#include <fmt/format.h>

#include <ctime>
#include <memory>
#include <set>

#include "base/errors.hpp"
#include "base/files.hpp"
#include "reports/bundle/bundle.hpp"

namespace pairqual {
namespace {

namespace fs = std::filesystem;

la_ssize_t append_to_string(archive* /*writer*/, void* into, const void* bytes, std::size_t size) {
  static_cast<std::string*>(into)->append(static_cast<const char*>(bytes), size);
  return static_cast<la_ssize_t>(size);
}

void require(archive* writer, bool done) {
  if (done) return;
  const char* const cause = archive_error_string(writer);
  throw EnvironmentError(
      fmt::format("cannot make the archive: {}", cause == nullptr ? "unknown cause" : cause));
}

void add_file(archive* writer, const std::string& name, const std::string& content) {
  const std::unique_ptr<archive_entry, decltype(&archive_entry_free)> entry{archive_entry_new(),
                                                                            archive_entry_free};
  archive_entry_set_pathname(entry.get(), name.c_str());
  archive_entry_set_mode(entry.get(), AE_IFREG | 0644);
  archive_entry_set_size(entry.get(), static_cast<la_int64_t>(content.size()));
  archive_entry_set_mtime(entry.get(), std::time(nullptr), 0);
  require(writer, archive_write_header(writer, entry.get()) == ARCHIVE_OK);
  require(writer, archive_write_data(writer, content.data(), content.size()) ==
                      static_cast<la_ssize_t>(content.size()));
}

}  // namespace

std::string archive_of(const fs::path& folder, const std::string& name) {
  std::string bytes;
  const std::unique_ptr<archive, decltype(&archive_write_free)> owner{archive_write_new(),
                                                                      archive_write_free};
  archive* const writer = owner.get();
  require(writer,
          archive_write_add_filter_gzip(writer) == ARCHIVE_OK &&
              archive_write_set_format_gnutar(writer) == ARCHIVE_OK &&
              archive_write_set_bytes_in_last_block(writer, 1) == ARCHIVE_OK &&
              archive_write_open(writer, &bytes, nullptr, append_to_string, nullptr) == ARCHIVE_OK);
  std::set<fs::path> files;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator{folder}) {
    if (entry.is_regular_file()) files.insert(entry.path());
  }
  for (const fs::path& file : files) {
    add_file(writer, name / file.lexically_relative(folder), read_input_file(file));
  }
  require(writer, archive_write_close(writer) == ARCHIVE_OK);
  return bytes;
}

}  // namespace pairqual
