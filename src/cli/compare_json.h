// What `compare --json` prints. A number that is infinite, or that there is none of, is null.
#pragma once

#include "json.h"
#include "nnferry/board.h"
#include "nnferry/compare.h"

namespace nnferry::cli {

Json to_json(const Comparison& comparison);
Json to_json(const InterfaceComparison& comparison);

}  // namespace nnferry::cli
