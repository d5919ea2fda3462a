// Regions and RC queue pairs. What a peer must know of them is in a file that all processes map.
// The requester does both cards' work when it polls, and reaches into the responder's memory.
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstring>
#include <deque>
#include <fstream>
#include <unordered_map>
#include <utility>
#include <vector>

#include "tests/made_up_hosts/stand_in.hpp"

#undef ibv_reg_mr

namespace made_up {
namespace {

struct SharedRegion {
  std::atomic<std::uint32_t> number;  // its key; 0 while the slot is free
  const ibv_pd* domain;
  pid_t process;
  std::uint64_t address;
  std::uint64_t length;
  unsigned access;
};

struct Receive {
  ibv_sge memory;
  ibv_wc completion;
};

struct SharedQueue {
  std::atomic<std::uint32_t> number;
  std::atomic<ibv_qp_state> state;
  const ibv_pd* domain;
  pid_t process;
  Wiring wiring;
  ibv_qp_attr settings;
  std::uint16_t lid;  // 0 on Ethernet
  std::uint16_t pkey;
  ibv_gid gid;
  std::atomic<std::uint32_t> receives_posted;
  std::atomic<std::uint32_t> receives_filled;
  std::array<Receive, 1024> receives;
};

template <class Entry>
struct Table {
  std::atomic<std::uint32_t> last_number;
  std::array<Entry, 2048> entries;

  Entry* take() {
    for (std::size_t tried = 0; tried < entries.size(); ++tried) {
      const std::uint32_t number = ++last_number;
      Entry& entry = entries[number % entries.size()];
      if (std::uint32_t free = 0; entry.number.compare_exchange_strong(free, number)) return &entry;
    }
    errno = ENOMEM;
    return nullptr;
  }

