// For a struct's fields() (see json.hpp), where the JSON keys are the members' own names:
//
//   BY_NAME(field, time, event);    is    field("time", time); field("event", event);
//
// Users' scripts read those keys. To rename such a member, spell its old key out.
#pragma once

#include <algorithm>
#include <array>
#include <string_view>

#define BY_NAME(field, ...) visit_by_name(field, #__VA_ARGS__, __VA_ARGS__)

namespace pairqual {

template <std::size_t Count>
struct MemberNames {
  consteval MemberNames(const char* with_commas) {
    std::string_view rest = with_commas;
    for (std::string_view& name : names) {
      name = rest.substr(0, rest.find(", "));
      rest.remove_prefix(std::min(name.size() + 2, rest.size()));
    }
  }
  std::array<std::string_view, Count> names;
};

template <class... Members>
void visit_by_name(auto& field, const MemberNames<sizeof...(Members)>& keys, Members&... members) {
  auto key = keys.names.begin();
  (field(*key++, members), ...);
}

}  // namespace pairqual
