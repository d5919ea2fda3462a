#include "matrix/records/history.hpp"

#include "base/json.hpp"

namespace pairqual {

void History::AllPairs::json(JsonCursor& cursor) {
  if (cursor.reading()) return transfer(cursor, history.pairs);
  cursor.array(history.pairs.size() + history.clean_pairs.size());
  std::size_t index = 0;
  const auto write = [&](PairHistory& pair) {
    JsonCursor element = cursor.element(index++);
    transfer(element, pair);
  };
  for (PairHistory& pair : history.pairs) write(pair);
  for (const CleanPair& clean : history.clean_pairs) {
    PairHistory pair{.initiator = clean.initiator,
                     .target = clean.target,
                     .directed = clean.directed,
                     .passed = clean.passed,
                     .last_pass = clean.last_pass};
    write(pair);
  }
}

}  // namespace pairqual