  Entry* find(std::uint32_t number) {
    Entry& entry = entries[number % entries.size()];
    return number != 0 && entry.number == number ? &entry : nullptr;
  }
};

struct Cards {
  Table<SharedRegion> regions;
  Table<SharedQueue> queues;
};

Cards& cards() {
  static Cards* const shared = [] {
    const int file = open((host_folder() / "cards").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (file < 0 || ftruncate(file, sizeof(Cards)) != 0) std::abort();
    void* const memory = mmap(nullptr, sizeof(Cards), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (memory == MAP_FAILED || close(file) != 0) std::abort();
    return static_cast<Cards*>(memory);
  }();
  return *shared;
}

bool allows(const SharedQueue& queue, const ibv_sge& memory, unsigned access) {
  const SharedRegion* const region = cards().regions.find(memory.lkey);
  return region != nullptr && region->process == queue.process && region->domain == queue.domain &&
         (region->access & access) == access && memory.addr >= region->address &&
         memory.addr + memory.length <= region->address + region->length;
}

bool copy(bool outward, std::uint64_t near, pid_t process, std::uint64_t far, std::size_t bytes) {
  const iovec here{reinterpret_cast<void*>(near), bytes};
  const iovec there{reinterpret_cast<void*>(far), bytes};
  const auto call = outward ? process_vm_writev : process_vm_readv;
  return call(process, &here, 1, &there, 1, 0) == static_cast<ssize_t>(bytes);
}

struct Send {
  ibv_send_wr request;
  ibv_sge near;  // its segments, joined
  ibv_sge far;
  Time posted;
  Time due;
};

struct Queue {
  ibv_qp verbs;
  SharedQueue* shared;
  ibv_qp_cap capacity;
  std::deque<Send> sends;
  std::optional<Time> gives_up;  // set while the first send gets no answer
  bool is_held_up = false;       // by that, or by a peer with no receive posted
  std::uint32_t receives_polled = 0;
  // A bandwidth test sends the same buffers over and over. Only the first lap is copied. For each
  // request, this holds the first word that it wrote.
  std::unordered_map<std::uint64_t, std::uint64_t> copied;
  bool streams = false;  // its data changes, so all laps are copied, and the clock does not wait
  std::array<std::uint64_t, 2> bytes_by_ordering{};  // to and from strict and relaxed regions
};

std::vector<Queue*> own_queues;

void set_the_clock() {
  std::optional<Time> limit;
  for (const Queue* queue : own_queues) {
    if (queue->sends.empty() || queue->is_held_up || queue->verbs.state != IBV_QPS_RTS) continue;
    if (queue->streams) continue;
    const Send& next = queue->sends.front();
    const Time latest = next.due + (next.due - next.posted) / 16;  // so that polls find several
    limit = std::min(latest, limit.value_or(latest));
  }
  pace::wait_at(limit);
}

// A packet that any of these checks refuses is dropped without a word.
SharedQueue* responder_of(const SharedQueue& near) {
  SharedQueue* const far = cards().queues.find(near.settings.dest_qp_num);
  if (far == nullptr || (far->state != IBV_QPS_RTR && far->state != IBV_QPS_RTS)) return nullptr;
  const auto is_addressed = [](const SharedQueue& from, const SharedQueue& to) {
    const ibv_ah_attr& path = from.settings.ah_attr;
    return from.settings.dest_qp_num == to.number && (to.lid == 0 || path.dlid == to.lid) &&
           (path.is_global == 0 || std::ranges::equal(path.grh.dgid.raw, to.gid.raw));
  };
  constexpr unsigned full_member = 0x8000;
  const bool shares_partition = (near.pkey | full_member) == (far->pkey | full_member) &&
                                (near.pkey | far->pkey) > full_member;
  return near.wiring.fabric == far->wiring.fabric && is_addressed(near, *far) &&
                 is_addressed(*far, near) && shares_partition &&
                 near.settings.sq_psn == far->settings.rq_psn &&
                 near.settings.path_mtu == far->settings.path_mtu
             ? far
             : nullptr;
}

bool is_atomic(const ibv_send_wr& request) {
  return request.opcode == IBV_WR_ATOMIC_FETCH_AND_ADD ||
         request.opcode == IBV_WR_ATOMIC_CMP_AND_SWP;
}

bool is_repeated(Queue& queue, const Send& send, bool reads) {
  if (send.near.length < 4096) return false;
  std::uint64_t word = 0;
  if (!reads) std::memcpy(&word, reinterpret_cast<const void*>(send.near.addr), sizeof word);
  const auto [known, is_new] =
      queue.copied.try_emplace(send.near.addr * 31 + send.far.addr * 2 + (reads ? 1 : 0), word);
  queue.streams = queue.streams || known->second != word;
  return !is_new && !queue.streams;
}

ibv_wc_status access_memory(Queue& queue, const Send& send, const SharedQueue& far) {
  const ibv_send_wr& request = send.request;
  const bool reads = request.opcode == IBV_WR_RDMA_READ || is_atomic(request);
  const unsigned plain = reads ? IBV_ACCESS_REMOTE_READ : IBV_ACCESS_REMOTE_WRITE;
  const unsigned access = is_atomic(request) ? unsigned{IBV_ACCESS_REMOTE_ATOMIC} : plain;
  if (!allows(far, send.far, access) || (far.settings.qp_access_flags & access) == 0)
    return IBV_WC_REM_ACCESS_ERR;
  if (is_repeated(queue, send, reads)) return IBV_WC_SUCCESS;
  if (!copy(!reads, send.near.addr, far.process, send.far.addr, send.near.length))
    return IBV_WC_REM_OP_ERR;
  if (!is_atomic(request)) return IBV_WC_SUCCESS;
  std::uint64_t word = 0;
  std::memcpy(&word, reinterpret_cast<const void*>(send.near.addr), sizeof word);
  if (request.opcode == IBV_WR_ATOMIC_FETCH_AND_ADD) {
    word += request.wr.atomic.compare_add;
  } else if (word == request.wr.atomic.compare_add) {
    word = request.wr.atomic.swap;
  }
  return copy(true, reinterpret_cast<std::uintptr_t>(&word), far.process, send.far.addr,
              sizeof word)
             ? IBV_WC_SUCCESS
             : IBV_WC_REM_OP_ERR;
}

// Nothing, if it must be tried again.
std::optional<ibv_wc_status> carry_out(Queue& queue, const Send& send, Time now) {
  const ibv_wr_opcode opcode = send.request.opcode;
  const bool reads = opcode == IBV_WR_RDMA_READ || is_atomic(send.request);
  if (!allows(*queue.shared, send.near, reads ? IBV_ACCESS_LOCAL_WRITE : 0))
    return IBV_WC_LOC_PROT_ERR;
  SharedQueue* const far = responder_of(*queue.shared);
  if (far == nullptr) {
    const Wiring& wiring = queue.shared->wiring;
    const int timeout = std::max<int>(queue.shared->settings.timeout, wiring.least_timeout);
    const auto patience = Time{std::int64_t{4096} << timeout} * wiring.timeouts_to_give_up;
    if (!queue.gives_up) queue.gives_up = now + std::chrono::round<Time>(patience);
    return now < *queue.gives_up ? std::nullopt : std::optional{IBV_WC_RETRY_EXC_ERR};
  }
  queue.gives_up.reset();
  if (opcode != IBV_WR_SEND && opcode != IBV_WR_RDMA_WRITE_WITH_IMM)
    return access_memory(queue, send, *far);
  if (far->receives_filled == far->receives_posted) return std::nullopt;
  Receive& receive = far->receives[far->receives_filled % far->receives.size()];
  if (opcode == IBV_WR_RDMA_WRITE_WITH_IMM) {
    if (const ibv_wc_status status = access_memory(queue, send, *far)) return status;
    receive.completion.opcode = IBV_WC_RECV_RDMA_WITH_IMM;
    receive.completion.wc_flags = IBV_WC_WITH_IMM;
    receive.completion.imm_data = send.request.imm_data;
  } else if (send.near.length > receive.memory.length) {
    return IBV_WC_REM_INV_REQ_ERR;
  } else if (!allows(*far, receive.memory, IBV_ACCESS_LOCAL_WRITE) ||
             !copy(true, send.near.addr, far->process, receive.memory.addr, send.near.length)) {
    return IBV_WC_REM_OP_ERR;
  }
  receive.completion.byte_len = send.near.length;
  ++far->receives_filled;
  return IBV_WC_SUCCESS;
}

int post_one(Queue& queue, const ibv_send_wr& request) {
  if (queue.sends.size() == queue.capacity.max_send_wr) return ENOMEM;
  if (queue.verbs.state < IBV_QPS_RTS || request.num_sge < 1 ||
      std::cmp_greater(request.num_sge, queue.capacity.max_send_sge))
    return EINVAL;
  ibv_sge near = request.sg_list[0];
  for (int index = 1; index < request.num_sge; ++index) {
    if (request.sg_list[index].addr != near.addr + near.length) return ENOTSUP;
    near.length += request.sg_list[index].length;
  }
  if ((request.send_flags & IBV_SEND_INLINE) != 0 && near.length > queue.capacity.max_inline_data)
    return ENOMEM;
  const ibv_sge far =
      is_atomic(request)
          ? ibv_sge{request.wr.atomic.remote_addr, near.length, request.wr.atomic.rkey}
          : ibv_sge{request.wr.rdma.remote_addr, near.length, request.wr.rdma.rkey};
  const SharedRegion* const region = cards().regions.find(far.lkey);
  const bool relaxed = region != nullptr && (region->access & IBV_ACCESS_RELAXED_ORDERING) != 0;
  queue.bytes_by_ordering.at(relaxed ? 1 : 0) += near.length;
  const SharedQueue& own = *queue.shared;
  const SharedQueue* const peer = cards().queues.find(own.settings.dest_qp_num);
  const Time due =
      pace::book(own.wiring, (peer != nullptr ? *peer : own).wiring,
                 std::uint64_t{own.number} << 24U | own.settings.dest_qp_num, near.length, relaxed);
  queue.sends.push_back({request, near, far, pace::now(), due});
  if (queue.sends.size() == 1) set_the_clock();
  return 0;
}

int post_send(ibv_qp* qp, ibv_send_wr* request, ibv_send_wr** refused) {
  for (*refused = request; *refused != nullptr; *refused = (*refused)->next) {
    if (const int error = post_one(*reinterpret_cast<Queue*>(qp), **refused)) return error;
  }
  return 0;
}

int post_recv(ibv_qp* qp, ibv_recv_wr* request, ibv_recv_wr** refused) {
  const Queue& queue = *reinterpret_cast<Queue*>(qp);
  SharedQueue& shared = *queue.shared;
  for (*refused = request; *refused != nullptr; *refused = (*refused)->next) {
    if (shared.receives_posted - queue.receives_polled == queue.capacity.max_recv_wr) return ENOMEM;
    shared.receives[shared.receives_posted % shared.receives.size()] = {
        (*refused)->num_sge > 0 ? (*refused)->sg_list[0] : ibv_sge{},
        {.wr_id = (*refused)->wr_id, .opcode = IBV_WC_RECV, .qp_num = qp->qp_num}};
    ++shared.receives_posted;
  }
  return 0;
}

std::optional<ibv_wc> next_completion(Queue& queue, Time now) {
  SharedQueue& shared = *queue.shared;
  const bool flushes = queue.verbs.state == IBV_QPS_ERR;
  if (queue.receives_polled < (flushes ? shared.receives_posted : shared.receives_filled)) {
    ibv_wc done = shared.receives[queue.receives_polled % shared.receives.size()].completion;
    if (queue.receives_polled++ >= shared.receives_filled) done.status = IBV_WC_WR_FLUSH_ERR;
    return done;
  }
  if (queue.sends.empty() || (!flushes && now < queue.sends.front().due)) return std::nullopt;
  const auto status = flushes ? IBV_WC_WR_FLUSH_ERR : carry_out(queue, queue.sends.front(), now);
  queue.is_held_up = !status;
  if (!status) return std::nullopt;
  if (status != IBV_WC_SUCCESS) shared.state = queue.verbs.state = IBV_QPS_ERR;
  constexpr std::uint32_t mlx5_retry_syndrome = 0x81;
  const ibv_wc done{.wr_id = queue.sends.front().request.wr_id,
                    .status = *status,
                    .vendor_err = status == IBV_WC_RETRY_EXC_ERR ? mlx5_retry_syndrome : 0,
                    .qp_num = queue.verbs.qp_num};
  queue.sends.pop_front();
  return done;
}

int poll_cq(ibv_cq* cq, int room, ibv_wc* into) {
  const Time now = pace::now();
  int count = 0;
  for (Queue* queue : own_queues) {
    while (queue->verbs.send_cq == cq && count < room) {
      const std::optional<ibv_wc> done = next_completion(*queue, now);
      if (!done) break;
      into[count++] = *done;
    }
  }
  set_the_clock();
  return count;
}

int make_ready_to_receive(SharedQueue& queue, const Device& device, const ibv_qp_attr& wanted) {
  const ibv_ah_attr& path = wanted.ah_attr;
  const std::optional<ibv_gid_entry> source =
      device.gid(path.is_global != 0 ? path.grh.sgid_index : 0);
  if (!source) return ENODATA;
  if (device.is_ethernet() && path.is_global == 0) return EINVAL;
  if (device.is_ethernet() && !device.resolves(path.grh.dgid)) return ETIMEDOUT;
  queue.gid = source->gid;
  queue.lid = device.lid();
  queue.settings.ah_attr = path;
  queue.settings.dest_qp_num = wanted.dest_qp_num;
  queue.settings.rq_psn = wanted.rq_psn;
  queue.settings.path_mtu = wanted.path_mtu;
  return 0;
}

}  // namespace

ibv_context_ops queue_operations() {
  ibv_context_ops operations{};
  operations.poll_cq = poll_cq;
  operations.post_send = post_send;
  operations.post_recv = post_recv;
  return operations;
}

}  // namespace made_up

using namespace made_up;

extern "C" {

ibv_pd* ibv_alloc_pd(ibv_context* context) {
  return new ibv_pd{context};
}

int ibv_dealloc_pd(ibv_pd* pd) {
  delete pd;
  return 0;
}

ibv_mr* ibv_reg_mr_iova2(ibv_pd* pd, void* addr, size_t length, uint64_t iova, unsigned access) {
  SharedRegion* const region = cards().regions.take();
  if (region == nullptr) return nullptr;
  region->domain = pd;
  region->process = getpid();
  region->address = iova;
  region->length = length;
  region->access = access;
  return new ibv_mr{pd->context, pd, addr, length, 0, region->number, region->number};
}

ibv_mr* ibv_reg_mr(ibv_pd* pd, void* addr, size_t length, int access) {
  return ibv_reg_mr_iova2(pd, addr, length, reinterpret_cast<std::uintptr_t>(addr), access);
}

int ibv_dereg_mr(ibv_mr* mr) {
  cards().regions.find(mr->lkey)->number = 0;
  delete mr;
  return 0;
}

ibv_cq* ibv_create_cq(ibv_context* context, int cqe, void* /*cq_context*/,
                      ibv_comp_channel* /*channel*/, int /*comp_vector*/) {
  return new ibv_cq{.context = context, .cqe = cqe};
}

int ibv_destroy_cq(ibv_cq* cq) {
  delete cq;
  return 0;
}

ibv_qp* ibv_create_qp(ibv_pd* pd, ibv_qp_init_attr* qp_init_attr) {
  const Wiring& wiring = device_of(pd->context).wiring;
  const ibv_qp_cap& capacity = qp_init_attr->cap;
  if (capacity.max_inline_data > wiring.inline_bytes ||
      std::cmp_greater(capacity.max_send_sge, wiring.segments) ||
      capacity.max_recv_wr > std::tuple_size_v<decltype(SharedQueue::receives)> ||
      qp_init_attr->send_cq != qp_init_attr->recv_cq) {
    errno = EINVAL;
    return nullptr;
  }
  SharedQueue* const shared = cards().queues.take();
  if (shared == nullptr) return nullptr;
  shared->domain = pd;
  shared->process = getpid();
  shared->wiring = wiring;
  shared->receives_posted = shared->receives_filled = 0;
  const ibv_qp verbs{.context = pd->context,
                     .pd = pd,
                     .send_cq = qp_init_attr->send_cq,
                     .recv_cq = qp_init_attr->recv_cq,
                     .qp_num = shared->number};
  return &own_queues.emplace_back(new Queue{verbs, shared, capacity})->verbs;
}

int ibv_modify_qp(ibv_qp* qp, ibv_qp_attr* attr, int /*attr_mask*/) {
  SharedQueue& queue = *reinterpret_cast<Queue*>(qp)->shared;
  if (attr->qp_state != IBV_QPS_ERR && attr->qp_state != qp->state + 1) return EINVAL;
  if (attr->qp_state == IBV_QPS_INIT) {
    __be16 key = 0;
    if (ibv_query_pkey(qp->context, attr->port_num, attr->pkey_index, &key) != 0) return EINVAL;
    queue.pkey = be16toh(key);
    queue.settings.qp_access_flags = attr->qp_access_flags;
  } else if (attr->qp_state == IBV_QPS_RTR) {
    if (const int error = make_ready_to_receive(queue, device_of(qp->context), *attr)) return error;
  } else if (attr->qp_state == IBV_QPS_RTS) {
    queue.settings.sq_psn = attr->sq_psn;
    queue.settings.timeout = attr->timeout;
  }
  queue.state = qp->state = attr->qp_state;
  set_the_clock();
  return 0;
}

int ibv_query_qp(ibv_qp* qp, ibv_qp_attr* attr, int /*attr_mask*/,
                 ibv_qp_init_attr* /*init_attr*/) {
  *attr = reinterpret_cast<Queue*>(qp)->shared->settings;
  attr->qp_state = qp->state;
  return 0;
}

int ibv_destroy_qp(ibv_qp* qp) {
  auto* const queue = reinterpret_cast<Queue*>(qp);
  if (queue->bytes_by_ordering[0] + queue->bytes_by_ordering[1] > 0) {
    std::ofstream{host_folder() / "traffic", std::ios::app} << queue->bytes_by_ordering[0] << ' '
                                                            << queue->bytes_by_ordering[1] << '\n';
  }
  queue->shared->state = IBV_QPS_RESET;
  queue->shared->number = 0;
  std::erase(own_queues, queue);
  delete queue;
  own_queues.empty() ? pace::catch_up() : set_the_clock();
  return 0;
}

}  // extern "C"
