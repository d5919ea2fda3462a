#include "matrix/findings/wrong_neighbour.hpp"

#include <fmt/format.h>

#include "base/text.hpp"

namespace pairqual {
namespace {

constexpr std::string_view neighbour_phrase = "the neighbour entry for";

}  // namespace

std::string wrong_neighbours(const Evidence& evidence) {
  std::string text;
  for (const End end : both_ends) {
    const std::optional<RouteEvidence>& route = evidence.ends[end].route;
    if (!route || !route->neighbour_is_not_the_peer) continue;
    text += fmt::format("; on {} of {}, {} {} holds {}, which is not the peer's ({})",
                        route->netdev, evidence.ends[end].device, neighbour_phrase,
                        route->destination, route->neighbour_mac, route->peer_mac);
  }
  return text;
}

std::vector<std::string> wrong_neighbours_in(std::string_view reason) {
  std::vector<std::string> sentences;
  for (const std::string& part : split(reason, ';')) {
    if (part.find(neighbour_phrase) != std::string::npos) sentences.emplace_back(trim(part));
  }
  return sentences;
}

}  // namespace pairqual
