#include "matrix/topology/link_layers.hpp"

#include "base/text.hpp"

namespace pairqual {

LinkLayer parse_link_layer(std::string_view text) {
  const std::string word = lower_case(trim(text));
  return word == "ib" ? LinkLayer::infiniband : parse_enum<LinkLayer>("link layer", word);
}

bool covers(LinkLayer layer, std::string_view recorded) {
  if (layer == LinkLayer::infiniband) return recorded == "InfiniBand";
  return (layer != LinkLayer::iwarp && recorded == "Ethernet") ||
         (layer != LinkLayer::roce && recorded == "iWARP");
}

}  // namespace pairqual
