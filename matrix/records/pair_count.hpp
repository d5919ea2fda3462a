// How pairs are counted for people. A pair is directed: A -> B and B -> A are two pairs. A result
// with no direction, A <-> B, is an undirected pair, and the two kinds are never added up.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace pairqual {

struct PairCount {
  std::uint64_t directed = 0;
  std::uint64_t undirected = 0;

  void add(bool is_directed) { ++(is_directed ? directed : undirected); }
  [[nodiscard]] std::uint64_t total() const { return directed + undirected; }
  // "2 pairs and 1 undirected pair". With the adjective "more ": "2 more pairs".
  [[nodiscard]] std::string text(std::string_view adjective = "") const;
};

// "1 pair", "3 undirected pairs".
std::string count_pairs(std::uint64_t count, bool directed, std::string_view adjective = "");

// "1,047,552".
std::string grouped(std::uint64_t number);

// "A -> B", or "A <-> B" where there is no direction.
std::string pair_name(std::string_view initiator, std::string_view target, bool directed);
std::string pair_name(const auto& record) {
  return pair_name(record.initiator, record.target, record.directed);
}

}  // namespace pairqual
