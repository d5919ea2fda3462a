#include "harness/cards/runtime.hpp"

#include <fmt/format.h>

#include <utility>

namespace pairqual {

Error CardRuntime::error_of(CardStatus status) const {
  const Meaning meaning = meaning_of(status.code);
  return {.message = fmt::format("{}: {} ({})", status.call, meaning.name, status.code),
          .blame = meaning.blame,
          .remedy = std::string{meaning.remedy},
          .command = meaning.blame == Error::Blame::environment ? advice().command : ""};
}

Result<> CardRuntime::check(CardStatus status) const {
  if (status.ok()) return {};
  return error_of(status);
}

Result<std::vector<VisibleCard>> CardRuntime::start() {
  if (!library().problem().empty())
    return environment_error(library().problem(), advice().no_library);
  std::vector<VisibleCard> cards;
  CardStatus status = initialize();
  initialized_ = status.ok();
  if (status.ok()) status = list(cards);
  if (status.ok() && !cards.empty()) return cards;
  // No card is chosen yet, so none can be blamed.
  const Error error = status.ok() ? Error{"the runtime shows no card"} : error_of(status);
  return environment_error(error.message, error.remedy.empty() ? advice().no_card : error.remedy,
                           advice().command);
}

CardStatus CardRuntime::finish() {
  return std::exchange(initialized_, false) ? finalize() : CardStatus{};
}

std::unique_ptr<CardRuntime> load_runtime(MemoryKind kind) {
  return kind == MemoryKind::cuda ? load_cuda() : load_ascend();
}

Result<std::vector<VisibleCard>> list_cards(MemoryKind kind) {
  const std::unique_ptr<CardRuntime> runtime = load_runtime(kind);
  Result<std::vector<VisibleCard>> cards = runtime->start();
  // The list is good whatever this gives.
  runtime->finish();
  return cards;
}

}  // namespace pairqual
