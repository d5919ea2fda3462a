// uchardet names the encoding and iconv converts it. On a few words uchardet is often wrong: it
// takes "café" for Polish, and "超时" in GBK for Windows-1252. So it is asked only about text that
// cannot be Western, and believed only about East Asian encodings, for which it wants evidence.
#include "reports/input/encodings.hpp"

#include <fmt/core.h>
#include <iconv.h>
#include <re2/re2.h>
#include <uchardet.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <memory>
#include <set>
#include <utility>

#include "base/text.hpp"
#include "reports/input/text_file.hpp"

namespace pairqual {
namespace {

bool is_non_ascii(char c) {
  return static_cast<unsigned char>(c) > 127;
}

std::size_t line_after(std::string_view before) {
  return 1 + std::ranges::count(before, '\n');
}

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
    if (decoded.doubtful_line == 0) decoded.doubtful_line = line_after(decoded.text);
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

// uchardet knows the byte-order marks. Without one, the first characters' zero bytes tell.
std::string wide_encoding_of(std::string_view bytes) {
  std::string start{bytes.substr(0, 4)};
  if (std::string name = detect(start); name == "UTF-16" || name == "UTF-32") return name;
  if (bytes.size() % 2 != 0) return {};
  for (char& c : start) c = c == '\0' ? '0' : 'x';
  if (start == "x0x0" || start == "0x0x") return start[0] == 'x' ? "UTF-16LE" : "UTF-16BE";
  if (start == "x000" || start == "000x") return start[0] == 'x' ? "UTF-32LE" : "UTF-32BE";
  return {};
}

std::string xml_encoding_of(const std::string& bytes) {
  static const RE2 declaration{R"(^<\?xml[^>]*encoding\s*=\s*["']([^"'>]+))", RE2::Latin1};
  std::string name;
  RE2::PartialMatch(bytes, declaration, &name);
  return lower_case(name).starts_with("utf") ? "" : name;
}

// Some GBK is valid UTF-8 by chance: "未知" reads as a Greek letter with a Hebrew accent.
std::size_t line_of_gbk_in_utf8(const std::string& text) {
  static const RE2 also_gbk{R"((?:[\x00-\x7f]|[\xc2-\xd7][\xa1-\xbf])*)", RE2::Latin1};
  static const RE2 rare_letter_in_pair{
      R"(([\xc7-\xcd\xcf\xd1-\xd4\xd6].[\xc3-\xd7]|[\xc2-\xd7].[\xc7-\xcd\xcf\xd1-\xd4\xd6]))",
      RE2::Latin1};
  re2::StringPiece pair;
  if (!RE2::FullMatch(text, also_gbk) || !RE2::PartialMatch(text, rare_letter_in_pair, &pair)) {
    return 0;
  }
  return line_after({text.data(), pair.data()});
}

// Whether Western languages put these non-ASCII characters side by side. The run comes with the
// ASCII character before it and the one after it.
bool is_western(const std::string& run) {
  static const RE2 western{fmt::format(
      R"(.{mark}*(?:[^\x00-\x7f]|Þ?{lower}{{2,5}}|Þ{lower}|[ÄÖÜäöüßÅÆØåæø]+)?{mark}*.)"  // Größe
      R"(|.{mark}*[¿¡]*{upper}?{lower}{{0,2}}[a-z]|.{mark}*[¿¡]+{upper}?[A-Z])"  // ¿Él, Ääni
      R"(|[A-Z]{upper}{{2,3}}{mark}*.|.{mark}*{upper}{{2,3}}[A-Z])"              // AÇÃO
      R"(|[A-Za-z](?:{lower}{{1,2}}|{upper})[®©°´]{mark}*.)"                     // Nestlé®
      R"(|.{mark}*(?:[°±²³µ·¼½¾×Ø]{{2}}|§+|·+){mark}*.)",                        // m³·s
      fmt::arg("mark", "[€‚„‘“”•™‹›«»]"), fmt::arg("lower", "[ß-öø-ÿœšž]"),
      fmt::arg("upper", "[À-ÖØ-ßŒŠŽ]"))};
  return RE2::FullMatch(run, western);
}

