#include "matrix/findings/link_down_text.hpp"

#include <fmt/format.h>

#include <set>

#include "base/text.hpp"

namespace pairqual::diagnosis {

LinkDownText link_down_text(DeviceIndex device, std::span<const Row* const> rows) {
  std::set<std::string> times;
  std::vector<std::string> members;
  bool whole_port = false;
  for (const Row* row : rows) {
    for (const LinkDown& down : row->attempt->extras->links_down) {
      if (row->pair[down.end] != device) continue;
      times.insert(readable_time(down.time));
      whole_port = whole_port || down.member.empty();
      if (!down.member.empty()) add_once(members, down.member);
    }
  }
  LinkDownText text{"its link went down"};
  if (!members.empty() && !whole_port) {
    text.what = fmt::format("the link{0} of its bond member{0} {1} went down",
                            members.size() > 1 ? "s" : "", list_in_words(members, 4));
  }
  if (!times.empty()) text.when = (times.size() > 1 ? ", first at " : " at ") + *times.begin();
  return text;
}

}  // namespace pairqual::diagnosis
