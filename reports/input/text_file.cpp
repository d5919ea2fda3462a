#include "reports/input/text_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <iconv.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <memory>

#include "base/files.hpp"
#include "base/text.hpp"

namespace pairqual {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view utf8_mark = "\xEF\xBB\xBF";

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
  throw InputError(
      fmt::format("it is larger than {}; split it", format_size(largest_text_file_bytes)));
}

void refuse_binary(std::string_view bytes) {
  for (const auto& [magic, problem] : {
           std::pair{"PK\3\4"sv, "it is a workbook or a ZIP archive; save it as CSV, or unpack it"},
           {"\xD0\xCF\x11\xE0"sv, "it is an Excel workbook; save it as CSV"},
           {"\x1F\x8B"sv, "it is compressed with gzip; unpack it"},
           {"\177ELF"sv, "it is a program, not its results"},
       }) {
    if (bytes.starts_with(magic)) throw InputError(problem);
  }
}

// By the byte-order mark, or by where the zero bytes of the first characters lie.
std::string wide_encoding_of(std::string_view bytes) {
  if (bytes.starts_with("\xFF\xFE\0\0"sv)) return "UTF-32LE";
  if (bytes.starts_with("\0\0\xFE\xFF"sv)) return "UTF-32BE";
  if (bytes.starts_with("\xFF\xFE")) return "UTF-16LE";
  if (bytes.starts_with("\xFE\xFF")) return "UTF-16BE";
  if (bytes.size() < 4 || bytes.size() % 2 != 0) return {};
  if (bytes[0] != 0 && bytes[1] == 0 && bytes[2] != 0 && bytes[3] == 0) return "UTF-16LE";
  if (bytes[0] == 0 && bytes[1] != 0 && bytes[2] == 0 && bytes[3] != 0) return "UTF-16BE";
  return {};
}

std::string xml_encoding_of(std::string_view bytes) {
  if (!bytes.starts_with("<?xml")) return {};
  std::string_view declaration = bytes.substr(0, bytes.substr(0, 200).find("?>"));
  const std::size_t open = declaration.find_first_of("\"'", declaration.find("encoding"));
  if (open == std::string_view::npos) return {};
  declaration.remove_prefix(open + 1);
  const std::string name = lower_case(declaration.substr(0, declaration.find_first_of("\"'")));
  return name.starts_with("utf") ? "" : name;
}

struct Decoded {
  std::string text;
  std::size_t bad_bytes = 0;  // each became U+FFFD
  std::size_t first_bad_line = 0;
};

Decoded decode(std::string& bytes, const std::string& encoding) {
  iconv_t opened = iconv_open("UTF-8", encoding.c_str());
  if (opened == reinterpret_cast<iconv_t>(-1)) {
    throw InputError(fmt::format("unknown encoding '{}'; iconv --list names them", encoding));
  }
  const std::unique_ptr<void, int (*)(iconv_t)> converter{opened, iconv_close};
  Decoded decoded;
  decoded.text.reserve(bytes.size());
  char* from = bytes.data();
  std::array<char, 65536> block;
  for (std::size_t left = bytes.size(); left > 0;) {
    char* to = block.data();
    std::size_t room = block.size();
    const bool stuck = iconv(opened, &from, &left, &to, &room) == SIZE_MAX && errno != E2BIG;
    decoded.text.append(block.data(), to);
    if (!stuck) continue;
    if (decoded.bad_bytes++ == 0) {
      decoded.first_bad_line = 1 + std::ranges::count(decoded.text, '\n');
    }
    decoded.text += "\xEF\xBF\xBD";
    ++from;
    --left;
  }
  return decoded;
}

std::size_t count_non_ascii(std::string_view bytes) {
  return std::ranges::count_if(bytes, [](char c) { return static_cast<unsigned char>(c) > 127; });
}

// A byte-order mark can stand anywhere, because files get concatenated.
std::string tidied(std::string_view text) {
  std::string tidy;
  tidy.reserve(text.size());
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '\r') {
      if (!text.substr(at + 1).starts_with('\n')) tidy += '\n';
    } else if (c == utf8_mark[0] && text.substr(at).starts_with(utf8_mark)) {
      at += utf8_mark.size() - 1;
    } else if (c == '\33' && text.substr(at + 1).starts_with('[')) {
      at = std::min(text.find_first_not_of("0123456789;?", at + 2), text.size());
      if (at < text.size() && text[at] < '@') --at;
    } else if (c != '\0') {
      tidy += c;
    }
  }
  return tidy;
}

TextFile to_text(std::string bytes, std::string encoding) {
  refuse_binary(bytes);
  if (encoding.empty()) encoding = wide_encoding_of(bytes);
  const std::size_t non_ascii = count_non_ascii(bytes);
  if (encoding.empty() && non_ascii == 0) return {tidied(bytes)};
  if (encoding.empty()) {
    // A log cut in the middle of a character is still UTF-8.
    const Decoded utf8 = decode(bytes, "UTF-8");
    if (utf8.bad_bytes == 0) return {tidied(utf8.text)};
    encoding = xml_encoding_of(bytes);
    if (encoding.empty() && utf8.bad_bytes * 10 < non_ascii) return {tidied(utf8.text)};
    if (encoding.empty()) return {tidied(decode(bytes, "WINDOWS-1252").text), true};
  }
  const Decoded decoded = decode(bytes, encoding);
  if (decoded.bad_bytes > 0) {
    throw LineError(decoded.first_bad_line, fmt::format("the text is not valid {}", encoding));
  }
  return {tidied(decoded.text)};
}

}  // namespace

TextFile read_text_file(const std::filesystem::path& path, const std::string& encoding) {
  try {
    return to_text(read_bounded(path), encoding);
  } catch (const InputError& error) {
    throw in_file(path, error);
  }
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