// In Windows-1252, other scripts come out as runs such as "³¬Ê±". A few odd runs among many usual
// ones prove nothing, and comments do not matter.
std::size_t first_foreign_line(std::string_view text) {
  static const RE2 comment{R"(^\s*#\D)"};
  static const RE2 word_break{R"([\xa0–—…’])"};
  std::size_t first = 0;
  std::ptrdiff_t all_bytes = 0;
  std::ptrdiff_t foreign_bytes = 0;
  for (std::size_t number = 1; !text.empty(); ++number) {
    std::string line = fmt::format(" {} ", take_line(text));
    if (std::ranges::none_of(line, is_non_ascii) || RE2::PartialMatch(line, comment)) continue;
    RE2::GlobalReplace(&line, word_break, " ");
    for (auto end = line.begin();;) {
      const auto begin = std::find_if(end, line.end(), is_non_ascii);
      if (begin == line.end()) break;
      end = std::find_if_not(begin, line.end(), is_non_ascii);
      all_bytes += end - begin;
      if (is_western({begin - 1, end + 1})) continue;
      foreign_bytes += end - begin;
      if (first == 0) first = number;
    }
  }
  return foreign_bytes * 4 > all_bytes ? first : 0;
}

// Each word counts once: a table repeats its few words, and uchardet would take that for evidence.
std::string east_asian_encoding_of(const std::string& bytes) {
  static const RE2 next_word{R"(([\x80-\xff][\x40-\xff]*))", RE2::Latin1};
  std::set<std::string> words;
  re2::StringPiece rest{bytes};
  for (std::string word; words.size() < 1000 && RE2::FindAndConsume(&rest, next_word, &word);) {
    words.insert(word);
  }
  const std::string name = detect(join(words, " "));
  if (name == "SHIFT_JIS") return "CP932";  // as Windows writes it, where '\' is no yen sign
  return name == "GB18030" || name == "BIG5" || name == "UHC" ? name : "";
}

DecodedText guess(std::string& bytes) {
  if (bytes.starts_with(byte_order_mark)) bytes.erase(0, byte_order_mark.size());
  DecodedText western{convert(bytes, "WINDOWS-1252").text, "Windows-1252"};
  western.doubtful_line = first_foreign_line(western.text);
  const std::string name = western.doubtful_line == 0 ? "" : east_asian_encoding_of(bytes);
  if (name.empty()) return western;
  DecodedText asian = convert(bytes, name);
  asian.guessed_encoding = name;
  return asian.doubtful_line == 0 ? std::move(asian) : std::move(western);
}

}  // namespace

DecodedText decode_text(std::string bytes, std::string encoding) {
  if (encoding.empty()) encoding = wide_encoding_of(bytes);
  if (encoding.empty()) {
    DecodedText utf8{valid_utf8(bytes)};
    const std::size_t bad_bytes =
        (utf8.text.size() - bytes.size()) / (replacement_character.size() - 1);
    if (bad_bytes == 0) {
      utf8.doubtful_line = line_of_gbk_in_utf8(bytes);
      return utf8;
    }
    encoding = xml_encoding_of(bytes);
    // A log cut in the middle of a character is still UTF-8.
    if (encoding.empty() &&
        std::cmp_less(bad_bytes * 10, std::ranges::count_if(bytes, is_non_ascii))) {
      return {std::move(utf8.text), "UTF-8 with some bad bytes"};
    }
  }
  if (encoding.empty()) return guess(bytes);
  DecodedText named = convert(bytes, encoding);
  if (named.doubtful_line == 0) return named;
  throw LineError(named.doubtful_line, fmt::format("the text is not valid {}", encoding));
}

}  // namespace pairqual
