#include "reports/input/text_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "base/files.hpp"
#include "base/text.hpp"

namespace pairqual {
namespace {

using namespace std::string_view_literals;

void refuse_binary(std::string_view bytes) {
  for (const auto& [magic, problem] : {
           std::pair{"PK\3\4"sv, "it is a workbook or a ZIP archive; save it as CSV, or unpack it"},
           {"\xD0\xCF\x11\xE0"sv, "it is an Excel workbook; save it as CSV"},
           {"\x1F\x8B"sv, "it is compressed with gzip; unpack it"},
           {"\177ELF"sv, "it is a program, not a text file"},
       }) {
    if (bytes.starts_with(magic)) throw InputError(problem);
  }
}

// A byte-order mark can stand anywhere, because files get concatenated.
std::string tidied(std::string_view text) {
  std::string tidy;
  tidy.reserve(text.size());
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '\r') {
      if (!text.substr(at + 1).starts_with('\n')) tidy += '\n';
    } else if (c == byte_order_mark[0] && text.substr(at).starts_with(byte_order_mark)) {
      at += byte_order_mark.size() - 1;
    } else if (c == '\33' && text.substr(at + 1).starts_with('[')) {
      at = std::min(text.find_first_not_of("0123456789;?", at + 2), text.size());
      if (at < text.size() && text[at] < '@') --at;
    } else if (c != '\0') {
      tidy += c;
    }
  }
  return tidy;
}

}  // namespace

TextFile read_text_file(const std::filesystem::path& path) {
  TextFile file = read_doubtful_text_file(path, {});
  if (file.doubtful_line == 0) return file;
  throw in_file(path, LineError{file.doubtful_line,
                                "cannot tell the encoding of this text. Save the file as UTF-8. "
                                "For Chinese text: iconv -f GB18030 -t UTF-8 OLD > NEW"});
}

TextFile read_doubtful_text_file(const std::filesystem::path& path, const std::string& encoding) {
  try {
    return doubtful_text_of(read_bounded(path), encoding);
  } catch (const InputError& error) {
    throw in_file(path, error);
  }
}

// A pipe has no size, so the bound is kept while reading too.
std::string read_bounded(const std::filesystem::path& path) {
  const FileDescriptor file{open(path.c_str(), O_RDONLY | O_CLOEXEC)};
  struct stat status {};
  if (!file || fstat(file.get(), &status) != 0) throw InputError(error_text(errno));
  std::string bytes;
  std::array<char, 65536> block;
  while (std::max<std::uint64_t>(status.st_size, bytes.size()) <= largest_text_file_bytes) {
    const ssize_t count = read(file.get(), block.data(), block.size());
    if (count == 0) return bytes;
    if (count > 0) bytes.append(block.data(), static_cast<std::size_t>(count));
    if (count < 0 && errno != EINTR) throw InputError(error_text(errno));
  }
  throw InputError(fmt::format("it is larger than {}; split it into smaller files",
                               format_size(largest_text_file_bytes)));
}

TextFile doubtful_text_of(std::string bytes, const std::string& encoding) {
  refuse_binary(bytes);
  TextFile file = decode_text(std::move(bytes), encoding);
  file.text = tidied(file.text);
  return file;
}

LineError::LineError(std::size_t line, std::string_view problem)
    : InputError{fmt::format("{}: {}", line, problem)} {}

InputError in_file(const std::filesystem::path& path, const InputError& error) {
  const bool has_line = dynamic_cast<const LineError*>(&error) != nullptr;
  return InputError{fmt::format("{}:{}{}", path.string(), has_line ? "" : " ", error.what())};
}

std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  return line;
}

std::string excerpt(std::string_view text, std::size_t max_bytes) {
  text = trim(text);
  const std::string_view line = trim(take_line(text));
  if (line.size() <= max_bytes) return std::string{line};
  const auto continues_character = [&] { return (line[max_bytes] & 0xC0) == 0x80; };
  while (max_bytes > 0 && continues_character()) --max_bytes;
  return fmt::format("{}...", line.substr(0, max_bytes));
}

}  // namespace pairqual
