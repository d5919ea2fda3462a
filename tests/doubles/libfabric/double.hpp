// A libfabric.so.1 that plays one host with three EFA or Slingshot cards. Its rules come from
// fi_efa(7), fi_cxi(7), fi_mr(3) and the two providers' source. It has never been compared with a
// real card. Where a provider has a choice, it takes the one that is hardest for its caller. It
// serves one thread.
//
//   FABRIC_DOUBLE          cxi, efa, or efa-direct for an EFA that has only that fabric
//   FABRIC_DOUBLE_OLD      if set, the library is 1.17 and not 2.6
//   FABRIC_DOUBLE_RDMA     what an EFA card can do by itself: "read,write" (default), "read" or ""
//   FABRIC_DOUBLE_FAULT    KIND:FROM:TO, between cards. `silent` loses all requests, `unreachable`
//                          ends them with an error, `swallowed` with success, and `wrong-key`
//                          changes their keys. `rdma` loses only the card's own RDMA
//   FABRIC_DOUBLE_HMEM     `cuda`: it has FI_HMEM, for addresses that the host can touch.
//                          `claimed`: it says so, but was built without CUDA
//   FABRIC_DOUBLE_REFUSES  a function that finds no memory
//   FABRIC_DOUBLE_LOG      a file that gets "broken: RULE" for each rule that the caller breaks,
//                          and "OPERATION by ROUTE" for each way that its data goes
#pragma once

#include <rdma/fabric.h>
#include <rdma/fi_atomic.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_rma.h>

#include <algorithm>
#include <deque>
#include <list>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "tests/doubles/libfabric/link.hpp"

namespace fabric_double {

enum class Model : std::uint8_t { efa_direct, efa, cxi };

inline constexpr std::size_t efa_packet_bytes = 8928;

// The variables, as they were at the first fi_getinfo.
struct Host {
  bool slingshot = false;
  bool old = false;
  bool rdma_read = false;
  bool rdma_write = false;
  bool shared_memory = true;
  std::string use_device_rdma;
  std::string fault;
  std::string refuses;
};
const Host& host();

// Each line is written once by a process.
void note(const std::string& line);
// Notes it, and gives the negative error.
int broken(const std::string& rule, int error = FI_EINVAL);

struct Fabric : fid_fabric {
  Model model = Model::efa;
  int domains = 0;
};

struct Region;

struct Domain : fid_domain {
  Fabric* fabric = nullptr;
  std::uint32_t card = 0;
  int mr_mode = 0;
  std::vector<Region*> regions;
  int others = 0;  // its endpoints, queues and address vectors

  [[nodiscard]] Model model() const { return fabric->model; }
};

struct Endpoint;

struct Region : fid_mr {
  Domain* domain = nullptr;
  char* start = nullptr;
  std::size_t bytes = 0;
  std::uint64_t access = 0;
  std::uint64_t key_once_enabled = 0;
  Endpoint* endpoint = nullptr;
};

struct AddressVector : fid_av {
  Domain* domain = nullptr;
  std::vector<Name> names;  // a removed one is empty
  int users = 0;
};

struct CompletionQueue : fid_cq {
  Domain* domain = nullptr;
  std::size_t entry_bytes = 0;
  std::deque<fi_cq_err_entry> entries;
  std::set<Endpoint*> endpoints;
};

// A request or a receive that has not completed.
struct Posted {
  void* context = nullptr;
  std::uint64_t kind = 0;  // the flags of its completion
  std::vector<iovec> local;
};

struct Endpoint : fid_ep {
  Domain* domain = nullptr;
  std::uint64_t caps = 0;
  fi_tx_attr limits{};
  std::size_t receive_depth = 0;
  bool shared_memory = false;
  bool device_rdma = false;
  AddressVector* peers = nullptr;
  CompletionQueue* sent = nullptr;
  CompletionQueue* received = nullptr;
  Name name;
  Listener listener;  // open once it is enabled

  std::uint64_t requests_made = 0;
  std::map<std::uint64_t, Posted> requests;
  std::deque<Posted> receives;
  std::deque<Packet> unsent;       // posted since the last poll
  std::deque<Packet> unexpected;   // messages that found no receive
  std::deque<Packet> not_visible;  // writes that have completed, and are not in memory yet
  std::map<Name, Link> outgoing;
  std::list<Link> incoming;

  [[nodiscard]] bool emulates(Operation operation) const;
  // The most bytes of one operation, and the most with FI_INJECT.
  [[nodiscard]] std::size_t most_bytes(Operation operation) const;
  [[nodiscard]] std::size_t most_injected(Operation operation) const;
};

std::uint32_t card_of(std::string_view domain_name);
// Whether the launcher's variables give this process a service on the Slingshot card.
bool has_service(std::uint32_t card);
// EFA's default, or the user's choice. Aborts if that asks for what the card lacks.
bool wants_device_rdma(std::uint32_t api_version);

void add_posts(Endpoint& endpoint);
int query_atomic(fid_domain* domain, fi_datatype type, fi_op op, fi_atomic_attr* attr,
                 std::uint64_t flags);
// Nothing moves, at either end, except in this call.
void progress(Endpoint& endpoint);

}  // namespace fabric_double
