#include "harness/memory/memory.hpp"

#include <sys/mman.h>

#include <cerrno>

#include "base/units.hpp"

namespace pairqual {
namespace {

class HostMemory final : public Memory {
 public:
  [[nodiscard]] MemoryKind kind() const override { return MemoryKind::host; }

  Result<Block> allocate(std::uint64_t bytes) override {
    // A card maps a region with pages of one size, so a single small page at either end would cost
    // it all the huge ones. The mapping leaves room to begin and end on one; what is not touched is
    // free.
    constexpr std::uint64_t huge_page_bytes = 2_MiB;
    const bool huge = bytes >= 2 * huge_page_bytes;
    const std::uint64_t mapped = huge ? bytes + 2 * huge_page_bytes : bytes;
    void* const mapping =
        mmap(nullptr, mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED) {
      return environment_error(call_failed("allocating " + format_size(bytes), errno).message,
                               "free some memory, raise ulimit -v, or choose smaller cases");
    }
    // Only a hint: without huge pages the case is slower to set up, and no less valid.
    if (huge) madvise(mapping, mapped, MADV_HUGEPAGE);
    const auto first = reinterpret_cast<std::uintptr_t>(mapping);
    return Block{this, first + (huge ? -first % huge_page_bytes : 0), bytes, first, mapped};
  }

  Result<> release(const Block& block) override {
    if (munmap(reinterpret_cast<void*>(block.allocated_address), block.allocated_bytes) == 0)
      return {};
    return call_failed("munmap", errno);
  }

  Result<std::span<const std::byte>> read(std::uint64_t address, std::uint64_t bytes) override {
    return std::span{reinterpret_cast<const std::byte*>(address), bytes};
  }

  Result<> write(std::uint64_t address, std::uint64_t bytes, const Filler& fill) override {
    fill({reinterpret_cast<std::byte*>(address), bytes});
    return {};
  }
};

}  // namespace

Result<DmaBuf> Memory::export_dma_buf(const Block& /*block*/) {
  return unsupported("this memory cannot be exported as a dma-buf");
}

Memory& host_memory() {
  static HostMemory memory;
  return memory;
}

Block host_block(std::span<std::byte> memory) {
  const auto address = reinterpret_cast<std::uintptr_t>(memory.data());
  return {&host_memory(), address, memory.size(), address, memory.size()};
}

}  // namespace pairqual
