// Samples from Python, and the report of a quantisation on its way there.
#pragma once

#include "nnferry/quantize.h"
#include "values.h"

namespace nnferry::python {

/// `source` is a Samples, or an iterator over what Session.run takes. The caller keeps it alive.
Samples samples_from(nb::handle source, const Model& model);

Facts describe_quantization(const QuantizationReport& report);

}  // namespace nnferry::python
