// A list in a record, where many records have the same one.
#pragma once

#include <initializer_list>
#include <memory>
#include <utility>
#include <vector>

namespace pairqual {

// Stands for a vector. After share(), its copies hold the same elements until one of them is used
// in a way that could change them.
template <class T>
class SharedList {
 public:
  using value_type = T;

  SharedList() = default;
  // NOLINTNEXTLINE(google-explicit-constructor)
  SharedList(std::vector<T> values) : own_{std::move(values)} {}
  SharedList(std::initializer_list<T> values) : own_(values) {}

  void share() {
    if (!shared_) shared_ = std::make_shared<std::vector<T>>(std::exchange(own_, {}));
  }

  [[nodiscard]] const std::vector<T>& get() const { return shared_ ? *shared_ : own_; }
  std::vector<T>& edit() {
    // The last holder takes the elements over, so pointers to them stay good.
    if (const auto shared = std::exchange(shared_, nullptr))
      own_ = shared.use_count() == 1 ? std::move(*shared) : std::vector<T>(*shared);
    return own_;
  }

  [[nodiscard]] bool empty() const { return get().empty(); }
  [[nodiscard]] std::size_t size() const { return get().size(); }
  [[nodiscard]] auto begin() const { return get().begin(); }
  [[nodiscard]] auto end() const { return get().end(); }
  const T& operator[](std::size_t index) const { return get()[index]; }
  auto begin() { return edit().begin(); }
  auto end() { return edit().end(); }
  T& operator[](std::size_t index) { return edit()[index]; }
  void push_back(T value) { edit().push_back(std::move(value)); }

  // Writing changes no value.
  void json(auto& cursor) { transfer(cursor, shared_ && !cursor.reading() ? *shared_ : edit()); }

 private:
  std::vector<T> own_;
  std::shared_ptr<std::vector<T>> shared_;
};

}  // namespace pairqual
