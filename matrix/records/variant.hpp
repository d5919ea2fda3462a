// The values of --vary under which a case ran.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "base/interned.hpp"

namespace pairqual {

// Each variant of a case is a case of its own, such as bw.put[mtu=1024,size=4096]. So nothing that
// is counted by case can pool two variants. A variant is as small and as cheap as an Interned.
class Variant {
 public:
  using Values = std::map<std::string, std::string>;  // by name; a size is in bytes

  Variant() = default;
  explicit Variant(const Values& values);

  [[nodiscard]] bool empty() const { return text_.empty(); }
  [[nodiscard]] Values values() const;
  // "mtu=1024,size=4096"
  [[nodiscard]] const std::string& text() const { return text_.str(); }

  // The values stand before a program's steps and tests: prog[size=8]/Suite.Test. A row of a
  // program's table, such as prog/8, already names its size.
  [[nodiscard]] Interned added_to(Interned plain_case) const;
  [[nodiscard]] Interned removed_from(Interned case_name) const;

  void json(JsonCursor& cursor);
  bool operator==(const Variant&) const = default;

 private:
  [[nodiscard]] std::string bracket_for(std::string_view case_name) const;

  Interned text_;
};

// Whether a user's name or glob means this case. The plain name means each of its variants.
bool case_matches(const std::string& pattern, const std::string& case_name);

// For fields(): stores a variant's case as its plain name and its values.
void case_fields(auto& field, Interned& case_name, Variant& variant) {
  Interned plain = variant.removed_from(case_name);
  field.required("case", plain);
  field.unless_empty("variant", variant);
  if (field.reading()) case_name = variant.added_to(plain);
}

}  // namespace pairqual
