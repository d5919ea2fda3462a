#include "matrix/records/pair_count.hpp"

#include <fmt/format.h>

namespace pairqual {

std::string PairCount::text(std::string_view adjective) const {
  if (undirected == 0) return count_pairs(directed, true, adjective);
  return (directed == 0 ? "" : count_pairs(directed, true, adjective) + " and ") +
         count_pairs(undirected, false, adjective);
}

std::string count_pairs(std::uint64_t count, bool directed, std::string_view adjective) {
  return fmt::format("{} {}{}pair{}", grouped(count), adjective, directed ? "" : "undirected ",
                     count == 1 ? "" : "s");
}

std::string grouped(std::uint64_t number) {
  if (number < 1000) return std::to_string(number);
  return fmt::format("{},{:03}", grouped(number / 1000), number % 1000);
}

std::string pair_name(std::string_view initiator, std::string_view target, bool directed) {
  return fmt::format("{} {} {}", initiator, directed ? "->" : "<->", target);
}

}  // namespace pairqual
