#include "tests/harness/fake_verbs/fake_verbs.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>

#undef ibv_query_port
#undef ibv_reg_mr

// The linker's --wrap and libibverbs choose these names, and the latter its parameters' too.
// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" void* __real_mmap(void*, size_t, int, int, int, off_t);
extern "C" int __real_munmap(void*, size_t);

using namespace pairqual;

namespace {

FakeVerbs* fake = nullptr;
// Memory belongs to no device, so it is booked to the one that its thread last opened a domain on.
thread_local FakeDevice* threads_device = nullptr;

FakeDevice& device_of(const ibv_device* device) {
  return device == &fake->devices.initiator.device ? fake->devices.initiator : fake->devices.target;
}

// Holds the lock for one call, counts it, and knows whether it is to fail.
struct Call {
  Call(FakeDevice& on, const std::string& name) : lock{fake->mutex}, device{on} {
    const auto failure = device.failures.find({name, device.calls[name]++});
    if (failure != device.failures.end()) errno = error = failure->second;
  }
  Call(const ibv_context* context, const std::string& name)
      : Call{device_of(context->device), name} {}

  std::lock_guard<std::mutex> lock;
  FakeDevice& device;
  int error = 0;
};

void breach_if(bool broken, const FakeResource& resource, const std::string& what) {
  if (broken) fake->breaches.push_back(std::string{name_of(resource.kind)} + " " + what);
}

FakeResource& usable(std::uint32_t handle) {
  FakeResource& resource = fake->resources.at(handle);
  breach_if(!resource.live, resource, "used after its release");
  return resource;
}

FakeResource& create(Call& call, ResourceKind kind, std::vector<const FakeResource*> uses = {}) {
  const auto handle = static_cast<std::uint32_t>(fake->resources.size());
  FakeResource& made =
      fake->resources.emplace_back(FakeResource{kind, &call.device, std::move(uses)});
  made.pd.context = made.mr.context = made.cq.context = made.qp.context = &call.device.context;
  made.pd.handle = made.mr.handle = made.cq.handle = made.qp.handle = handle;
  made.mr.lkey = made.mr.rkey = made.qp.qp_num = handle;
  return made;
}

int release(const Call& call, FakeResource& resource) {
  breach_if(std::exchange(resource.release_tried, true), resource, "released twice");
  for (const FakeResource& user : fake->resources) {
    breach_if(user.live && std::ranges::count(user.uses, &resource) > 0, resource,
              "released before its " + std::string{name_of(user.kind)});
  }
  resource.live = resource.live && call.error != 0;
  return errno = call.error;
}

FakeResource* mapping_at(const void* address) {
  const auto found = std::ranges::find_if(fake->resources, [&](const FakeResource& each) {
    return each.live && each.kind == ResourceKind::memory && each.memory.data() == address;
  });
  return found == fake->resources.end() ? nullptr : &*found;
}

std::byte* registered(std::uint32_t key, std::uint64_t address, std::uint32_t length) {
  const FakeResource& region = usable(key);
  const auto start = reinterpret_cast<std::uintptr_t>(region.mr.addr);
  breach_if(address < start || address + length > start + region.mr.length, region, "overstepped");
  return reinterpret_cast<std::byte*>(address & ~fake_card_bit);
}

ibv_mr* new_region(Call& call, ibv_pd* pd, std::uint64_t address, size_t length, int access) {
  call.device.region_access = access;
  const FakeResource* const memory = mapping_at(reinterpret_cast<void*>(address & ~fake_card_bit));
  ibv_mr& mr = create(call, ResourceKind::mr, {&usable(pd->handle), memory}).mr;
  mr.pd = pd;
  mr.addr = reinterpret_cast<void*>(address);
  mr.length = length;
  return &mr;
}

int post_send(ibv_qp* qp, ibv_send_wr* request, ibv_send_wr** /*refused*/) {
  const Call call{qp->context, "ibv_post_send"};
  if (call.error != 0) return call.error;
  breach_if(qp->state != IBV_QPS_RTS, usable(qp->handle), "posted to before RTS");
  const ibv_sge& piece = request->sg_list[0];
  std::byte* const near = registered(piece.lkey, piece.addr, piece.length);
  std::byte* const far =
      registered(request->wr.rdma.rkey, request->wr.rdma.remote_addr, piece.length);
  const bool reads = request->opcode == IBV_WR_RDMA_READ;
  std::memcpy(reads ? near : far, reads ? far : near, piece.length);
  if (!reads) call.device.write_lengths.push_back(piece.length);
  usable(qp->send_cq->handle).completions.emplace_back().wr_id = request->wr_id;
  return 0;
}

int poll_cq(ibv_cq* cq, int room, ibv_wc* into) {
  const Call call{cq->context, "ibv_poll_cq"};
  if (call.error != 0) return -1;
  std::deque<ibv_wc>& ready = usable(cq->handle).completions;
  int count = 0;
  for (; count < room && !ready.empty(); ready.pop_front()) into[count++] = ready.front();
  return count;
}

FakePort infiniband_port(std::uint32_t number, std::uint8_t lid) {
  FakePort port;
  port.attributes.state = IBV_PORT_ACTIVE;
  port.attributes.active_mtu = IBV_MTU_4096;
  port.attributes.max_msg_sz = 1_GiB;
  port.attributes.lid = lid;
  port.attributes.link_layer = IBV_LINK_LAYER_INFINIBAND;
  port.gids = {{.gid = {.raw = {0xfe, 0x80, 0, 0, 0, 0, 0, 0, 2, 0, 0, 0, 0, 0, 0, lid}},
                .port_num = number,
                .gid_type = IBV_GID_TYPE_IB}};
  return port;
}

}  // namespace

