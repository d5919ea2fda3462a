// Fields that are seldom set, in records that are kept by the million. Each takes one pointer
// until it holds something, and is copied like a value.
#pragma once

#include <initializer_list>
#include <memory>
#include <optional>
#include <utility>

namespace pairqual {

// Stands for a std::optional<T>.
template <class T>
class Boxed {
 public:
  Boxed() = default;
  // NOLINTBEGIN(google-explicit-constructor)
  Boxed(T value) : value_{std::make_unique<T>(std::move(value))} {}
  Boxed(const std::optional<T>& value) : value_{value ? std::make_unique<T>(*value) : nullptr} {}
  // NOLINTEND(google-explicit-constructor)
  Boxed(const Boxed& from) : value_{from ? std::make_unique<T>(*from) : nullptr} {}
  Boxed(Boxed&&) noexcept = default;
  Boxed& operator=(Boxed from) noexcept {
    value_ = std::move(from.value_);
    return *this;
  }
  ~Boxed() = default;

  explicit operator bool() const { return value_ != nullptr; }
  T& operator*() { return *value_; }
  const T& operator*() const { return *value_; }
  T* operator->() { return value_.get(); }
  const T* operator->() const { return value_.get(); }

  T& emplace() { return *(value_ = std::make_unique<T>()); }
  void reset() { value_.reset(); }

  bool operator==(const Boxed& other) const {
    return value_ && other.value_ ? *value_ == *other.value_ : value_ == other.value_;
  }

 private:
  std::unique_ptr<T> value_;
};

// Stands for a struct that mostly has its default value.
template <class T>
class UsuallyDefault {
 public:
  const T& operator*() const {
    static const T usual{};
    return box_ ? *box_ : usual;
  }
  const T* operator->() const { return &**this; }
  T& edit() { return box_ ? *box_ : box_.emplace(); }

  // For code that may or may not change it. If it does not, this object is only read.
  void lend(const auto& visit) {
    T usual{};
    visit(box_ ? *box_ : usual);
    if (!box_ && usual != **this) box_ = std::move(usual);
  }

  bool operator==(const UsuallyDefault& other) const { return **this == *other; }

 private:
  Boxed<T> box_;
};

// Stands for a vector or a map.
template <class Container>
class UsuallyEmpty {
 public:
  using value_type = typename Container::value_type;
  using const_iterator = typename Container::const_iterator;

  UsuallyEmpty() = default;
  // NOLINTBEGIN(google-explicit-constructor)
  UsuallyEmpty(Container values) {
    if (!values.empty()) edit() = std::move(values);
  }
  UsuallyEmpty(std::initializer_list<value_type> values) : UsuallyEmpty(Container(values)) {}
  operator const Container&() const { return get(); }
  // NOLINTEND(google-explicit-constructor)

  [[nodiscard]] const Container& get() const {
    static const Container none;
    return box_ ? *box_ : none;
  }
  Container& edit() { return box_ ? *box_ : box_.emplace(); }

  [[nodiscard]] bool empty() const { return !box_ || box_->empty(); }
  [[nodiscard]] std::size_t size() const { return box_ ? box_->size() : 0; }
  [[nodiscard]] const_iterator begin() const { return get().begin(); }
  [[nodiscard]] const_iterator end() const { return get().end(); }
  void push_back(value_type value) { edit().push_back(std::move(value)); }

  void json(auto& cursor) { transfer(cursor, edit()); }
  bool operator==(const UsuallyEmpty& other) const { return get() == other.get(); }

 private:
  Boxed<Container> box_;
};

}  // namespace pairqual
