// uchardet names the encoding and iconv converts it.
#include "reports/input/encodings.hpp"

#include <fmt/format.h>
#include <iconv.h>
#include <re2/re2.h>
#include <uchardet.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <memory>
#include <utility>

#include "base/enum_names.hpp"
#include "base/sorted.hpp"
#include "base/text.hpp"
#include "reports/input/text_file.hpp"

namespace pairqual {
namespace {

// A byte that the encoding does not allow becomes U+FFFD, and makes its line doubtful.
DecodedText convert(std::string& bytes, const std::string& encoding) {
  iconv_t opened = iconv_open("UTF-8", encoding.c_str());
  if (opened == reinterpret_cast<iconv_t>(-1)) {
    throw InputError(fmt::format("unknown encoding '{}'; iconv --list shows the names", encoding));
  }
  const std::unique_ptr<void, int (*)(iconv_t)> converter{opened, iconv_close};
  DecodedText decoded;
  decoded.text.reserve(bytes.size());
  char* from = bytes.data();
  std::array<char, 65536> block;
  for (std::size_t left = bytes.size(); left > 0;) {
    char* to = block.data();
    std::size_t room = block.size();
    const bool stuck = iconv(opened, &from, &left, &to, &room) == SIZE_MAX && errno != E2BIG;
    decoded.text.append(block.data(), to);
    if (!stuck) continue;
    if (decoded.doubtful_line == 0)
      decoded.doubtful_line = 1 + std::ranges::count(decoded.text, '\n');
    decoded.text += replacement_character;
    ++from;
    --left;
  }
  return decoded;
}

std::string detect(std::string_view bytes) {
  const std::unique_ptr<uchardet, void (*)(uchardet_t)> detector{uchardet_new(), uchardet_delete};
  uchardet_handle_data(detector.get(), bytes.data(), bytes.size());
  uchardet_data_end(detector.get());
  return uchardet_get_charset(detector.get());
}

// What the file says of itself: by a byte-order mark, by the zero bytes of UTF-16, or as XML does.
std::string stated_encoding(const std::string& bytes) {
  std::string start = bytes.substr(0, 4);
  if (std::string name = detect(start); name == "UTF-16" || name == "UTF-32") return name;
  for (char& c : start) c = c == '\0' ? '0' : 'x';
  if (start == "x0x0" || start == "0x0x") {
    return bytes.size() % 2 != 0 ? "" : start[0] == 'x' ? "UTF-16LE" : "UTF-16BE";
  }
  static const RE2 declaration{R"(^<\?xml[^>]*encoding\s*=\s*["']([^"'>]+))", RE2::Latin1};
  std::string name;
  RE2::PartialMatch(bytes, declaration, &name);
  return lower_case(name).starts_with("utf") || valid_utf8(bytes) == bytes ? "" : name;
}

// On a few words uchardet is often wrong: it takes "café" for Polish, and "超时" in GBK for
// Windows-1252. So text is Western unless it has four non-ASCII bytes in a row, as a Chinese word
// has. Rows of umlauts, dashes or dots do not count.
DecodedText guess(std::string& bytes) {
  static const RE2 word{
      fmt::format("{0}{1}{1}{1}|{1}{0}{1}{1}|{1}{1}{0}{1}|{1}{1}{1}{0}",
                  R"([^\x00-\x7f\xc4\xd6\xdc\xdf\xe4\xf6\xfc\x85\x95-\x97\xab\xb7\xbb])",
                  R"([\x80-\xff])"),
      RE2::Latin1};
  DecodedText western{convert(bytes, "WINDOWS-1252").text, "Windows-1252"};
  re2::StringPiece rest{bytes};
  if (!RE2::FindAndConsume(&rest, word)) return western;
  const std::string name = detect(bytes);
  if (contains(names("BIG5", "SHIFT_JIS", "EUC-JP", "UHC"), name)) {
    western.doubtful_line = 1 + std::count(std::as_const(bytes).data(), rest.data(), '\n');
    return western;
  }
  // Unless uchardet is sure, only the common characters count.
  DecodedText chinese = convert(bytes, name == "GB18030" ? name : "GB2312");
  return chinese.doubtful_line == 0 ? DecodedText{std::move(chinese.text), "GBK"} : western;
}

// Some GBK is valid UTF-8 by chance: "状态" reads as a Hebrew sign and an accent, with no letter.
bool is_gbk_although_utf8(const std::string& bytes) {
  static const RE2 also_gbk{R"((?:[\x00-\x7f]|[\xa1-\xf7][\xa1-\xfe])*)", RE2::Latin1};
  static const RE2 rare_character_in_pair{
      fmt::format(R"({0}.[\xc3-\xd7]|[\xc2-\xd7].{0})", R"([\xc7-\xcd\xcf\xd1-\xd4\xd6])"),
      RE2::Latin1};
  return RE2::PartialMatch(bytes, rare_character_in_pair) && RE2::FullMatch(bytes, also_gbk);
}

}  // namespace

DecodedText decode_text(std::string bytes, std::string encoding) {
  if (encoding.empty()) encoding = stated_encoding(bytes);
  if (!encoding.empty()) {
    DecodedText named = convert(bytes, encoding);
    if (named.doubtful_line == 0) return named;
    throw LineError(named.doubtful_line, fmt::format("the text is not valid {}", encoding));
  }
  std::string utf8 = valid_utf8(bytes);
  const std::size_t bad_bytes = (utf8.size() - bytes.size()) / (replacement_character.size() - 1);
  // A log that was cut in the middle of a character is still UTF-8.
  const auto non_ascii = std::ranges::count_if(bytes, [](unsigned char c) { return c > 127; });
  if (!bytes.starts_with(byte_order_mark)) {
    if (std::cmp_greater_equal(bad_bytes * 10, non_ascii) && bad_bytes > 0) return guess(bytes);
    if (non_ascii > 0 && is_gbk_although_utf8(bytes)) return {convert(bytes, "GBK").text, "GBK"};
  }
  return {std::move(utf8), bad_bytes == 0 ? "" : "UTF-8 with some bad bytes"};
}

}  // namespace pairqual
