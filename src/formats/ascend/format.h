#pragma once

#include "formats/format.h"

namespace nnferry::ascend {

/// The GE IR, as an .air file, as a text dump, or compiled for an Ascend chip in an .om file.
const Format& format();
/// The .om files for Kirin chips, which have operators of their own.
const Format& kirin_format();

/// Replaces each fused node whose steps are known by plain nodes, and returns a line per guess.
std::vector<std::string> guess_fused(Graph& graph);

}  // namespace nnferry::ascend
