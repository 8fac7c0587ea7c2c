#include "nnferry/quantize.h"

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

#include "api/inputs.h"
#include "api/model_impl.h"
#include "nnferry/limits.h"
#include "nnferry/samples.h"
#include "quantize/quantizer.h"

namespace nnferry {
namespace {

constexpr std::array kKindNames{"fp16", "dynamic", "int8", "int16x8"};

void expect_finite(const Model& model, const std::vector<Tensor>& sample) {
  for (size_t i = 0; i < sample.size(); ++i) {
    if (!is_float(sample[i].dtype())) continue;
    // Masks have minus infinity.
    const Tensor reals = sample[i].converted(DataType::Float32);
    require(std::ranges::all_of(reals.values<float>(),
                                [](float value) { return value < std::numeric_limits<float>::infinity(); }),
            "it has a NaN or an infinity for the input \"{}\"; mend or remove it", model.inputs()[i].name);
  }
}

std::vector<std::string> sample_files(const std::filesystem::path& folder) {
  std::vector<std::string> files;
  for (const std::string& name : list_files(folder)) {
    if (is_named_like_a_sample(name)) files.push_back(folder / name);
  }
  require(!files.empty(), "{}: the folder has no picture, WAV, .npy or .npz file to calibrate on", folder);
  return files;
}

Samples checked(const Model& model, const Samples& samples) {
  const auto next = [&, count = size_t{0}]() mutable {
    std::optional<std::vector<Tensor>> sample = samples.next();
    if (!sample) return sample;
    at_place(message("sample {}", ++count), [&] {
      for (size_t i = 0; i < std::min(sample->size(), model.inputs().size()); ++i) {
        const TensorInfo& input = model.inputs()[i];
        Tensor& tensor = (*sample)[i] = fit_to_input((*sample)[i], input);
        if (!input.quantization.empty()) tensor = {tensor.dtype(), tensor.shape(), tensor.buffer(), input.quantization};
      }
      model.impl().check_inputs(*sample);
      expect_finite(model, *sample);
    });
    return sample;
  };
  return {next, samples.count};
}

Samples one_seeded_sample(const Model& model) {
  return {[sample = std::optional(seeded_inputs(model))]() mutable { return std::exchange(sample, {}); }, 1};
}

void validate(const QuantizeOptions& options) {
  using enum DataType;
  const bool is_narrow = options.kind == QuantizeKind::Int8, is_wide = options.kind == QuantizeKind::Int16x8;
  require(options.samples.next || !(is_narrow || is_wide),
          "--quantize {} needs samples of typical inputs; give a folder of them with --calibrate", options.kind);
  const DataType io = options.io_type;
  require(io == Float32 || (is_narrow && (io == Int8 || io == UInt8)) || (is_wide && io == Int16),
          "--io-type {} does not go with --quantize {}; int8 and uint8 go with int8, and int16 with int16x8", io,
          options.kind);
  require(!options.max_error || *options.max_error > 0, "--max-error must be above 0, such as 0.05");
  require(options.threads >= 0, "the number of threads is {}; give a positive one, or 0 for all CPUs", options.threads);
}

}  // namespace

std::string to_string(QuantizeKind kind) { return kKindNames.at(static_cast<size_t>(kind)); }

std::optional<QuantizeKind> quantize_kind_named(std::string_view name) {
  const auto* const found = std::ranges::find(kKindNames, name);
  return found == kKindNames.end() ? std::nullopt
                                   : std::optional(static_cast<QuantizeKind>(found - kKindNames.begin()));
}

Samples samples_in(const std::filesystem::path& path, const Model& model, const PictureOptions& pictures,
                   int sample_rate) {
  std::error_code absent;
  require(std::filesystem::exists(path, absent), "{}: there is no such folder of samples", path);
  const std::vector<std::string> files =
      std::filesystem::is_directory(path, absent) ? sample_files(path) : std::vector{path.string()};
  const auto next = [=, done = size_t{0}]() mutable -> std::optional<std::vector<Tensor>> {
    if (done == files.size()) return {};
    const std::string& file = files[done++];
    std::vector<Tensor> sample = read_inputs(model, {file}, pictures, sample_rate);
    at_place(file, [&] {
      model.impl().check_inputs(sample);
      expect_finite(model, sample);
    });
    return sample;
  };
  return {next, files.size()};
}

QuantizedModel quantize(const Model& model, const QuantizeOptions& options) {
  validate(options);
  const Model::Impl& source = model.impl();
  const bool is_seeded = !options.samples.next;
  const UntrustedInputs distrust(is_seeded);
  const Samples samples = is_seeded ? one_seeded_sample(model) : checked(model, options.samples);
  quant::Outcome outcome = at_place(source.place, [&] {
    return quant::quantize_graph(source.lowered(Builder::Weights::Folded, Quantized::Folded, Assertions::Dropped),
                                 samples, options);
  });
  if (is_seeded) outcome.report.calibration_samples = 0;
  if (!outcome.failure.empty()) throw AccuracyLost(message("{}: {}", source.place, outcome.failure), outcome.report);
  const auto derived = std::make_shared<Model::Impl>(
      source, [graph = std::move(outcome.graph)](Builder::Weights, Quantized) { return graph; });
  derived->keeps_weights_compact = true;
  return {Model(derived), std::move(outcome.report)};
}

std::vector<Tensor> inputs_for(const Model& model, std::vector<Tensor> inputs) {
  for (size_t i = 0; i < inputs.size(); ++i) {
    const TensorInfo& input = model.inputs()[i];
    if (inputs[i].dtype() != input.dtype) inputs[i] = inputs[i].converted(input.dtype, input.quantization);
  }
  return inputs;
}

}  // namespace nnferry
