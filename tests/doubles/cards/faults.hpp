// The faults that a test plants with CARD_DOUBLE_FAULTS.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "tests/doubles/cards/journal.hpp"

namespace card_double {

struct Fault {
  std::string kind;
  std::string call;
  std::map<std::string, std::int64_t> keys;
  std::int64_t matches = 0;

  [[nodiscard]] std::int64_t value_of(const std::string& key, std::int64_t otherwise) const;
};

class Faults {
 public:
  Faults();

  // The fault of that kind that strikes this call, if any. Ask once for each call and kind.
  const Fault* striking(const std::string& kind, const Entry& entry);

 private:
  std::vector<Fault> faults_;
};

}  // namespace card_double
