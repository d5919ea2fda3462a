// WorkloadParts.
#include <fmt/format.h>

#include <algorithm>

#include "base/sorted.hpp"
#include "base/text.hpp"
#include "matrix/diff/steps.hpp"
#include "matrix/outcomes/same_test.hpp"

namespace pairqual::diffing {
namespace {

Workload::Texts texts_in(const RunRecord& record, Interned digest, std::uint64_t bytes) {
  Workload::Texts texts;
  const auto found = std::ranges::find(record.workloads, digest, &Workload::digest);
  if (found != record.workloads.end()) {
    texts = found->parts;
    texts.insert(found->filter.begin(), found->filter.end());
  }
  if (bytes > 0) texts["size"] = std::to_string(bytes);
  return texts;
}

// What not all of a case's workloads have. A long value gives way to the digest.
std::string label_among(const Workload::Texts& own, Interned digest,
                        const std::vector<Workload::Texts>& all) {
  constexpr std::size_t longest = 60;
  std::vector<std::string> words;
  for (const auto& entry : own) {
    if (!std::ranges::all_of(all, [&](const auto& other) { return contains(other, entry); }))
      words.push_back(entry.first + "=" + entry.second);
  }
  const std::string label = join(words, " ");
  if (label.size() > longest) return "workload " + digest;
  return label.empty() ? "default settings" : label;
}

}  // namespace

WorkloadParts::WorkloadParts(const AttemptTable& table)
    : table_{table}, labels_(table.cases().size()) {
  std::vector<std::map<Key, const RunRecord*>> met(labels_.size());
  for (const Row& row : table.rows()) {
    if (row.attempt->has_result())
      met[row.workload].try_emplace(key_of(row), &table.runs()[row.run].record);
  }
  for (std::size_t index = 0; index < met.size(); ++index) {
    if (met[index].size() < 2) continue;
    const auto all = transformed(met[index], [](const auto& entry) {
      return texts_in(*entry.second, entry.first.first, entry.first.second);
    });
    std::size_t next = 0;
    for (const auto& entry : met[index])
      labels_[index][entry.first] = label_among(all[next++], entry.first.first, all);
  }
}

WorkloadParts::Key WorkloadParts::key_of(const Row& row) const {
  return {row.attempt->workload,
          table_.runs()[row.run].record.is_imported() ? row.attempt->bytes : 0};
}

std::span<const Cell> WorkloadParts::of(const Cell* cell) {
  if (cell == nullptr) return {};
  if (labels_[cell->workload].empty()) return {cell, 1};
  rows_.clear();
  for (const Row& row : cell->rows) {
    const auto like = std::ranges::find_if(rows_, [&](const std::vector<Row>& part) {
      const diagnosis::TestedAs one{table_, part.front()};
      const diagnosis::TestedAs other{table_, row};
      return is_same_workload(one, other) && is_same_workload(other, one);
    });
    (like == rows_.end() ? rows_.emplace_back() : *like).push_back(row);
  }
  parts_ = transformed(rows_, [&](const std::vector<Row>& rows) {
    return Cell{cell->link, cell->workload, rows};
  });
  return parts_;
}

const std::string& WorkloadParts::label(const Cell& part) const {
  static const std::string none;
  const auto found = labels_[part.workload].find(key_of(part.rows.front()));
  return found == labels_[part.workload].end() ? none : found->second;
}

}  // namespace pairqual::diffing
