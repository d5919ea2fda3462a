// The host, its cards, and what fi_getinfo says of them.
#include <array>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <iostream>

#include "tests/doubles/libfabric/double.hpp"

namespace fabric_double {
namespace {

constexpr std::uint32_t cards = 3;
constexpr std::uint64_t message_modifiers = FI_SEND | FI_RECV;
constexpr std::uint64_t rma_modifiers = FI_READ | FI_WRITE | FI_REMOTE_READ | FI_REMOTE_WRITE;
constexpr std::uint64_t any_distance = FI_LOCAL_COMM | FI_REMOTE_COMM;
constexpr std::uint64_t atomic_orders =
    FI_ORDER_ATOMIC_RAR | FI_ORDER_ATOMIC_RAW | FI_ORDER_ATOMIC_WAR | FI_ORDER_ATOMIC_WAW;

std::string variable(const char* name, const char* otherwise = "") {
  const char* value = std::getenv(name);
  return value != nullptr ? value : otherwise;
}

std::string card_name(std::uint32_t card) {
  return (host().slingshot ? "cxi" : "efa_") + std::to_string(card);
}

// It stays for the life of the process, and all copies of an fi_info share it.
fid_nic* nic_of(std::uint32_t card) {
  struct Nic {
    std::string name, driver, network;
    fi_device_attr device;
    fi_bus_attr bus;
    fi_link_attr link;
    fid_nic nic;
  };
  static std::array<Nic, cards> nics{};
  Nic& it = nics.at(card);
  if (it.name.empty()) {
    it.name = card_name(card);
    it.driver = host().slingshot ? "cxi_core" : "efa";
    it.network = host().slingshot ? "HPC Ethernet" : "Ethernet";
    it.device = {.name = it.name.data(), .driver = it.driver.data()};
    it.bus.bus_type = FI_BUS_PCI;
    it.bus.attr.pci = {.domain_id = 0xd0, .bus_id = static_cast<std::uint8_t>(0x10 + card)};
    it.link = {.mtu = host().slingshot ? 2112 : efa_packet_bytes,
               .speed = 100'000'000'000,
               .state = FI_LINK_UP,
               .network_type = it.network.data()};
    it.nic = {.device_attr = &it.device, .bus_attr = &it.bus, .link_attr = &it.link};
  }
  return &it.nic;
}

struct Offer {
  const char* fabric;
  std::uint64_t caps;
  std::uint64_t mode;
  int needed_mr_mode;
  int welcome_mr_mode;
  std::uint64_t orders;
  std::size_t message_bytes;
  std::size_t inject_bytes;
  std::size_t segments;
  std::size_t cq_data_bytes;
};

std::vector<Offer> offers() {
  const std::uint64_t hmem = variable("FABRIC_DOUBLE_HMEM").empty() ? 0 : FI_HMEM;
  const std::uint64_t basic = FI_MSG | message_modifiers | any_distance | hmem;
  constexpr std::uint64_t rma = FI_RMA | rma_modifiers;
  constexpr int efa_mr = FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY;
  if (host().slingshot) {
    return {{"cxi", basic | rma | FI_ATOMIC | FI_FENCE, 0, FI_MR_ENDPOINT | FI_MR_ALLOCATED,
             FI_MR_PROV_KEY, FI_ORDER_SAS | FI_ORDER_WAW | FI_ORDER_RMA_WAW | atomic_orders,
             UINT32_MAX, 192, 1, 8}};
  }
  const Offer direct{"efa-direct",
                     basic | (host().rdma_write ? rma : 0),
                     FI_CONTEXT2,
                     efa_mr | FI_MR_LOCAL,
                     0,
                     FI_ORDER_NONE,
                     1U << 30U,
                     32,
                     2,
                     4};
  const Offer full{"efa",       basic | rma | FI_ATOMIC,
                   0,           efa_mr,
                   FI_MR_LOCAL, FI_ORDER_SAS | atomic_orders,
                   SIZE_MAX,    4096,
                   4,           4};
  if (variable("FABRIC_DOUBLE") == "efa-direct") return {direct};
  return host().old ? std::vector{full} : std::vector{direct, full};
}

std::string domain_name(std::uint32_t card) {
  return card_name(card) + (host().slingshot ? "" : "-rdm");
}

bool fits(const Offer& offer, std::uint32_t card, const fi_info& hints) {
  const auto allows = [](const char* wanted, const std::string& name) {
    return wanted == nullptr || name == wanted;
  };
  const std::uint64_t orders = hints.tx_attr->msg_order | hints.rx_attr->msg_order;
  return allows(hints.fabric_attr->prov_name, host().slingshot ? "cxi" : "efa") &&
         allows(hints.fabric_attr->name, offer.fabric) &&
         allows(hints.domain_attr->name, domain_name(card)) &&
         (hints.ep_attr->type == FI_EP_RDM || hints.ep_attr->type == FI_EP_UNSPEC) &&
         (hints.addr_format == FI_FORMAT_UNSPEC ||
          hints.addr_format == (host().slingshot ? FI_ADDR_CXI : FI_ADDR_EFA)) &&
         (hints.caps & ~offer.caps) == 0 && (offer.mode & ~hints.mode) == 0 &&
         (offer.needed_mr_mode & ~hints.domain_attr->mr_mode) == 0 &&
         ((hints.caps & FI_HMEM) == 0 || (hints.domain_attr->mr_mode & FI_MR_HMEM) != 0) &&
         (orders & ~offer.orders) == 0 && hints.domain_attr->data_progress != FI_PROGRESS_AUTO &&
         hints.domain_attr->cq_data_size <= offer.cq_data_bytes &&
         hints.tx_attr->iov_limit <= offer.segments &&
         hints.tx_attr->inject_size <= offer.inject_bytes;
}

// Only what was asked for is switched on.
std::uint64_t granted_caps(const Offer& offer, std::uint64_t asked) {
  if (asked == 0) return offer.caps;
  std::uint64_t caps = asked;
  if ((asked & FI_MSG) != 0 && (asked & message_modifiers) == 0) caps |= message_modifiers;
  if ((asked & (FI_RMA | FI_ATOMIC)) != 0 && (asked & rma_modifiers) == 0) caps |= rma_modifiers;
  if ((asked & FI_REMOTE_COMM) == 0) caps |= any_distance;
  return caps;
}

fi_info* describe(const Offer& offer, std::uint32_t card, const fi_info& hints,
                  std::uint32_t version) {
  const std::uint64_t caps = granted_caps(offer, hints.caps);
  fi_info* info = fi_dupinfo(nullptr);
  info->caps = caps;
  info->mode = offer.mode;
  info->addr_format = host().slingshot ? FI_ADDR_CXI : FI_ADDR_EFA;
  info->nic = nic_of(card);
  info->src_addrlen = sizeof(Name);
  info->src_addr = std::calloc(1, sizeof(Name));
  static_cast<Name*>(info->src_addr)->card = card;
  *info->tx_attr = {.caps = caps,
                    .mode = offer.mode,
                    .op_flags = hints.tx_attr->op_flags,
                    .msg_order = hints.tx_attr->msg_order,
                    .inject_size = offer.inject_bytes,
                    .size = 1024,
                    .iov_limit = offer.segments,
                    .rma_iov_limit = 1};
  *info->rx_attr = {.caps = caps,
                    .mode = offer.mode,
                    .msg_order = hints.rx_attr->msg_order,
                    .size = 1024,
                    .iov_limit = offer.segments};
  *info->ep_attr = {.type = FI_EP_RDM,
                    .protocol = host().slingshot ? FI_PROTO_CXI : FI_PROTO_EFA,
                    .max_msg_size = offer.message_bytes};
  *info->domain_attr = {
      .name = strdup(domain_name(card).c_str()),
      .threading = FI_THREAD_SAFE,
      .control_progress = FI_PROGRESS_MANUAL,
      .data_progress = FI_PROGRESS_MANUAL,
      .resource_mgmt = FI_RM_ENABLED,
      .av_type = FI_AV_TABLE,
      .mr_mode = offer.needed_mr_mode | (offer.welcome_mr_mode & hints.domain_attr->mr_mode),
      .mr_key_size =
          host().slingshot && (hints.domain_attr->mr_mode & FI_MR_PROV_KEY) != 0 ? 8U : 4U,
      .cq_data_size = offer.cq_data_bytes,
      .cq_cnt = 256,
      .ep_cnt = 128,
      .mr_iov_limit = 1};
  *info->fabric_attr = {.name = strdup(offer.fabric),
                        .prov_name = strdup(host().slingshot ? "cxi" : "efa"),
                        .prov_version = FI_VERSION(0, 1),
                        .api_version = version};
  return info;
}

template <class T>
T* copy_of(const T* original, std::size_t bytes = sizeof(T)) {
  void* copy = std::calloc(1, bytes);
  if (original != nullptr) std::memcpy(copy, original, bytes);
  return static_cast<T*>(copy);
}

void duplicate(char*& text) {
  if (text != nullptr) text = strdup(text);
}

}  // namespace

const Host& host() {
  static const Host it{
      .slingshot = variable("FABRIC_DOUBLE") == "cxi",
      .old = !variable("FABRIC_DOUBLE_OLD").empty(),
      .rdma_read = variable("FABRIC_DOUBLE_RDMA", "read,write").starts_with("read"),
      .rdma_write = variable("FABRIC_DOUBLE_RDMA", "read,write").ends_with("write"),
      .shared_memory = variable("FI_EFA_ENABLE_SHM_TRANSFER") != "0",
      .use_device_rdma = variable("FI_EFA_USE_DEVICE_RDMA"),
      .fault = variable("FABRIC_DOUBLE_FAULT"),
      .refuses = variable("FABRIC_DOUBLE_REFUSES")};
  return it;
}

void note(const std::string& line) {
  static std::set<std::string> written;
  if (written.insert(line).second)
    std::ofstream{variable("FABRIC_DOUBLE_LOG", "/dev/stderr"), std::ios::app} << line + "\n";
}

int broken(const std::string& rule, int error) {
  note("broken: " + rule);
  return -error;
}

std::uint32_t card_of(std::string_view name) {
  return name.at(name.find_first_of("0123456789")) - '0';
}

bool has_service(std::uint32_t card) {
  return !variable("SLINGSHOT_VNIS").empty() && !variable("SLINGSHOT_SVC_IDS").empty() &&
         variable("SLINGSHOT_DEVICES").find(card_name(card)) != std::string::npos;
}

bool wants_device_rdma(std::uint32_t api_version) {
  const std::string& choice = host().use_device_rdma;
  if (choice.empty()) return host().rdma_read && api_version >= FI_VERSION(1, 18);
  if (choice == "0") return false;
  if (host().rdma_read) return true;
  std::cerr << "FI_EFA_USE_DEVICE_RDMA is on, but this card has no RDMA\n";
  std::abort();
}

}  // namespace fabric_double

