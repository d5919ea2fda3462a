// A card's memory, as a verbs device uses it.
#pragma once

#include <infiniband/verbs.h>

#include "harness/memory/memory.hpp"

namespace pairqual {

struct CardRegion {
  ibv_mr* mr = nullptr;
  std::string_view route;
};

// By a peer-memory module, or else by dma-buf. Requests give the card's own addresses either way.
// A refusal is the environment's error.
Result<CardRegion> register_card_memory(ibv_pd* pd, const Block& block, unsigned access);

// As ibv_create_qp, for a queue pair whose buffers the processor cannot touch.
ibv_qp* create_qp_for_card_memory(ibv_pd* pd, ibv_qp_init_attr* wanted);

}  // namespace pairqual
