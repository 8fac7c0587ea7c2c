#include "targets.h"

#include <algorithm>
#include <array>
#include <fstream>
#include <limits>
#include <random>

#include "api/inputs.h"
#include "api/model_impl.h"
#include "data/labels.h"
#include "data/npy.h"
#include "data/picture.h"
#include "data/sound.h"

#include "graph/wav.h"
#include "nbg_parser.h"
#include "nnferry/nnferry.h"
#include "nnferry/tensorflow/session.h"
#include "second_opinion.h"

namespace nnferry::fuzz {
namespace {

/// A refusal of one step is no reason to skip the next.
template <class Step>
bool attempt(Step step) {
  try {
    step();
    return true;
  } catch (const Error&) {
    return false;
  }
}

/// Indices, sizes and coordinates that a model may not expect.
std::vector<Tensor> awkward(std::vector<Tensor> inputs, std::minstd_rand& random) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  constexpr std::array<double, 16> kValues{
      0,          1,       2,      3,       5,    -1,        -2,         100,
      0x1p31 - 1, -0x1p31, 0x1p62, -0x1p63, 1e30, kInfinity, -kInfinity, std::numeric_limits<double>::quiet_NaN()};
  for (Tensor& input : inputs) {
    if (input.dtype() == DataType::String || random() % 3 == 0) continue;
    const Tensor numbers(DataType::Float64, input.shape());
    const size_t choices = 1 + random() % kValues.size();
    for (double& number : numbers.values<double>()) number = kValues[random() % choices];
    input = numbers.converted(input.dtype());
  }
  return inputs;
}

/// The inputs on which it ran first. Throws Error if the model cannot be prepared.
std::optional<std::vector<Tensor>> run(const Model& model, std::minstd_rand& random) {
  const Session session(model, {.threads = 1, .max_loop_seconds = 0.005});
  std::vector<TensorInfo> wanted = model.inputs();
  for (TensorInfo& input : wanted) input.shape = input.shape.value_or(Shape(random() % 5, kOpen));
  const auto size = [&] { return static_cast<int64_t>(random() % 6); };
  const std::vector<Tensor> tame = make_up_inputs(wanted, {.batch = size(), .other = size()});
  const auto run_both = [&](const std::vector<Tensor>& inputs, const char* kind) {
    std::vector<Tensor> results;
    if (!attempt([&] { results = session.run_afresh(inputs); })) return false;
    attempt([&] { check_plainly(model, kind, inputs, results); });
    return true;
  };
  const bool ran = run_both(tame, "tame");
  run_both(awkward(tame, random), "awkward");
  return ran ? std::optional(tame) : std::nullopt;
}

void quantize_on(const Model& model, const std::vector<Tensor>& inputs, std::minstd_rand& random) {
  const auto next = [&, left = 3]() mutable { return left-- > 0 ? std::optional(inputs) : std::nullopt; };
  const QuantizeOptions options{.kind = static_cast<QuantizeKind>(random() % 4), .samples = {next}, .threads = 1};
  preview(quantize(model, options).model, random() % 2 == 0 ? "tflite" : "onnx");
}

void use(const Model& model, const Buffer& bytes) {
  std::minstd_rand random(std::hash<std::string_view>()(bytes.text()));
  attempt([&] { describe(model); });
  const std::optional<std::vector<Tensor>> inputs = run(model, random);
  if (inputs && random() % 8 == 0) return quantize_on(model, *inputs, random);
  constexpr std::array kTargets{"tflite", "onnx", "pb", "fb", "air"};
  const Model converted = preview(model, kTargets[random() % kTargets.size()]);
  if (!inputs || random() % 8 != 0) return;
  const Rounding rounding = random() % 2 == 0 ? Rounding::Nearest : Rounding::Reference;
  describe_parting(compare(model, converted, {*inputs, 1, Tracing::Always, rounding}));
}

/// As a client of the C API does: imports, asks for shapes, feeds the placeholders and fetches the last operation.
void import_and_run(const Buffer& bytes) {
  using namespace tensorflow;
  const OperationGraph graph;
  graph.import(bytes.text(), {});
  Endpoints feeds, fetches;
  std::vector<TensorInfo> wanted;
  for (size_t i = 0; const Operation* operation = graph.at(i); ++i) {
    if (operation->output_types.empty()) continue;
    fetches = {{operation, 0}};
    const std::optional<Shape> shape = graph.shape(fetches[0]);
    if (operation->type != "Placeholder") continue;
    feeds.push_back(fetches[0]);
    wanted.push_back(
        {operation->name, static_cast<DataType>(operation->output_types[0] % 100), shape.value_or(Shape())});
  }
  graph.graph_def();
  GraphSession(graph, {.threads = 1}).run({feeds, make_up_inputs(wanted, {.other = 3}), fetches});
}

}  // namespace

