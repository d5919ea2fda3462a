// A parsed JSON text, as a flat table of values. Use it through base/json.hpp.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace pairqual {

// It keeps its memory from one text to the next.
class JsonReader {
 public:
  // Of an object or a list: `count` nodes, from `first` on.
  struct Entries {
    bool is_list = false;
    std::size_t first = 0;
    std::size_t count = 0;
  };
  // A whole number is signed only if it is negative.
  using Value = std::variant<std::nullptr_t, bool, std::int64_t, std::uint64_t, double,
                             std::string_view, Entries>;
  struct Node {
    std::string_view key;  // within an object
    Value value;
  };

  // Each gives the root, which lasts until the next call on this thread. They throw InputError.
  const Node& parse_document(std::string_view text);  // with nlohmann/json
  const Node& parse_line(std::string_view text);      // with simdjson

  [[nodiscard]] const Node& operator[](std::size_t index) const { return nodes_[index]; }
  // The last member with this key, or null.
  [[nodiscard]] const Node* find(std::string_view key, const Entries& object) const;

 private:
  struct DocumentEvents;
  struct LineWalk;

  void clear();
  void add(Value value) { pending_.push_back({next_key_, value}); }
  void open(bool is_list);
  void close();

  std::vector<Node> nodes_;
  std::vector<unsigned char> key_hashes_;  // by node, so that memrchr can do the searching
  std::vector<Node> pending_;              // the open objects and lists, each before its entries
  std::vector<std::size_t> open_;          // their places in `pending_`
  std::string_view next_key_;
  std::deque<std::string> strings_;  // of a document
};

}  // namespace pairqual
