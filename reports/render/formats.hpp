// The renderers behind render(), one file each.
#pragma once

#include "reports/render/render.hpp"

namespace pairqual {

using Runs = std::span<const StoredRun>;

std::string render_table(const Summary& summary, Runs runs, const RenderOptions& options);

}  // namespace pairqual
