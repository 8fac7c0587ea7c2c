// Lowering for a conversion, which keeps more than running one graph needs.
#pragma once

#include "formats/import.h"
#include "formats/variables.h"

namespace nnferry {

struct LoweringOptions {
  Builder::Weights weights = Builder::Weights::Folded;
  /// Whether a node that cannot be translated becomes a Carried one, if its format can write it again.
  bool carry = false;
  /// Whether the inputs have other sizes than in the file, so that those declared for carried results do not hold.
  bool is_resized = false;
  /// By the other signatures of the file. Such variables stay state.
  VariableUse used_elsewhere = {};
  /// If given, receives what this graph uses.
  VariableUse* used_here = nullptr;
  Assertions assertions = Assertions::Dropped;
};

Graph lower(const Graph& foreign, const Format& format, const LoweringOptions& options);

}  // namespace nnferry