FakeVerbs::FakeVerbs() {
  for (const End end : both_ends) {
    FakeDevice& made = devices[end];
    const std::uint8_t first_lid = end == End::initiator ? 11 : 21;
    std::strcpy(made.device.name, end == End::initiator ? "fake0" : "fake1");
    std::strcpy(made.device.ibdev_path, "/nonexistent");
    made.device.transport_type = IBV_TRANSPORT_IB;
    made.context.device = &made.device;
    made.context.async_fd = open("/dev/null", O_RDONLY | O_CLOEXEC);
    made.context.ops.post_send = post_send;
    made.context.ops.poll_cq = poll_cq;
    made.attributes.phys_port_cnt = 2;
    made.attributes.max_qp_wr = 1024;
    made.attributes.max_sge = 1;
    made.attributes.max_qp_rd_atom = made.attributes.max_qp_init_rd_atom = 16;
    made.ports = {infiniband_port(1, first_lid), infiniband_port(2, first_lid + 1)};
  }
  fake = this;
}

FakeVerbs::~FakeVerbs() {
  fake = nullptr;
  for (const FakeResource& left : resources) {
    if (left.live && !left.memory.empty()) __real_munmap(left.memory.data(), left.memory.size());
  }
  for (const End end : both_ends) close(devices[end].context.async_fd);
}

Counts FakeVerbs::count(End end, bool live) const {
  Counts counts;
  for (const FakeResource& each : resources) {
    if (each.device == &devices[end] && each.live == live)
      ++counts[std::string{name_of(each.kind)}];
  }
  return counts;
}

