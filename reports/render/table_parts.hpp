// The parts of the terminal report. Each is empty where it has nothing to show.
#pragma once

#include "reports/render/render.hpp"

namespace pairqual {

// Initiators as rows, in as much detail as fits: by device, by host, or as a list of hosts.
std::string matrix_text(const Summary& summary, const RenderOptions& options);

// Pair by case, for the pairs with problems and their reverses, or for all of a small run.
std::string cases_text(const Summary& summary, const RenderOptions& options);

// The range of each measured case.
std::string speed_text(const Summary& summary, const RenderOptions& options);

std::string findings_text(const Summary& summary, const RenderOptions& options);

std::string history_text(const Summary& summary, const RenderOptions& options);

}  // namespace pairqual
