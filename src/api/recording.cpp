// Compares a model with the tensors that a device recorded while it ran that model.
#include <algorithm>
#include <set>

#include "api/difference.h"
#include "api/inputs.h"
#include "api/reference.h"
#include "trace/trace.h"

namespace nnferry {
namespace {

/// The name under which a recording has an input or output, or nothing.
std::string recorded_name(const Model::Impl& model, const Port& port, const NamedTensors& recording) {
  for (const std::string& name : {port.name, port.key, port.name + ":0"}) {
    if (!name.empty() && recording.contains(name)) return name;
  }
  const std::string& own = model.file.graph.values[port.value].name;
  return recording.contains(own) ? own : "";
}

std::vector<Tensor> recorded_inputs(const Model& model, const NamedTensors& recording) {
  const Model::Impl& source = model.impl();
  InputSlots slots(model);
  for (size_t i = 0; i < source.inputs.size(); ++i) {
    const TensorInfo& input = source.inputs[i];
    const std::string name = recorded_name(source, source.file.graph.inputs[i], recording);
    require(!name.empty() || source.defaults.contains(input.name),
            "the recording lacks the input {}; add it under that name, or give the INPUT that the device had", input);
    if (!name.empty()) slots.fill(i, fit_to_input(recording.at(name), input));
  }
  return slots.all();
}

bool holds_numbers(const Tensor& tensor) {
  return tensor.size() > 0 && (is_float(tensor.dtype()) || is_integer(tensor.dtype()));
}

/// Devices hand out flat buffers, or another layout. Under the model's own shape, the order must be the model's too.
Tensor laid_out_like(const Tensor& recorded, const Tensor& result) {
  if (recorded.shape() == result.shape() || recorded.size() != result.size()) return recorded;
  if (!holds_numbers(recorded) || !holds_numbers(result)) return recorded.reshaped(result.shape());
  const Tensor numbers = trace::read_like(recorded, result).converted(DataType::Float32);
  return trace::rearranged(recorded, trace::align(numbers, result.converted(DataType::Float32)).order, result.shape());
}

/// Of the tensors of its size that nothing else has, the name of the nearest.
std::string nearest_recorded(const Tensor& result, const NamedTensors& recording, const std::set<std::string>& taken) {
  std::string nearest;
  double least = trace::kInfinity;
  for (const auto& [name, recorded] : recording) {
    if (recorded.size() != result.size() || taken.contains(name)) continue;
    const double error = difference(result, laid_out_like(recorded, result), /*quantized=*/true).error;
    if (!nearest.empty() && error >= least) continue;
    nearest = name;
    least = error;
  }
  return nearest;
}

}  // namespace

Comparison Reference::judge(const NamedTensors& recording) const {
  Comparison comparison{.not_verified = why_no_verdict()};
  if (is_random_ || trials_.empty()) return comparison;
  const Trial& trial = trials_[0];
  const Graph& file = model_.file.graph;
  // A name that the model has for another tensor is no output's, however near the values.
  std::set<std::string> taken;
  for (const Value& value : file.values) taken.insert(value.name);
  for (const auto* ports : {&file.inputs, &file.outputs}) {
    for (const Port& port : *ports) taken.insert(recorded_name(model_, port, recording));
  }
  std::vector<std::string> names, missing;
  std::vector<Tensor> results;
  for (size_t i = 0; i < file.outputs.size(); ++i) {
    std::string& name = names.emplace_back(recorded_name(model_, file.outputs[i], recording));
    if (name.empty()) taken.insert(name = nearest_recorded(trial.results[i], recording, taken));
    if (name.empty()) missing.push_back(message("\"{}\" ({})", file.outputs[i].name, trial.results[i].shape()));
    results.push_back(name.empty() ? trial.results[i] : laid_out_like(recording.at(name), trial.results[i]));
  }
  require(missing.empty(),
          "the recording has nothing of the name or size of the output {}; choose what it has with --outputs",
          join(missing));
  comparison.trials = {trial.description};
  comparison.outputs = differences(trial, results, quantized_);
  for (size_t i = 0; i < names.size(); ++i) comparison.outputs[i].counterpart = names[i];
  int64_t recorded_bytes = 0;
  for (const auto& [name, tensor] : recording) recorded_bytes += static_cast<int64_t>(tensor.buffer().size());
  trace_if_wanted(comparison, 0, recorded_bytes, [&] {
    trace::trace_recording(to_trace(model_, trial.inputs), recording, names, {options_.threads, Runs::Few}, comparison);
  });
  return comparison;
}

Comparison compare(const Model& model, const NamedTensors& recording, const CompareOptions& options) {
  return at_place(model.impl().place, [&] {
    CompareOptions fed = options;
    if (fed.inputs.empty()) fed.inputs = recorded_inputs(model, recording);
    return Reference(model.impl(), fed, /*runs=*/1).judge(recording);
  });
}

}  // namespace nnferry
