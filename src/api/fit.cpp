#include "api/fit.h"

#include <algorithm>

#include "api/model_impl.h"
#include "formats/tflite/runtime.h"
#include "passes/rewriter.h"

namespace nnferry {

Model ready_for_runtime(const Model& model, const std::string& format, const ConvertOptions& options,
                        std::vector<std::string>& notes) {
  const tflite::Runtime runtime(options.runtime);
  require(!runtime.is_limited() || format == "tflite", "--for is for TFLite files, and the output is {}; leave it out",
          format);
  if (!runtime.is_micro) return model;
  const Model::Impl& source = model.impl();
  std::vector<Shape> shapes;
  bool is_changed = false;
  for (const TensorInfo& input : source.inputs) {
    Shape& shape = shapes.emplace_back(input.shape.value_or(Shape{kOpen}));
    const bool has_open_batch = shape.size() > 1 && shape[0] == kOpen;
    if (has_open_batch) shape[0] = 1;
    require(std::ranges::count(shape, kOpen) == 0,
            "{}: TFLite Micro takes no open sizes, and the input {} has some; fix them with --shape {}=SHAPE",
            source.place, input, input.name);
    if (has_open_batch) notes.push_back(message("TFLite Micro takes no open sizes: \"{}\" is {}", input.name, shape));
    is_changed |= has_open_batch;
  }
  if (!is_changed) return model;
  const auto fixed = [model, shapes](Builder::Weights weights, Quantized quantized) {
    Graph graph = model.impl().lowered(weights, quantized, Assertions::Dropped);
    for (size_t i = 0; i < shapes.size(); ++i) graph.values[graph.inputs[i].value].type.dims = to_dims(shapes[i]);
    return rewrite(std::move(graph), {}, weights);
  };
  return at_place(source.place, [&] { return Model(std::make_shared<Model::Impl>(source, fixed)); });
}

}  // namespace nnferry