void graph_def(const Buffer& bytes) { bytes.size() % 3 == 0 ? import_and_run(bytes) : model_file(bytes); }

void model_file(const Buffer& bytes) {
  const bool is_odd = bytes.size() % 2 == 1;
  const Model model = Model::from_bytes(bytes, {.expose_state = bytes.size() % 7 == 0, .guess_fused = is_odd});
  if (model.format() == "tflite") attempt([&] { describe_tflite_tensors(bytes); });
  if (model.format() == "onnx") attempt([&] { describe_onnx_header(bytes); });
  use(model, bytes);
}

void saved_model(const Buffer& bytes) {
  const std::filesystem::path folder = "fuzzed_model";
  std::string_view rest = bytes.text();
  for (const char* name : {"saved_model.pb", "variables/variables.index", "variables/variables.data-00000-of-00001",
                           "assets/vocabulary.txt"}) {
    const std::string_view content = rest.substr(0, rest.find(kSeparator));
    rest.remove_prefix(std::min(rest.size(), content.size() + kSeparator.size()));
    create_directories((folder / name).parent_path());
    std::ofstream(folder / name) << content;
  }
  use(Model::load(folder), bytes);
}

void nbg_file(const Buffer& bytes) {
  if (nbg_parser_data nbg = nullptr; nbg_parser_init(bytes.data(), bytes.size(), &nbg) == NBG_SUCCESS) {
    std::array<char, 65> value{};
    nbg_parser_query_network(nbg, NBG_PARSER_NETWORK_NAME, value.data(), value.size());
    for (nbg_uint32_t index = 0; index < 3; ++index) {
      for (nbg_uint32_t property = 0; property <= NBG_PARSER_BUFFER_PROP_DATA_TYPE; ++property) {
        nbg_parser_query_input(nbg, index, property, value.data(), value.size());
        nbg_parser_query_output(nbg, index, property, value.data(), value.size());
      }
    }
    nbg_parser_destroy(nbg);
  }
  model_file(bytes);
}

void data_file(const Buffer& bytes) {
  const auto floats = [](Shape shape) { return TensorInfo{"x", DataType::Float32, std::move(shape)}; };
  const auto channels = static_cast<int64_t>(1 + bytes.size() % 4);
  parse_labels(bytes.text());
  if (is_npy(bytes)) {
    const Tensor array = parse_npy(bytes);
    fit_to_input(array, {"x", bytes.size() % 2 == 0 ? DataType::Int8 : DataType::Float32, array.shape()});
  } else if (bytes.text().starts_with("PK")) {
    parse_npz(bytes);
  } else if (is_wav(bytes.text())) {
    sound_for_input(bytes, floats({1, bytes.size() % 3 == 0 ? 100 : kOpen}), 16000);
  } else {
    picture_for_input(bytes, floats({1, 5, 7, channels}), {.range = {{0, 1}}});
  }
}

}  // namespace nnferry::fuzz
