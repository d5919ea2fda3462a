// `report --devices` and `--pick`: a history's answer about the cards of one job.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/errors.hpp"
#include "matrix/history/review.hpp"

namespace pairqual {

// The items of the list, with ranges written out. The value of TASK_DEVICE, and in a queue an empty
// list too, means the granted cards. Throws InputError.
std::vector<std::string> listed_cards(const std::string& list);

// Sets the filter to the cards of that list.
void choose_cards(const std::string& list, const std::vector<StoredRun>& runs,
                  HistoryOptions& options);

// Gives a comma list and a line feed, or nothing if there are not so many good cards. With no
// `cards`, all devices of the history are candidates.
std::string picked_cards(std::vector<StoredRun> runs, const HistoryOptions& options,
                         std::vector<std::string> cards, std::size_t count);

}  // namespace pairqual
