#pragma once

#include "formats/format.h"

namespace nnferry::nbg {

/// Vivante's Network Binary Graph, bare or in an RKNN container.
const Format& format();

}  // namespace nnferry::nbg