std::uint32_t fi_version() {
  return fabric_double::host().old ? FI_VERSION(1, 17) : FI_VERSION(2, 6);
}

const char* fi_strerror(int errnum) {
  return errnum < FI_ERRNO_OFFSET ? std::strerror(errnum) : "An error of libfabric's own";
}

fi_info* fi_dupinfo(const fi_info* info) {
  fi_info* copy = fabric_double::copy_of(info);
  copy->next = nullptr;
  copy->tx_attr = fabric_double::copy_of(copy->tx_attr);
  copy->rx_attr = fabric_double::copy_of(copy->rx_attr);
  copy->ep_attr = fabric_double::copy_of(copy->ep_attr);
  copy->domain_attr = fabric_double::copy_of(copy->domain_attr);
  copy->fabric_attr = fabric_double::copy_of(copy->fabric_attr);
  if (copy->src_addr != nullptr)
    copy->src_addr = fabric_double::copy_of(static_cast<char*>(copy->src_addr), copy->src_addrlen);
  fabric_double::duplicate(copy->domain_attr->name);
  fabric_double::duplicate(copy->fabric_attr->name);
  fabric_double::duplicate(copy->fabric_attr->prov_name);
  return copy;
}

void fi_freeinfo(fi_info* info) {
  while (info != nullptr) {
    fi_info* next = info->next;
    for (void* part : std::initializer_list<void*>{info->domain_attr->name, info->fabric_attr->name,
                                                   info->fabric_attr->prov_name, info->src_addr,
                                                   info->tx_attr, info->rx_attr, info->ep_attr,
                                                   info->domain_attr, info->fabric_attr, info})
      std::free(part);
    info = next;
  }
}

int fi_getinfo(std::uint32_t version, const char* node, const char* service,
               std::uint64_t /*flags*/, const fi_info* hints, fi_info** info) {
  *info = nullptr;
  if (version > fi_version()) return -FI_ENOSYS;
  if (node != nullptr || service != nullptr) return -FI_ENODATA;
  if (fabric_double::host().old && !fabric_double::host().slingshot)
    fabric_double::wants_device_rdma(version);
  fi_info* wanted = fi_dupinfo(hints);
  if (hints == nullptr) {
    wanted->mode = FI_CONTEXT2;
    wanted->domain_attr->mr_mode = ~0;
  }
  fi_info** last = info;
  for (const fabric_double::Offer& offer : fabric_double::offers()) {
    for (std::uint32_t card = 0; card < fabric_double::cards; ++card) {
      if (!fabric_double::fits(offer, card, *wanted)) continue;
      *last = fabric_double::describe(offer, card, *wanted, version);
      last = &(*last)->next;
    }
  }
  fi_freeinfo(wanted);
  return *info != nullptr ? 0 : -FI_ENODATA;
}
