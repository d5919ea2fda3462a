#include "base/json_writer.hpp"

#include <fmt/compile.h>
#include <fmt/format.h>
#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>
#include <vector>

namespace pairqual {

namespace {

using JsonTree = nlohmann::ordered_json;

std::string text_of(const JsonTree& tree) {
  return tree.dump(2, ' ', false, JsonTree::error_handler_t::replace);
}

class DocumentWriter final : public JsonWriter {
 public:
  void open_object() override { open_.push_back(&(*next_ = JsonTree::object())); }
  void open_list(std::size_t /*size*/) override { open_.push_back(&(*next_ = JsonTree::array())); }
  void start_member(std::size_t depth, std::string_view key) override {
    next_ = &parent_at(depth)[std::string{key}];
  }
  void start_element(std::size_t depth) override { next_ = &parent_at(depth).emplace_back(); }
  void write(bool value) override { *next_ = value; }
  void write(std::int64_t value) override { *next_ = value; }
  void write(std::uint64_t value) override { *next_ = value; }
  void write(double value) override { *next_ = value; }
  void write(std::string_view value) override { *next_ = value; }
  std::string finish() override { return text_of(root_); }

 private:
  JsonTree& parent_at(std::size_t depth) {
    open_.resize(depth + 1);
    return *open_.back();
  }

  JsonTree root_;
  JsonTree* next_ = &root_;
  std::vector<JsonTree*> open_;
};

// Indenting within the entries of a longer list would double a large file, and help nobody.
constexpr std::size_t longest_indented_list = 4096;
constexpr std::size_t piece_bytes = std::size_t{1} << 16U;

constexpr auto needs_care = [] {
  std::array<bool, 256> table{};
  for (std::size_t byte = 0; byte < table.size(); ++byte) {
    table[byte] = byte < 0x20 || byte >= 0x80 || byte == '"' || byte == '\\';
  }
  return table;
}();

class StreamWriter final : public JsonWriter {
 public:
  explicit StreamWriter(const TextSink* sink) : sink_{sink} { open_.reserve(8); }

  void open_object() override { open('{', '}', false); }
  void open_list(std::size_t size) override { open('[', ']', size > longest_indented_list); }

  void start_element(std::size_t depth) override {
    close_until(depth + 1);
    if (sink_ != nullptr && text_.size() >= piece_bytes) {
      (*sink_)({text_.data(), text_.size()});
      text_.clear();
    }
    Open& parent = open_.back();
    if (parent.has_entries) text_.push_back(',');
    parent.has_entries = true;
    if (parent.entries_on_own_lines) new_line();
  }

  void start_member(std::size_t depth, std::string_view key) override {
    start_element(depth);
    write(key);
    text_.push_back(':');
    if (open_.back().entries_on_own_lines) text_.push_back(' ');
  }

  void write(bool value) override { append(value ? "true" : "false"); }
  void write(std::int64_t value) override { append(fmt::format_int{value}); }
  void write(std::uint64_t value) override { append(fmt::format_int{value}); }

  void write(double value) override {
    if (!std::isfinite(value)) {
      append("null");
      return;
    }
    std::array<char, 32> buffer{};
    const std::string_view digits{buffer.data(),
                                  fmt::format_to(buffer.data(), FMT_COMPILE("{}"), value)};
    append(digits);
    if (std::ranges::none_of(digits, [](char c) { return c == '.' || c == 'e'; })) append(".0");
  }

  void write(std::string_view value) override {
    bool careful = false;
    for (const char c : value) careful |= needs_care[static_cast<unsigned char>(c)];
    if (careful) {
      append(text_of(JsonTree(value)));
      return;
    }
    text_.push_back('"');
    append(value);
    text_.push_back('"');
  }

  std::string finish() override {
    close_until(0);
    return fmt::to_string(text_);
  }

 private:
  struct Open {
    char closer = 0;
    bool has_entries = false;
    bool entries_on_own_lines = false;
    bool indents_within_entries = false;
  };

  void append(std::string_view text) { text_.append(text); }
  void append(const fmt::format_int& digits) { append({digits.data(), digits.size()}); }

  void open(char opener, char closer, bool long_list) {
    const bool indented = open_.empty() ? sink_ != nullptr : open_.back().indents_within_entries;
    text_.push_back(opener);
    open_.push_back({.closer = closer,
                     .entries_on_own_lines = indented,
                     .indents_within_entries = indented && !long_list});
  }

  void close_until(std::size_t still_open) {
    while (open_.size() > still_open) {
      const Open last = open_.back();
      open_.pop_back();
      if (last.has_entries && last.entries_on_own_lines) new_line();
      text_.push_back(last.closer);
    }
  }

  void new_line() {
    text_.push_back('\n');
    std::fill_n(std::back_inserter(text_), 2 * open_.size(), ' ');
  }

  const TextSink* sink_;
  fmt::memory_buffer text_;
  std::vector<Open> open_;
};

}  // namespace

std::unique_ptr<JsonWriter> make_document_writer() {
  return std::make_unique<DocumentWriter>();
}

std::unique_ptr<JsonWriter> make_stream_writer(const TextSink* sink) {
  return std::make_unique<StreamWriter>(sink);
}

}  // namespace pairqual
