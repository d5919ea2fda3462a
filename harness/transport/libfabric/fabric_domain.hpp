// An open domain and its regions. Like all resources, it is closed only by a call.
#pragma once

#include <list>

#include "harness/transport/libfabric/provider_info.hpp"
#include "harness/transport/transport.hpp"

namespace pairqual {

class FabricDomain;

struct FabricRegion {
  FabricDomain* domain = nullptr;
  std::uint64_t id = 0;  // its local key
  Block block;
  fid_mr* mr = nullptr;  // null with FI_MR_ENDPOINT, where each endpoint registers it for itself
};

class FabricDomain {
 public:
  explicit FabricDomain(Info info) : info_{std::move(info)} {}

  Result<> open();
  Result<> close();

  Result<Region> add_region(const Block& block);
  static Result<> remove_region(FabricRegion& region);
  [[nodiscard]] const std::list<FabricRegion>& regions() const { return regions_; }

  // `endpoint` is what it is bound to, if the provider wants that.
  Result<fid_mr*> register_block(const Block& block, fid_ep* endpoint);

  [[nodiscard]] fi_info& info() const { return *info_; }
  [[nodiscard]] fid_domain* get() const { return domain_; }
  [[nodiscard]] bool binds_regions() const { return has_mr_mode(*info_, FI_MR_ENDPOINT); }
  [[nodiscard]] bool uses_card_memory() const { return on_card_; }

 private:
  Info info_;
  fid_fabric* fabric_ = nullptr;
  fid_domain* domain_ = nullptr;
  std::list<FabricRegion> regions_;
  bool on_card_ = false;
};

// The environment's error for --memory that the provider cannot reach.
Error no_card_memory(const std::string& why);

}  // namespace pairqual
