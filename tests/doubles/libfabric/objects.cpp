// Opening, binding and closing. An object cannot be closed while another refers to it.
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <memory>

#include "tests/doubles/libfabric/double.hpp"

namespace fabric_double {
namespace {

// Endpoint options that are newer than the headers of libfabric 1.17.
constexpr int option_shared_memory_permitted = 11;
constexpr int option_max_message_size = 12;
constexpr int option_max_rma_size = 14;
constexpr int option_inject_message_size = 16;
constexpr int option_inject_rma_size = 18;
constexpr int first_efa_option = -(0xefa << 16);
constexpr int option_emulated_read = first_efa_option + 1;
constexpr int option_emulated_write = first_efa_option + 2;
constexpr int option_emulated_atomics = first_efa_option + 3;
constexpr int option_use_device_rdma = first_efa_option + 4;

template <class T>
T& as(fid_t object) {
  return *reinterpret_cast<T*>(object);
}

// The caller owns it, until destroy().
template <class T>
T* create(std::size_t kind, fi_ops& operations, void* context) {
  T* object = std::make_unique<T>().release();
  object->fid = {kind, context, &operations};
  return object;
}

template <class T>
int destroy(T& object) {
  std::unique_ptr<T>{&object}.reset();
  return 0;
}

// Memory regions

int close_region(fid_t object) {
  auto& region = as<Region>(object);
  std::erase(region.domain->regions, &region);
  return destroy(region);
}

int bind_region(fid_t object, fid_t other, std::uint64_t /*flags*/) {
  if (host().refuses == "fi_mr_bind") return -FI_ENOMEM;
  auto& region = as<Region>(object);
  if ((region.domain->mr_mode & FI_MR_ENDPOINT) == 0)
    return broken("a region is bound only with FI_MR_ENDPOINT", FI_ENOSYS);
  if (other->fclass != FI_CLASS_EP || region.endpoint != nullptr)
    return broken("a region is bound once, to one endpoint");
  auto& endpoint = as<Endpoint>(other);
  if (endpoint.domain != region.domain || !endpoint.listener.is_open())
    return broken("a region's endpoint is enabled, and of its domain");
  region.endpoint = &endpoint;
  return 0;
}

int enable_region(fid_t object, int command, void* /*argument*/) {
  if (host().refuses == "fi_mr_enable") return -FI_ENOMEM;
  auto& region = as<Region>(object);
  if (command != FI_ENABLE) return -FI_ENOSYS;
  if (region.endpoint == nullptr) return broken("a region is bound before it is enabled");
  region.key = region.key_once_enabled;
  return 0;
}

int register_region(fid_t object, const void* start, std::size_t bytes, std::uint64_t access,
                    std::uint64_t offset, std::uint64_t key, std::uint64_t /*flags*/, fid_mr** out,
                    void* context) {
  static fi_ops operations{sizeof(fi_ops), close_region, bind_region, enable_region};
  static std::uint64_t keys_made = 0;
  if (host().refuses == "fi_mr_reg") return -FI_ENOMEM;
  auto& domain = as<Domain>(object);
  if (offset != 0) return broken("a region's offset is 0");
  if ((domain.mr_mode & FI_MR_PROV_KEY) != 0) {
    key = ++keys_made * 0x101 + (host().slingshot ? 0xc1ULL << 56U : 0);
  } else if (key > UINT32_MAX) {
    return broken("the caller's key has 32 bits", FI_EKEYREJECTED);
  }
  if (std::ranges::count(domain.regions, key, &Region::key_once_enabled) > 0)
    return broken("a domain's keys differ", FI_ENOKEY);
  auto* region = create<Region>(FI_CLASS_MR, operations, context);
  region->mem_desc = region;
  region->key = (domain.mr_mode & FI_MR_ENDPOINT) != 0 ? FI_KEY_NOTAVAIL : key;
  region->key_once_enabled = key;
  region->domain = &domain;
  region->start = static_cast<char*>(const_cast<void*>(start));
  region->bytes = bytes;
  region->access = access;
  domain.regions.push_back(region);
  *out = region;
  return 0;
}

int register_by_attributes(fid_t domain, const fi_mr_attr* attr, std::uint64_t flags,
                           fid_mr** out) {
  if (attr->iov_count != 1) return broken("a region is one piece of memory");
  if (attr->iface != FI_HMEM_SYSTEM) {
    const char* const hmem = std::getenv("FABRIC_DOUBLE_HMEM");
    if (hmem == nullptr) return broken("a card's memory needs FI_HMEM");
    if (attr->iface != FI_HMEM_CUDA || hmem != std::string_view{"cuda"}) return -FI_ENOSYS;
    note("region on GPU " + std::to_string(attr->device.cuda));
  }
  return register_region(domain, attr->mr_iov->iov_base, attr->mr_iov->iov_len, attr->access,
                         attr->offset, attr->requested_key, flags, out, attr->context);
}

// Address vectors

int close_vector(fid_t object) {
  auto& vector = as<AddressVector>(object);
  if (vector.users > 0) return broken("an address vector outlives its endpoints", FI_EBUSY);
  --vector.domain->others;
  return destroy(vector);
}

int insert_name(fid_av* av, const void* address, std::size_t count, fi_addr_t* index,
                std::uint64_t /*flags*/, void* /*context*/) {
  if (host().refuses == "fi_av_insert") return -FI_ENOMEM;
  if (count != 1) return -FI_ENOSYS;
  auto& names = static_cast<AddressVector*>(av)->names;
  if (index != nullptr) *index = names.size();
  std::memcpy(&names.emplace_back(), address, sizeof(Name));
  return 1;
}

int remove_names(fid_av* av, fi_addr_t* indices, std::size_t count, std::uint64_t /*flags*/) {
  for (std::size_t i = 0; i < count; ++i)
    static_cast<AddressVector*>(av)->names.at(indices[i]) = {};
  return 0;
}

const char* name_as_text(fid_av* /*av*/, const void* address, char* text, std::size_t* bytes) {
  Name name;
  std::memcpy(&name, address, sizeof name);
  *bytes = 1 + std::snprintf(text, *bytes, "fi_addr_double://%u:%u", name.card, name.process);
  return text;
}

int open_vector(fid_domain* domain, fi_av_attr* /*attr*/, fid_av** out, void* context) {
  static fi_ops operations{sizeof(fi_ops), close_vector};
  static fi_ops_av calls{.size = sizeof(fi_ops_av),
                         .insert = insert_name,
                         .remove = remove_names,
                         .straddr = name_as_text};
  if (host().refuses == "fi_av_open") return -FI_ENOMEM;
  auto* vector = create<AddressVector>(FI_CLASS_AV, operations, context);
  vector->ops = &calls;
  vector->domain = static_cast<Domain*>(domain);
  ++vector->domain->others;
  *out = vector;
  return 0;
}

// Completion queues

int close_queue(fid_t object) {
  auto& queue = as<CompletionQueue>(object);
  if (!queue.endpoints.empty())
    return broken("a completion queue outlives its endpoints", FI_EBUSY);
  --queue.domain->others;
  return destroy(queue);
}

ssize_t read_queue(fid_cq* cq, void* into, std::size_t count) {
  auto& queue = *static_cast<CompletionQueue*>(cq);
  for (Endpoint* endpoint : queue.endpoints) progress(*endpoint);
  if (queue.entries.empty()) return -FI_EAGAIN;
  if (queue.entries.front().err != 0) return -FI_EAVAIL;
  std::size_t taken = 0;
  for (; taken < count && !queue.entries.empty() && queue.entries.front().err == 0; ++taken) {
    // Each format is the start of the next.
    std::memcpy(static_cast<char*>(into) + taken * queue.entry_bytes, &queue.entries.front(),
                queue.entry_bytes);
    queue.entries.pop_front();
  }
  return static_cast<ssize_t>(taken);
}

ssize_t read_error(fid_cq* cq, fi_cq_err_entry* into, std::uint64_t /*flags*/) {
  auto& entries = static_cast<CompletionQueue*>(cq)->entries;
  if (entries.empty() || entries.front().err == 0) return -FI_EAGAIN;
  *into = entries.front();
  entries.pop_front();
  return 1;
}

const char* error_as_text(fid_cq* /*cq*/, int code, const void* /*data*/, char* text,
                          std::size_t bytes) {
  if (text == nullptr) return "the card's error";
  std::snprintf(text, bytes, "the card's error %d", code);
  return text;
}

std::size_t bytes_of_entry(fi_cq_format format) {
  switch (format) {
    case FI_CQ_FORMAT_MSG: return sizeof(fi_cq_msg_entry);
    case FI_CQ_FORMAT_DATA: return sizeof(fi_cq_data_entry);
    case FI_CQ_FORMAT_TAGGED: return sizeof(fi_cq_tagged_entry);
    default: return sizeof(fi_cq_entry);
  }
}

int open_queue(fid_domain* domain, fi_cq_attr* attr, fid_cq** out, void* context) {
  static fi_ops operations{sizeof(fi_ops), close_queue};
  static fi_ops_cq calls{.size = sizeof(fi_ops_cq),
                         .read = read_queue,
                         .readerr = read_error,
                         .strerror = error_as_text};
  if (host().refuses == "fi_cq_open") return -FI_ENOMEM;
  if (attr->wait_obj != FI_WAIT_NONE) return -FI_ENOSYS;
  auto* queue = create<CompletionQueue>(FI_CLASS_CQ, operations, context);
  queue->ops = &calls;
  queue->domain = static_cast<Domain*>(domain);
  queue->entry_bytes = bytes_of_entry(attr->format);
  ++queue->domain->others;
  *out = queue;
  return 0;
}

// Endpoints

// What is outstanding ends with no completion.
int close_endpoint(fid_t object) {
  auto& endpoint = as<Endpoint>(object);
  if (std::ranges::count(endpoint.domain->regions, &endpoint, &Region::endpoint) > 0)
    return broken("an endpoint outlives the regions that are bound to it", FI_EBUSY);
  if (endpoint.peers != nullptr) --endpoint.peers->users;
  for (CompletionQueue* queue : {endpoint.sent, endpoint.received}) {
    if (queue != nullptr) queue->endpoints.erase(&endpoint);
  }
  --endpoint.domain->others;
  return destroy(endpoint);
}

int bind_endpoint(fid_t object, fid_t other, std::uint64_t flags) {
  auto& endpoint = as<Endpoint>(object);
  if (endpoint.listener.is_open()) return broken("an endpoint is bound before it is enabled");
  if (other->fclass == FI_CLASS_AV && as<AddressVector>(other).domain == endpoint.domain) {
    endpoint.peers = &as<AddressVector>(other);
    ++endpoint.peers->users;
    return 0;
  }
  if (other->fclass != FI_CLASS_CQ || as<CompletionQueue>(other).domain != endpoint.domain)
    return broken("an endpoint is bound to objects of its own domain");
  auto& queue = as<CompletionQueue>(other);
  if ((flags & FI_TRANSMIT) != 0) endpoint.sent = &queue;
  if ((flags & FI_RECV) != 0) endpoint.received = &queue;
  queue.endpoints.insert(&endpoint);
  return 0;
}

int enable_endpoint(fid_t object, int command, void* /*argument*/) {
  if (host().refuses == "fi_enable") return -FI_ENOMEM;
  auto& endpoint = as<Endpoint>(object);
  if (command != FI_ENABLE) return -FI_ENOSYS;
  if (endpoint.peers == nullptr || endpoint.sent == nullptr || endpoint.received == nullptr)
    return broken("an endpoint has its address vector and completion queues when it is enabled");
  return endpoint.listener.open(endpoint.name) ? 0 : -FI_EADDRINUSE;
}

template <class T>
int give(const T& value, void* into, std::size_t* bytes) {
  const bool has_room = *bytes >= sizeof value;
  *bytes = sizeof value;
  if (!has_room) return -FI_ETOOSMALL;
  std::memcpy(into, &value, sizeof value);
  return 0;
}

int get_name(fid_t object, void* into, std::size_t* bytes) {
  const auto& endpoint = as<Endpoint>(object);
  if (!endpoint.listener.is_open())
    return broken("an endpoint has no address until it is enabled", FI_EOPBADSTATE);
  return give(endpoint.name, into, bytes);
}

int get_option(fid_t object, int /*level*/, int option, void* into, std::size_t* bytes) {
  const auto& it = as<Endpoint>(object);
  if (host().old || host().slingshot) return -FI_ENOPROTOOPT;
  switch (option) {
    case option_max_message_size: return give(it.most_bytes(Operation::send), into, bytes);
    case option_max_rma_size: return give(it.most_bytes(Operation::write), into, bytes);
    case option_inject_message_size: return give(it.most_injected(Operation::send), into, bytes);
    case option_inject_rma_size: return give(it.most_injected(Operation::write), into, bytes);
    case option_emulated_read: return give(it.emulates(Operation::read), into, bytes);
    case option_emulated_write: return give(it.emulates(Operation::write), into, bytes);
    case option_emulated_atomics:
      return it.domain->model() == Model::efa ? give(true, into, bytes) : -FI_ENOPROTOOPT;
    default: return -FI_ENOPROTOOPT;
  }
}

int set_option(fid_t object, int /*level*/, int option, const void* value, std::size_t bytes) {
  auto& endpoint = as<Endpoint>(object);
  if (host().old || host().slingshot ||
      (option != option_shared_memory_permitted && option != option_use_device_rdma))
    return -FI_ENOPROTOOPT;
  if (bytes != sizeof(bool) || endpoint.listener.is_open())
    return broken("these options are a bool, and are set before the endpoint is enabled");
  const bool on = *static_cast<const bool*>(value);
  if (option == option_shared_memory_permitted) {
    endpoint.shared_memory = endpoint.shared_memory && on;
    return 0;
  }
  if (endpoint.domain->fabric->api_version < FI_VERSION(1, 18)) return -FI_ENOPROTOOPT;
  if (!host().use_device_rdma.empty() && on != endpoint.device_rdma) return -FI_EINVAL;
  if (on && !host().rdma_read) return -FI_EOPNOTSUPP;
  endpoint.device_rdma = on;
  return 0;
}

int open_endpoint(fid_domain* domain, fi_info* info, fid_ep** out, void* context) {
  static fi_ops operations{sizeof(fi_ops), close_endpoint, bind_endpoint, enable_endpoint};
  static fi_ops_ep calls{.size = sizeof(fi_ops_ep), .getopt = get_option, .setopt = set_option};
  static fi_ops_cm naming{.size = sizeof(fi_ops_cm), .getname = get_name};
  static std::uint64_t endpoints_made = 0;
  if (host().refuses == "fi_endpoint") return -FI_ENOMEM;
  auto* endpoint = create<Endpoint>(FI_CLASS_EP, operations, context);
  endpoint->ops = &calls;
  endpoint->cm = &naming;
  add_posts(*endpoint);
  endpoint->domain = static_cast<Domain*>(domain);
  endpoint->caps = info->caps;
  endpoint->limits = *info->tx_attr;
  endpoint->receive_depth = info->rx_attr->size;
  endpoint->name = {endpoint->domain->card, static_cast<std::uint32_t>(getpid()), ++endpoints_made};
  if (endpoint->domain->model() == Model::efa) {
    endpoint->shared_memory = host().shared_memory && (info->caps & FI_LOCAL_COMM) != 0;
    endpoint->device_rdma = wants_device_rdma(endpoint->domain->fabric->api_version);
  }
  ++endpoint->domain->others;
  *out = endpoint;
  return 0;
}

// Domains and fabrics

int close_domain(fid_t object) {
  auto& domain = as<Domain>(object);
  if (domain.others > 0 || !domain.regions.empty())
    return broken("a domain outlives all that was opened in it", FI_EBUSY);
  --domain.fabric->domains;
  return destroy(domain);
}

int open_domain(fid_fabric* fabric, fi_info* info, fid_domain** out, void* context) {
  static fi_ops operations{sizeof(fi_ops), close_domain};
  static fi_ops_domain calls{.size = sizeof(fi_ops_domain),
                             .av_open = open_vector,
                             .cq_open = open_queue,
                             .endpoint = open_endpoint,
                             .query_atomic = query_atomic};
  static fi_ops_mr registering{
      .size = sizeof(fi_ops_mr), .reg = register_region, .regattr = register_by_attributes};
  if (host().refuses == "fi_domain") return -FI_ENOMEM;
  const std::uint32_t card = card_of(info->domain_attr->name);
  if (host().slingshot && !has_service(card)) return -FI_ENOSYS;
  auto* domain = create<Domain>(FI_CLASS_DOMAIN, operations, context);
  domain->ops = &calls;
  domain->mr = &registering;
  domain->fabric = static_cast<Fabric*>(fabric);
  domain->card = card;
  domain->mr_mode = info->domain_attr->mr_mode;
  ++domain->fabric->domains;
  *out = domain;
  return 0;
}

int close_fabric(fid_t object) {
  auto& fabric = as<Fabric>(object);
  return fabric.domains > 0 ? broken("a fabric outlives its domains", FI_EBUSY) : destroy(fabric);
}

int open_fabric(const fi_fabric_attr& attr, fid_fabric** out, void* context) {
  static fi_ops operations{sizeof(fi_ops), close_fabric};
  static fi_ops_fabric calls{.size = sizeof(fi_ops_fabric), .domain = open_domain};
  auto* fabric = create<Fabric>(FI_CLASS_FABRIC, operations, context);
  fabric->ops = &calls;
  fabric->api_version = attr.api_version;
  const std::string_view name = attr.name;
  fabric->model = name == "cxi" ? Model::cxi : name == "efa" ? Model::efa : Model::efa_direct;
  *out = fabric;
  return 0;
}

}  // namespace
}  // namespace fabric_double

int fi_fabric(fi_fabric_attr* attr, fid_fabric** fabric, void* context) {
  return fabric_double::open_fabric(*attr, fabric, context);
}
