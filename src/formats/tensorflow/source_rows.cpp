// Operators that bring values in or hand them on.
#include <algorithm>

#include "formats/tensorflow/export.h"
#include "ops/shape.h"

namespace nnferry::tensorflow {
namespace {

ValueId read_constant(Import& n) {
  const auto& value = n.get<Tensor>("value");
  const DataType stated = n.get<DataType>("dtype");
  require(value.dtype() == stated, "it is declared as {}, but holds {}", stated, value.dtype());
  return n.b.constant(value);
}

/// A placeholder that is an input of the graph never gets here.
ValueId read_placeholder(Import& /*n*/) {
  fail("the outputs need it, but it is not among the inputs; add it to --inputs");
}

ValueIds pass_on(Import& n) { return n.inputs(); }

Reader pass_on_ignoring(const char* attribute) {
  return [=](Import& n) {
    n.ignore(attribute);
    return n.inputs();
  };
}

ValueId read_ensure_shape(Import& n) {
  const std::optional<Shape>& shape = n.get<ShapeAttribute>("shape").shape;
  const Dims& dims = n.b.type(n[0]).dims;
  if (shape && !std::ranges::equal(to_dims(*shape), dims, &Dim::may_equal))
    fail("its input is {}, not {}", dims, *shape);
  return n[0];
}

}  // namespace

Rows source_rows() {
  const std::string same = "input: T -> output: T";
  return {
      {"Const", "-> output: dtype; value: tensor", read_constant},
      {"Placeholder", "-> output: dtype; shape: shape = unknown", read_placeholder},
      {"PlaceholderWithDefault", "input: dtype -> output: dtype; shape: shape", pass_on_ignoring("shape")},
      {"Identity", same, pass_on, {write_plainly<Reinterpret>}},
      {"IdentityN", same + "; T: list(type)", pass_on},
      {"Snapshot", same, pass_on},
      {"StopGradient", same, pass_on},
      {"PreventGradient", same + "; message: string = ''", pass_on_ignoring("message")},
      {"CheckNumerics", "tensor: T -> output: T; message: string", pass_on_ignoring("message")},
      {"EnsureShape", same + "; shape: shape", read_ensure_shape},
      {"NoOp", "->", pass_on},
      {"SaveV2",
       "prefix: string, tensor_names: string, shape_and_slices: string, tensors: dtypes ->; dtypes: list(type)"},
  };
}

}  // namespace nnferry::tensorflow
