// The links of a table that hold nothing but folded passes. They have no rows until someone asks.
#pragma once

#include <map>
#include <span>
#include <vector>

#include "matrix/outcomes/attempt_table.hpp"

namespace pairqual::diagnosis {

// The cells of one such link, and all that they point to.
struct UnfoldedLink {
  std::vector<std::uint32_t> passes;  // by row
  std::vector<Attempt> attempts;      // by row
  std::vector<Row> rows;
  std::vector<Cell> cells;
};

class FoldedLinks {
 public:
  FoldedLinks() = default;
  // `whole` are the pairs, as the plan numbers them, whose passes the table has as rows.
  FoldedLinks(const AttemptTable& table, const StoredRun& run, PairSet whole);

  [[nodiscard]] bool empty() const { return pairs_.empty(); }
  // Of the links, which are directed. Ascending.
  [[nodiscard]] const std::vector<Pair>& pairs() const { return pairs_; }
  // Its place in pairs().
  [[nodiscard]] std::optional<std::size_t> find(Link link) const;
  // The most passes that one cell has.
  [[nodiscard]] std::size_t fullest_cell() const { return fullest_cell_; }

  // The passes on these links, in the order of their times and then in that of the table's cells.
  [[nodiscard]] std::vector<std::uint32_t> passes_by_time() const;
  [[nodiscard]] Timestamp time_of(std::uint32_t pass) const { return passes_->time_of(pass); }
  [[nodiscard]] Pair pair_of(std::uint32_t pass) const {
    const Pair planned = passes_->pair_of(pass);
    return {devices_[planned.initiator], devices_[planned.target]};
  }
  // It has the pass's case, and its shape for an attempt. Its pair is no pair of the table.
  [[nodiscard]] const Row& stand_in(std::uint32_t pass) const {
    return stand_ins_[passes_->shape_of(pass)];
  }
  // Whether the row, which has its own attempt, is that pass.
  [[nodiscard]] bool is_row_of(std::uint32_t pass, const Row& row) const;

  // Replaces what `into` held.
  void unfold(std::size_t place, UnfoldedLink& into) const;
  // These two keep the link unfolded, for as long as the table lasts.
  [[nodiscard]] const UnfoldedLink& kept(std::size_t place) const;
  [[nodiscard]] const Row& kept_row(std::uint32_t pass) const;
  // Null unless it has been kept.
  [[nodiscard]] const UnfoldedLink* find_kept(std::size_t place) const;

 private:
  [[nodiscard]] bool holds(std::uint32_t pass) const {
    return !whole_.contains(passes_->pair_of(pass));
  }
  void add_links_of(DeviceIndex initiator, std::span<std::uint32_t> passes);

  const FoldedPasses* passes_ = nullptr;
  PairSet whole_;
  std::vector<DeviceIndex> devices_;  // by their place in the plan
  std::vector<Row> stand_ins_;        // by shape
  std::vector<Pair> pairs_;
  std::vector<std::uint32_t> by_cell_;  // the passes by link, then by case
  std::vector<std::uint32_t> starts_;   // of each link in that list, and then its end
  std::size_t fullest_cell_ = 0;
  mutable std::map<std::size_t, UnfoldedLink> kept_;
};

}  // namespace pairqual::diagnosis
