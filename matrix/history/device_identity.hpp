// Renames devices so that, across runs, one name means one card.
#pragma once

#include "matrix/history/selection.hpp"

namespace pairqual {

// A card gets the name that it had last. If another card has since taken that name, it becomes
// NAME@GUID and is listed as replaced. The runs must be oldest first.
void follow_guids(HistorySelection& selection);

// A label of `exec` or `import` that is spelt like a verbs device becomes NAME@label.
void keep_labels_apart(HistorySelection& selection);

}  // namespace pairqual
