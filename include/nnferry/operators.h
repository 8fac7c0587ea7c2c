#pragma once

#include <string>
#include <vector>

#include "nnferry/export.h"

namespace nnferry {

/// An operator of a file format, under the format's own name for it.
struct OperatorInfo {
  std::string format, name;
  bool read = false, written = false;
  std::string signature;  ///< Inputs, outputs and attribute defaults, where the format has such a thing.
};

/// Grouped by format, and sorted by name within each.
NNFERRY_API std::vector<OperatorInfo> supported_operators();

}  // namespace nnferry
