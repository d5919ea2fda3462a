#include "harness/cards/card_memory.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "base/text.hpp"
#include "base/units.hpp"
#include "harness/cards/numbering.hpp"

namespace pairqual {
namespace {

std::uint64_t rounded_up(std::uint64_t number, std::uint64_t unit) {
  return (number + unit - 1) / unit * unit;
}

std::string card_in_words(const VisibleCard& card) {
  return card.pci_address.empty() ? std::to_string(card.number)
                                  : fmt::format("{} ({})", card.number, card.pci_address);
}

}  // namespace

std::optional<std::uint32_t> CardMemory::card() const {
  if (!own_) return std::nullopt;
  return static_cast<std::uint32_t>(own_->ordinal);
}

Result<> CardMemory::start() {
  if (own_) return {};
  if (!runtime_) runtime_ = load_runtime(kind_);
  Result<std::vector<VisibleCard>> cards = runtime_->start();
  if (!cards.ok()) return cards.error();
  visible_ = std::move(*cards);
  const auto found = std::ranges::find_if(visible_, [&](const VisibleCard& card) {
    return name_.empty() || name_ == std::to_string(card.number) ||
           (!card.pci_address.empty() && as_in_sysfs(name_) == card.pci_address);
  });
  if (found == visible_.end()) {
    return environment_error(
        fmt::format("this process cannot see card {}; it sees {}", name_,
                    short_list(texts_of(visible_, card_in_words), visible_.size())),
        fmt::format("give every rank of a host the same cards; {}", runtime_->advice().no_card),
        runtime_->advice().command);
  }
  if (Result<> opened = check(runtime_->open(found->ordinal)); !opened.ok()) return opened;
  own_ = *found;
  return {};
}

Result<> CardMemory::stop() {
  if (!own_) return {};
  if (Result<> closed = check(runtime_->close()); !closed.ok()) return closed;
  own_.reset();
  return check(runtime_->finish());
}

Result<> CardMemory::check(CardStatus status) const {
  if (status.ok()) return {};
  Error error = runtime_->error_of(status);
  if (error.blame == Error::Blame::device && unconfirmed_copies > 0)
    error.blame = Error::Blame::path;
  return error;
}

Result<Block> CardMemory::allocate(std::uint64_t bytes) {
  // A runtime packs smaller allocations into one page of this size, and shares only whole pages.
  const std::uint64_t whole = rounded_up(std::max<std::uint64_t>(bytes, 1), 2_MiB);
  std::uint64_t address = 0;
  if (const Result<> made = check(runtime_->allocate(whole, address)); !made.ok()) {
    Error error = made.error();
    error.message = fmt::format("allocating {} on card {}: {}", format_size(whole), own_->number,
                                error.message);
    return error;
  }
  return Block{this, address, bytes, address, whole};
}

Result<> CardMemory::release(const Block& block) {
  dma_bufs_.erase(block.allocated_address);
  return check(runtime_->free(block.allocated_address));
}

Result<DmaBuf> CardMemory::export_dma_buf(const Block& block) {
  const auto page = static_cast<std::uint64_t>(sysconf(_SC_PAGESIZE));
  const std::uint64_t first = block.allocated_address / page * page;
  if (!dma_bufs_.contains(block.allocated_address)) {
    const std::uint64_t end = rounded_up(block.allocated_address + block.allocated_bytes, page);
    const Result<int> descriptor = runtime_->export_dma_buf(first, end - first);
    if (!descriptor.ok()) return descriptor.error();
    dma_bufs_.emplace(block.allocated_address, *descriptor);
  }
  return DmaBuf{dma_bufs_.at(block.allocated_address).get(), block.address - first};
}

std::span<std::byte> CardMemory::staging(std::uint64_t bytes) {
  if (staging_.size() < bytes) staging_.resize(bytes);
  return std::span{staging_}.first(bytes);
}

Result<std::span<const std::byte>> CardMemory::read(std::uint64_t address, std::uint64_t bytes) {
  const std::span<std::byte> slice = staging(bytes);
  const Result<> copied = bytes == 0 ? Result<>{} : check(runtime_->to_host(address, slice));
  if (!copied.ok()) return copied.error();
  return std::span<const std::byte>{slice};
}

Result<> CardMemory::write(std::uint64_t address, std::uint64_t bytes, const Filler& fill) {
  if (bytes == 0) return {};
  const std::span<std::byte> slice = staging(bytes);
  fill(slice);
  return check(runtime_->to_card(address, slice));
}

}  // namespace pairqual
