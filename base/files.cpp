#include "base/files.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <system_error>

#include "base/errors.hpp"
#include "base/text.hpp"

namespace pairqual {
namespace {

[[noreturn]] void throw_write_error(const std::filesystem::path& path) {
  const int cause = errno;
  throw EnvironmentError(fmt::format("cannot write {}: {}", path.string(), error_text(cause)));
}

}  // namespace

FileDescriptor::~FileDescriptor() {
  const int saved = errno;
  if (number_ >= 0) close(number_);
  errno = saved;
}

std::string error_text(int error_number) {
  return std::generic_category().message(error_number);
}

std::optional<std::string> try_read_file(const std::filesystem::path& path) {
  const FileDescriptor file{open(path.c_str(), O_RDONLY | O_CLOEXEC)};
  if (!file) return std::nullopt;
  std::string content;
  std::array<char, 16384> block;
  while (true) {
    const ssize_t count = read(file.get(), block.data(), block.size());
    if (count == 0) return content;
    if (count > 0) content.append(block.data(), static_cast<std::size_t>(count));
    if (count < 0 && errno != EINTR) return std::nullopt;
  }
}

std::string read_input_file(const std::filesystem::path& path) {
  if (auto content = try_read_file(path)) return std::move(*content);
  const int cause = errno;
  throw InputError(fmt::format("cannot read {}: {}", path.string(), error_text(cause)));
}

std::optional<std::string> read_first_line(const std::filesystem::path& path) {
  const auto content = try_read_file(path);
  if (!content) return std::nullopt;
  const std::string_view line = trim(std::string_view{*content}.substr(0, content->find('\n')));
  return line.empty() ? std::nullopt : std::optional{std::string{line}};
}

std::optional<std::uint64_t> read_number(const std::filesystem::path& path) {
  return to_number(read_first_line(path).value_or(""));
}

std::vector<std::string> read_lines(const std::filesystem::path& path) {
  return split(try_read_file(path).value_or(""), '\n');
}

std::vector<std::string> list_folder(const std::filesystem::path& path) {
  std::vector<std::string> entries;
  std::error_code error;
  for (std::filesystem::directory_iterator entry{path, error}, end; !error && entry != end;
       entry.increment(error)) {
    entries.push_back(entry->path().filename());
  }
  std::ranges::sort(entries, natural_less);
  return entries;
}

void write_all(int descriptor, std::string_view content, const std::filesystem::path& path) {
  while (!content.empty()) {
    const ssize_t count = write(descriptor, content.data(), content.size());
    if (count < 0 && errno == EAGAIN) {
      // Whoever shares the descriptor has made it non-blocking. This waits as write() would have.
      pollfd room{descriptor, POLLOUT, 0};
      poll(&room, 1, -1);
    } else if (count < 0 && errno != EINTR) {
      throw_write_error(path);
    }
    if (count > 0) content.remove_prefix(static_cast<std::size_t>(count));
  }
}

void write_file_atomically(const std::filesystem::path& path, std::string_view content) {
  stream_file_atomically(path, [&](const TextSink& sink) { sink(content); });
}

void stream_file_atomically(const std::filesystem::path& path,
                            const std::function<void(const TextSink&)>& produce) {
  const std::string draft = fmt::format("{}.{}.tmp", path.string(), getpid());
  const FileDescriptor file{open(draft.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666)};
  if (!file) throw_write_error(path);
  try {
    produce([&](std::string_view piece) { write_all(file.get(), piece, path); });
    if (fdatasync(file.get()) != 0 && errno != EINVAL) throw_write_error(path);
    if (rename(draft.c_str(), path.c_str()) != 0) throw_write_error(path);
  } catch (...) {
    unlink(draft.c_str());
    throw;
  }
}

}  // namespace pairqual
