// Sorted vectors used as sets.
#pragma once

#include <algorithm>
#include <vector>

namespace pairqual::diagnosis {

template <class T>
void sort_unique(std::vector<T>& values) {
  std::sort(values.begin(), values.end());
  values.erase(std::unique(values.begin(), values.end()), values.end());
}

template <class T>
void add_to_sorted(std::vector<T>& values, const std::vector<T>& more) {
  values.insert(values.end(), more.begin(), more.end());
  sort_unique(values);
}

}  // namespace pairqual::diagnosis
