// One card, and buffers in its memory.
#pragma once

#include <map>

#include "base/files.hpp"
#include "harness/cards/runtime.hpp"

namespace pairqual {

class CardMemory final : public Memory {
 public:
  // `name` is a PCI address or a card's number. If it is empty, the runtime's first card is meant.
  CardMemory(MemoryKind kind, std::string name) : kind_{kind}, name_{std::move(name)} {}

  [[nodiscard]] MemoryKind kind() const override { return kind_; }
  [[nodiscard]] std::optional<std::uint32_t> card() const override;

  Result<> start() override;
  Result<Block> allocate(std::uint64_t bytes) override;
  Result<> release(const Block& block) override;
  Result<DmaBuf> export_dma_buf(const Block& block) override;
  Result<std::span<const std::byte>> read(std::uint64_t address, std::uint64_t bytes) override;
  Result<> write(std::uint64_t address, std::uint64_t bytes, const Filler& fill) override;

  // Undoes start(), for the whole process. Nothing may be allocated.
  Result<> stop();

  // These four need start() to have succeeded.
  [[nodiscard]] CardRuntime& runtime() const { return *runtime_; }
  [[nodiscard]] const VisibleCard& own() const { return *own_; }
  [[nodiscard]] const std::vector<VisibleCard>& visible() const { return visible_; }
  // A failed copy to or from a peer makes later calls fail too. So while one is unconfirmed, an
  // error is the path's and not this card's.
  [[nodiscard]] Result<> check(CardStatus status) const;

  std::size_t unconfirmed_copies = 0;

 private:
  std::span<std::byte> staging(std::uint64_t bytes);

  MemoryKind kind_;
  std::string name_;
  std::unique_ptr<CardRuntime> runtime_;
  std::vector<VisibleCard> visible_;
  std::optional<VisibleCard> own_;
  std::vector<std::byte> staging_;
  std::map<std::uint64_t, FileDescriptor> dma_bufs_;  // by their block's address
};

}  // namespace pairqual
