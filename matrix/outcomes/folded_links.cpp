#include "matrix/outcomes/folded_links.hpp"

#include <algorithm>
#include <numeric>
#include <tuple>

namespace pairqual::diagnosis {

FoldedLinks::FoldedLinks(const AttemptTable& table, const StoredRun& run, PairSet whole)
    : passes_{&run.folded}, whole_{std::move(whole)}, devices_{table.devices_of(run.record.plan)} {
  for (const Attempt& shape : passes_->shapes())
    stand_ins_.push_back({&shape, 0, {UINT32_MAX, UINT32_MAX}, *table.find_case(shape.case_name)});
  // A counting sort by initiator. It leaves `ends` at the end of each one's passes.
  std::vector<std::uint32_t> ends(table.devices().size() + 1);
  for (std::uint32_t pass = 0; pass < passes_->size(); ++pass) {
    if (holds(pass)) ++ends[pair_of(pass).initiator + 1];
  }
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  by_cell_.resize(ends.back());
  for (std::uint32_t pass = 0; pass < passes_->size(); ++pass) {
    if (holds(pass)) by_cell_[ends[pair_of(pass).initiator]++] = pass;
  }
  for (DeviceIndex device = 0; device < table.devices().size(); ++device) {
    const std::uint32_t first = device == 0 ? 0 : ends[device - 1];
    add_links_of(device, std::span{by_cell_}.subspan(first, ends[device] - first));
  }
  starts_.push_back(ends.back());
}

// Sorts `passes`, which are a part of `by_cell_`.
void FoldedLinks::add_links_of(DeviceIndex initiator, std::span<std::uint32_t> passes) {
  std::vector<std::pair<std::uint64_t, std::uint32_t>> cells;  // a target and a case, and the pass
  cells.reserve(passes.size());
  for (const std::uint32_t pass : passes)
    cells.emplace_back(std::uint64_t{pair_of(pass).target} << 32U | stand_in(pass).workload, pass);
  std::ranges::sort(cells);
  std::size_t in_cell = 0;
  for (std::size_t at = 0; at < cells.size(); ++at) {
    passes[at] = cells[at].second;
    in_cell = at > 0 && cells[at].first == cells[at - 1].first ? in_cell + 1 : 1;
    fullest_cell_ = std::max(fullest_cell_, in_cell);
    const Pair pair{initiator, static_cast<DeviceIndex>(cells[at].first >> 32U)};
    if (!pairs_.empty() && pairs_.back() == pair) continue;
    pairs_.push_back(pair);
    starts_.push_back(static_cast<std::uint32_t>(&passes[at] - by_cell_.data()));
  }
}

std::optional<std::size_t> FoldedLinks::find(Link link) const {
  const auto found = std::ranges::lower_bound(pairs_, link.pair);
  if (link.undirected || found == pairs_.end() || *found != link.pair) return std::nullopt;
  return found - pairs_.begin();
}

std::vector<std::uint32_t> FoldedLinks::passes_by_time() const {
  std::vector<std::uint32_t> passes;
  passes.reserve(by_cell_.size());
  // The journal is nearly in the order of time, so a sort that starts from it stays in the cache.
  for (std::uint32_t pass = 0; passes.size() < by_cell_.size(); ++pass) {
    if (holds(pass)) passes.push_back(pass);
  }
  const auto in_table = [&](std::uint32_t pass) {
    return std::tuple{pair_of(pass), stand_in(pass).workload, pass};
  };
  std::ranges::sort(passes, [&](std::uint32_t left, std::uint32_t right) {
    return time_of(left) != time_of(right) ? time_of(left) < time_of(right)
                                           : in_table(left) < in_table(right);
  });
  return passes;
}

bool FoldedLinks::is_row_of(std::uint32_t pass, const Row& row) const {
  return pair_of(pass) == row.pair && passes_->attempt(pass) == *row.attempt;
}

void FoldedLinks::unfold(std::size_t place, UnfoldedLink& into) const {
  const std::size_t count = starts_[place + 1] - starts_[place];
  const std::size_t reusable = std::min(count, into.passes.size());
  into.passes.resize(count);
  into.attempts.resize(count);
  into.rows.resize(count);
  into.cells.clear();
  for (std::size_t at = 0; at < count; ++at) {
    const std::uint32_t pass = by_cell_[starts_[place] + at];
    const Row& like = stand_in(pass);
    if (at >= reusable || &stand_in(into.passes[at]) != &like) into.attempts[at] = *like.attempt;
    into.passes[at] = pass;
    passes_->fill(pass, into.attempts[at]);
    into.rows[at] = {&into.attempts[at], like.run, pairs_[place], like.workload};
    if (into.cells.empty() || into.cells.back().workload != like.workload)
      into.cells.push_back({{pairs_[place]}, like.workload, {&into.rows[at], 0}});
    std::span<const Row>& rows = into.cells.back().rows;
    rows = {rows.data(), rows.size() + 1};
  }
}

const UnfoldedLink& FoldedLinks::kept(std::size_t place) const {
  const auto [link, is_new] = kept_.try_emplace(place);
  if (is_new) unfold(place, link->second);
  return link->second;
}

const Row& FoldedLinks::kept_row(std::uint32_t pass) const {
  const UnfoldedLink& link = kept(find({pair_of(pass)}).value());
  return link.rows[std::ranges::find(link.passes, pass) - link.passes.begin()];
}

const UnfoldedLink* FoldedLinks::find_kept(std::size_t place) const {
  const auto link = kept_.find(place);
  return link == kept_.end() ? nullptr : &link->second;
}

}  // namespace pairqual::diagnosis
