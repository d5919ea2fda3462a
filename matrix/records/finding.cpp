#include "matrix/records/finding.hpp"

#include <fmt/format.h>

#include "base/text.hpp"

namespace pairqual {

std::vector<Observation> Finding::lines() const {
  std::vector<Observation> all;
  const auto add = [&all](const char* label, const std::string& text,
                          const std::string& command = "") {
    if (!text.empty() || !command.empty()) all.push_back({label, text, command});
  };
  add("began", began ? readable_time(*began) : "");
  add("ended", ended ? readable_time(*ended) : "");
  add("first fault", first_fault);
  for (const Candidate& candidate : candidates) add("candidate", candidate.summary);
  all.insert(all.end(), observations.begin(), observations.end());
  if (p_value) add("p-value", fmt::format("{:.3g} (Fisher's exact test, one-sided)", *p_value));
  add("not ruled out", join(not_ruled_out, "; "));
  add("next step", next_step, next_command);
  add("reproduce", "", reproduce);
  add("evidence", "", evidence);
  return all;
}

}  // namespace pairqual