extern "C" {

void* __wrap_mmap(void* hint, size_t bytes, int protection, int flags, int file, off_t offset) {
  if (threads_device == nullptr) return __real_mmap(hint, bytes, protection, flags, file, offset);
  Call call{*threads_device, "mmap"};
  if (call.error != 0) return MAP_FAILED;
  void* const memory = __real_mmap(hint, bytes, protection, flags, file, offset);
  if (memory != MAP_FAILED) {
    create(call, ResourceKind::memory).memory = {static_cast<std::byte*>(memory), bytes};
  }
  return memory;
}

int __wrap_munmap(void* address, size_t bytes) {
  constexpr size_t less_than_a_ledger = 1_MiB;
  if (threads_device == nullptr || bytes > less_than_a_ledger) return __real_munmap(address, bytes);
  const Call call{*threads_device, "munmap"};
  FakeResource* const mapping = mapping_at(address);
  if (mapping == nullptr || mapping->memory.size() != bytes) {
    fake->breaches.emplace_back("munmap of what is not mapped");
    return 0;
  }
  return release(call, *mapping) == 0 ? __real_munmap(address, bytes) : -1;
}

ibv_device** ibv_get_device_list(int* num_devices) {
  *num_devices = 2;
  return new ibv_device* [3] { &fake->devices.initiator.device, &fake->devices.target.device };
}

void ibv_free_device_list(ibv_device** list) {
  delete[] list;
}

const char* ibv_get_device_name(ibv_device* device) {
  return device->name;
}

int ibv_get_device_index(ibv_device* /*device*/) {
  return -1;  // keeps the transport away from netlink
}

bool mlx5dv_is_supported(ibv_device* /*device*/) {
  return false;
}

ibv_context* ibv_open_device(ibv_device* device) {
  const Call call{device_of(device), "ibv_open_device"};
  return call.error == 0 ? &call.device.context : nullptr;
}

int ibv_close_device(ibv_context* context) {
  return Call{context, "ibv_close_device"}.error == 0 ? 0 : -1;
}

int ibv_get_async_event(ibv_context* /*context*/, ibv_async_event* /*event*/) {
  errno = EAGAIN;
  return -1;
}

int ibv_query_device(ibv_context* context, ibv_device_attr* device_attr) {
  const Call call{context, "ibv_query_device"};
  *device_attr = call.device.attributes;
  return call.error;
}

int ibv_query_port(ibv_context* context, uint8_t port_num, _compat_ibv_port_attr* port_attr) {
  const Call call{context, "ibv_query_port"};
  *reinterpret_cast<ibv_port_attr*>(port_attr) = call.device.ports.at(port_num - 1).attributes;
  return call.error;
}

ssize_t _ibv_query_gid_table(ibv_context* context, ibv_gid_entry* entries, size_t max_entries,
                             uint32_t /*flags*/, size_t /*entry_size*/) {
  const Call call{context, "ibv_query_gid_table"};
  size_t count = 0;
  for (const FakePort& port : call.device.ports) {
    if (count + port.gids.size() > max_entries) return -EINVAL;
    for (const ibv_gid_entry& entry : port.gids) entries[count++] = entry;
  }
  return static_cast<ssize_t>(count);
}

int ibv_query_pkey(ibv_context* context, uint8_t port_num, int index, __be16* pkey) {
  const Call call{context, "ibv_query_pkey"};
  const std::vector<std::uint16_t>& keys = call.device.ports.at(port_num - 1).partition_keys;
  if (std::cmp_greater_equal(index, keys.size())) return -1;
  *pkey = htobe16(keys[index]);
  return 0;
}

ibv_pd* ibv_alloc_pd(ibv_context* context) {
  Call call{context, "ibv_alloc_pd"};
  threads_device = &call.device;
  return call.error == 0 ? &create(call, ResourceKind::pd).pd : nullptr;
}

ibv_mr* ibv_reg_mr(ibv_pd* pd, void* addr, size_t length, int access) {
  Call call{pd->context, "ibv_reg_mr"};
  if (call.error != 0) return nullptr;
  const auto address = reinterpret_cast<std::uintptr_t>(addr);
  if ((address & fake_card_bit) == 0 || call.device.has_peer_memory)
    return new_region(call, pd, address, length, access);
  errno = EFAULT;
  return nullptr;
}

ibv_mr* ibv_reg_dmabuf_mr(ibv_pd* pd, uint64_t offset, size_t length, uint64_t iova, int fd,
                          int access) {
  Call call{pd->context, "ibv_reg_dmabuf_mr"};
  if (call.error != 0) return nullptr;
  if (call.device.has_dma_buf && fd == fake_dma_buf && offset == fake_dma_buf_offset)
    return new_region(call, pd, iova, length, access);
  errno = call.device.has_dma_buf ? EINVAL : EOPNOTSUPP;
  return nullptr;
}

ibv_mr* ibv_reg_mr_iova2(ibv_pd* pd, void* addr, size_t length, uint64_t /*iova*/,
                         unsigned access) {
  return ibv_reg_mr(pd, addr, length, static_cast<int>(access));
}

ibv_cq* ibv_create_cq(ibv_context* context, int /*cqe*/, void* /*cq_context*/,
                      ibv_comp_channel* /*channel*/, int /*comp_vector*/) {
  Call call{context, "ibv_create_cq"};
  return call.error == 0 ? &create(call, ResourceKind::cq).cq : nullptr;
}

ibv_qp* ibv_create_qp(ibv_pd* pd, ibv_qp_init_attr* qp_init_attr) {
  Call call{pd->context, "ibv_create_qp"};
  if (call.error != 0) return nullptr;
  const char* const scatter = std::getenv("MLX5_SCATTER_TO_CQE");
  call.device.scatters_to_cqe.push_back(scatter == nullptr || std::string_view{scatter} != "0");
  std::vector<const FakeResource*> uses{&usable(pd->handle),
                                        &usable(qp_init_attr->send_cq->handle)};
  // It can reach every region of its domain, and so their memory.
  for (const FakeResource& region : fake->resources) {
    if (region.mr.pd == pd) uses.insert(uses.end(), {&region, region.uses.back()});
  }
  ibv_qp& qp = create(call, ResourceKind::qp, uses).qp;
  qp.send_cq = qp_init_attr->send_cq;
  return &qp;
}

int ibv_modify_qp(ibv_qp* qp, ibv_qp_attr* attr, int attr_mask) {
  const Call call{qp->context, "ibv_modify_qp"};
  if (call.error != 0) return call.error;
  breach_if(attr->qp_state != IBV_QPS_ERR && attr->qp_state != qp->state + 1, usable(qp->handle),
            "skipped a state");
  call.device.changes[qp->state = attr->qp_state] = {*attr, attr_mask};
  return 0;
}

int ibv_query_qp(ibv_qp* qp, ibv_qp_attr* attr, int /*attr_mask*/,
                 ibv_qp_init_attr* /*init_attr*/) {
  const Call call{qp->context, "ibv_query_qp"};
  attr->qp_state = usable(qp->handle).qp.state;
  return call.error;
}

int ibv_destroy_qp(ibv_qp* qp) {
  const Call call{qp->context, "ibv_destroy_qp"};
  return release(call, fake->resources.at(qp->handle));
}

int ibv_destroy_cq(ibv_cq* cq) {
  const Call call{cq->context, "ibv_destroy_cq"};
  return release(call, fake->resources.at(cq->handle));
}

int ibv_dereg_mr(ibv_mr* mr) {
  const Call call{mr->context, "ibv_dereg_mr"};
  return release(call, fake->resources.at(mr->handle));
}

int ibv_dealloc_pd(ibv_pd* pd) {
  const Call call{pd->context, "ibv_dealloc_pd"};
  return release(call, fake->resources.at(pd->handle));
}

}  // extern "C"
// NOLINTEND(bugprone-reserved-identifier)
