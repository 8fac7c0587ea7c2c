#pragma once

#include "nnferry/model.h"

namespace nnferry {

/// For a model that was loaded with other shapes than its file declares. If those change a batch size that the file
/// fixed, the result computes for each sample what the file does: the model itself, or one with other constants.
/// Throws Unsupported if a trial shows that neither does.
Model with_checked_batch(const Model& model);

}  // namespace nnferry
