#include "harness/transport/libfabric/fabric_domain.hpp"

#include <sys/uio.h>

namespace pairqual {
namespace {

// No two regions of a process get one number, so that one domain's key opens nothing in another.
std::uint64_t next_region_number() {
  static std::uint32_t last = 0;
  return last = last % UINT32_MAX + 1;
}

bool is_on_card(const Block& block) {
  return block.owner->kind() != MemoryKind::host;
}

}  // namespace

Error no_card_memory(const std::string& why) {
  return environment_error(
      "libfabric cannot reach the GPU's memory: " + why,
      "use a provider that has FI_HMEM, in a libfabric that was built with CUDA, and load the "
      "GPU's peer-memory module; or leave out --memory");
}

Result<> FabricDomain::open() {
  if (const int code = libfabric().fabric(info_->fabric_attr, &fabric_, nullptr); code != 0)
    return libfabric_error("fi_fabric", code);
  if (const int code = fi_domain(fabric_, info_.get(), &domain_, nullptr); code != 0)
    return after_undoing(libfabric_error("fi_domain", code), close_fid(fabric_));
  return {};
}

Result<> FabricDomain::close() {
  if (!regions_.empty()) return call_failed("fi_close", EBUSY);
  const Result<> closed = close_fid(domain_);
  return closed.ok() ? close_fid(fabric_) : closed;
}

Result<fid_mr*> FabricDomain::register_block(const Block& block, fid_ep* endpoint) {
  const iovec span{reinterpret_cast<void*>(block.address), block.bytes};
  const std::size_t key_bytes = info_->domain_attr->mr_key_size;
  const std::uint64_t key_mask = key_bytes == 0 || key_bytes >= 4 ? ~0U : (1U << 8 * key_bytes) - 1;
  fi_mr_attr wanted{};
  wanted.mr_iov = &span;
  wanted.iov_count = 1;
  wanted.access = FI_READ | FI_WRITE | FI_REMOTE_READ | FI_REMOTE_WRITE | FI_SEND | FI_RECV;
  if (!has_mr_mode(*info_, FI_MR_PROV_KEY)) wanted.requested_key = next_region_number() & key_mask;
  if (is_on_card(block)) {
    wanted.iface = FI_HMEM_CUDA;
    wanted.device.cuda = static_cast<int>(block.owner->card().value_or(0));
  }
  fid_mr* mr = nullptr;
  if (const int code = fi_mr_regattr(domain_, &wanted, 0, &mr); code != 0) {
    const Error error = libfabric_error("fi_mr_regattr", code);
    return is_on_card(block) ? no_card_memory(error.message) : error;
  }
  if (!binds_regions()) return mr;
  if (const int code = fi_mr_bind(mr, &endpoint->fid, 0); code != 0)
    return after_undoing(libfabric_error("fi_mr_bind", code), close_fid(mr));
  if (const int code = fi_mr_enable(mr); code != 0)
    return after_undoing(libfabric_error("fi_mr_enable", code), close_fid(mr));
  return mr;
}

Result<Region> FabricDomain::add_region(const Block& block) {
  const Result<fid_mr*> mr =
      binds_regions() ? Result<fid_mr*>{nullptr} : register_block(block, nullptr);
  if (!mr.ok()) return mr.error();
  on_card_ = on_card_ || is_on_card(block);
  FabricRegion& region =
      regions_.emplace_back(FabricRegion{this, next_region_number(), block, *mr});
  // Where each endpoint has its own key, it tells its peer which key stands for this id.
  return Region{.handle = {ResourceKind::mr, &region},
                .local_key = region.id,
                .remote = {.address = has_mr_mode(*info_, FI_MR_VIRT_ADDR) ? block.address : 0,
                           .key = binds_regions() ? region.id : fi_mr_key(*mr)},
                .route = is_on_card(block) ? "libfabric" : ""};
}

Result<> FabricDomain::remove_region(FabricRegion& region) {
  Result<> closed = close_fid(region.mr);
  if (closed.ok())
    region.domain->regions_.remove_if([&](const FabricRegion& one) { return &one == &region; });
  return closed;
}

}  // namespace pairqual
