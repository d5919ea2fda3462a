// Where buffers lie: in the host's memory, or in a card's. The host cannot touch a card's memory,
// so that is filled and checked through the runtime's copies, a slice at a time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "base/enum_names.hpp"
#include "harness/system/result.hpp"

namespace pairqual {

enum class MemoryKind : std::uint8_t { host, cuda, ascend };
constexpr auto names_of(MemoryKind) {
  return names("host", "cuda", "ascend");
}

class Memory;

// One allocation. Its addresses are those that its owner's runtime gives.
struct Block {
  Memory* owner = nullptr;
  std::uint64_t address = 0;
  std::uint64_t bytes = 0;
  // All that was allocated, which may be more on either side.
  std::uint64_t allocated_address = 0;
  std::uint64_t allocated_bytes = 0;
};

struct DmaBuf {
  int descriptor = -1;       // it stays the memory's own, and is closed with the block
  std::uint64_t offset = 0;  // of the block's `address`
};

// Like a transport's, any call may hang, and nothing is released implicitly.
class Memory {
 public:
  virtual ~Memory() = default;

  [[nodiscard]] virtual MemoryKind kind() const = 0;
  // The card's number in this process's runtime.
  [[nodiscard]] virtual std::optional<std::uint32_t> card() const { return std::nullopt; }

  // Comes before the calls below, and may be repeated. The first one may take minutes.
  virtual Result<> start() { return {}; }
  virtual Result<Block> allocate(std::uint64_t bytes) = 0;
  // After a failure the block still exists.
  virtual Result<> release(const Block& block) = 0;
  // For a NIC that cannot register the address itself.
  virtual Result<DmaBuf> export_dma_buf(const Block& block);

  // What is there now, with all that a NIC has written. It is valid until the next call.
  virtual Result<std::span<const std::byte>> read(std::uint64_t address, std::uint64_t bytes) = 0;
  // `fill` must set every byte that it is given. They are in place when the call returns.
  using Filler = std::function<void(std::span<std::byte>)>;
  virtual Result<> write(std::uint64_t address, std::uint64_t bytes, const Filler& fill) = 0;
};

// It works in place, and keeps no state.
Memory& host_memory();

// Memory of the host that is already there, such as a vector's.
Block host_block(std::span<std::byte> memory);

}  // namespace pairqual
