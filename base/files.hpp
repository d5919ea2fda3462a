// Files, with every write checked. Failed writes throw EnvironmentError with the path and the
// cause.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/text_sink.hpp"

namespace pairqual {

class FileDescriptor {
 public:
  FileDescriptor() = default;
  explicit FileDescriptor(int number) : number_{number} {}
  FileDescriptor(FileDescriptor&& from) noexcept : number_{std::exchange(from.number_, -1)} {}
  FileDescriptor& operator=(FileDescriptor&& from) noexcept {
    std::swap(number_, from.number_);
    return *this;
  }
  ~FileDescriptor();

  [[nodiscard]] int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

 private:
  int number_ = -1;
};

// strerror, safe in any thread.
std::string error_text(int error_number);

// Nothing if it cannot be read; errno then says why.
std::optional<std::string> try_read_file(const std::filesystem::path& path);
// A file that the user named. Throws InputError.
std::string read_input_file(const std::filesystem::path& path);
// The trimmed first line, as sysfs holds values. Nothing if it is unreadable or empty.
std::optional<std::string> read_first_line(const std::filesystem::path& path);
// The same as a whole number.
std::optional<std::uint64_t> read_number(const std::filesystem::path& path);
// Empty if it cannot be read.
std::vector<std::string> read_lines(const std::filesystem::path& path);
// The names in a folder, in natural order. Empty if it cannot be read.
std::vector<std::string> list_folder(const std::filesystem::path& path);

// Writes all of `content` to a descriptor. `path` only names it in the error.
void write_all(int descriptor, std::string_view content, const std::filesystem::path& path);
// Readers see the old content or the new, never a part, even after a power loss.
void write_file_atomically(const std::filesystem::path& path, std::string_view content);
// The same, for content that `produce` hands over in pieces.
void stream_file_atomically(const std::filesystem::path& path,
                            const std::function<void(const TextSink&)>& produce);

}  // namespace pairqual
