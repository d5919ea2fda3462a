// A card's memory. An allocation is a file in memory, which another process opens through /proc.
// Each importer holds a shared lock on it, so the owner sees who is left, even after a kill.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

#include "tests/doubles/cards/settings.hpp"

namespace card_double {

using Address = std::uint64_t;

// An allocation, or another process's view of one.
class Allocation {
 public:
  static std::shared_ptr<Allocation> make(Card card, std::uint64_t bytes);
  // `importer` is what the owner must have allowed, if it keeps a list.
  static std::shared_ptr<Allocation> open(const std::string& key, std::int32_t importer);

  Allocation(int file, std::uint64_t bytes);
  Allocation(const Allocation&) = delete;
  Allocation& operator=(const Allocation&) = delete;
  ~Allocation();

  [[nodiscard]] Address address() const { return address_; }
  [[nodiscard]] std::uint64_t bytes() const { return bytes_; }
  [[nodiscard]] Card card() const;
  [[nodiscard]] int file() const { return file_; }
  [[nodiscard]] std::byte* at(Address address) const { return contents_ + (address - address_); }
  // At most 48 characters.
  [[nodiscard]] std::string key() const;

  void share(bool with_anyone);
  void allow(std::int32_t importer);
  void stop_sharing();
  [[nodiscard]] bool is_imported_elsewhere() const;

 private:
  struct Label;

  int file_;
  std::uint64_t bytes_;
  std::uint64_t mapped_bytes_;
  std::byte* contents_ = nullptr;
  Label* label_ = nullptr;
  Address address_ = 0;
};

}  // namespace card_double
