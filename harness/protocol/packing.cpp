#include "harness/protocol/packing.hpp"

#include <utf8.h>

#include "base/errors.hpp"
#include "base/text.hpp"

namespace pairqual {

void Packer::value(const std::string& text) {
  if (!utf8::is_valid(text)) return value(valid_utf8(text));
  value(text.size());
  bytes_.append(text);
}

void Unpacker::value(std::string& text) {
  const std::size_t length = count();
  text = rest_.substr(0, length);
  rest_.remove_prefix(length);
}

std::uint64_t Unpacker::number() {
  std::uint64_t bits = 0;
  for (unsigned shift = 0; shift < 64 && !rest_.empty(); shift += 7) {
    const auto byte = static_cast<unsigned char>(rest_.front());
    rest_.remove_prefix(1);
    bits |= std::uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) return bits;
  }
  reject();
}

std::size_t Unpacker::count() {
  const std::uint64_t things = number();
  if (things > rest_.size()) reject();
  return things;
}

void Unpacker::reject() {
  throw InputError("a message between two processes of pairqual is damaged");
}

}  // namespace pairqual
