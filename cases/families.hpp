// The families that make up the catalogue.
#pragma once

#include <vector>

#include "cases/builder.hpp"
#include "cases/catalogue.hpp"

namespace pairqual {

void add_transfer_cases(std::vector<Case>& all);
void add_domain_cases(std::vector<Case>& all);
void add_operation_cases(std::vector<Case>& all);
void add_queue_cases(std::vector<Case>& all);
void add_speed_cases(std::vector<Case>& all, const BandwidthShape& shape);
void add_load_cases(std::vector<Case>& all, const BandwidthShape& shape);
void add_large_cases(std::vector<Case>& all);

// One domain and one verified transfer. The name is the operation's, a dot and `suffix`.
Case single_transfer(Action action, std::string_view suffix, Level level, std::string purpose,
                     Domain domain, Transfer what);

inline constexpr std::array<Action, 2> put_and_get{Action::put, Action::get};

}  // namespace pairqual
