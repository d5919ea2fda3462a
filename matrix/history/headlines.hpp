// The sentences that open a history and each pair's part of it.
#pragma once

#include "matrix/history/standings.hpp"

namespace pairqual::diagnosis {

// For a link that has failed: where it stands, with its counts.
std::string pair_headline(const AttemptTable& table, const LinkStanding& link,
                          std::uint64_t passes_to_clear);
// What failed and when, and the entry that tracks it.
std::vector<std::string> pair_particulars(const AttemptTable& table, const LinkStanding& link);

std::string history_headline(const History& history);
std::string known_issue_sentence(const KnownIssue& issue, bool met, Timestamp now);

}  // namespace pairqual::diagnosis
