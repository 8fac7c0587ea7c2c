#include "nnferry/model.h"

#include <algorithm>
#include <array>
#include <set>

#include "api/batch.h"
#include "api/cut.h"
#include "api/formats.h"
#include "api/keras.h"
#include "api/model_impl.h"
#include "api/names.h"
#include "formats/samediff/format.h"
#include "formats/tensorflow/format.h"
#include "formats/tensorflow/saved_model.h"
#include "graph/allowance.h"
#include "graph/limits.h"
#include "nnferry/host.h"
#include "passes/quantization.h"

namespace nnferry {
namespace {

TensorInfo describe(const Port& port, const Type& type) {
  return {port.name, type.dtype, type.ranked ? std::optional(type.shape()) : std::nullopt, type.quantization};
}

std::map<std::string, int> count_operators(const Graph& graph) {
  std::map<std::string, int> counts;
  for (const Node& node : graph.nodes) ++counts[node.op.name()];
  return counts;
}

/// Whether a file may have float operators between quantising ones. Others are spared the search for them.
bool spells_out_quantization(const std::map<std::string, int>& operator_counts) {
  constexpr std::array kMarks{"QuantizeLinear", "QLinear", "QGemm", "FakeQuant"};
  return std::ranges::any_of(operator_counts, [&](const auto& counted) {
    return std::ranges::any_of(kMarks, [&](const char* mark) { return counted.first.find(mark) != std::string::npos; });
  });
}

void check_input(const TensorInfo& input, const Tensor& tensor) {
  require(tensor.dtype() == input.dtype, "the input {} was given {}; convert the data to {}", input, tensor.dtype(),
          input.dtype);
  require(tensor.quantization().empty() || tensor.quantization() == input.quantization,
          "the input {} was given a tensor with another scale or zero point; use Tensor::converted", input);
  const auto fits = [](int64_t declared, int64_t size) { return declared == kOpen || declared == size; };
  require(!input.shape || std::ranges::equal(*input.shape, tensor.shape(), fits),
          "the input {0} was given the shape {1}; reshape the data or, if the model works at other sizes, add "
          "--shape {2}={1}",
          input, tensor.shape(), input.name);
}

int64_t size_of_files(const std::vector<std::filesystem::path>& paths) {
  int64_t bytes = 0;
  for (std::error_code absent; const std::filesystem::path& path : std::set(paths.begin(), paths.end())) {
    if (const auto size = file_size(path, absent); !absent) bytes += static_cast<int64_t>(size);
  }
  return bytes;
}

/// Leaves the state of a core graph to its user.
void expose(Graph& core) {
  const std::vector<Tensor> state = std::exchange(core.state, {});
  for (size_t i = 0; i < state.size(); ++i) {
    if (state[i].size() == 0 || Value::of(state[i]).uniform_value() == 0.0) continue;
    const std::string& name = core.inputs[core.inputs.size() - state.size() + i].name;
    core.outputs.push_back({name + "_first", core.add_value(Value::of(state[i]))});
  }
}

}  // namespace

std::string version() { return NNFERRY_VERSION; }

std::string to_string(const TensorInfo& info) {
  return message("\"{}\" ({} {})", info.name, info.dtype, info.shape ? to_string(*info.shape) : "of any shape");
}

Model::Impl::Impl(std::string origin, const Buffer& bytes, const LoadOptions& options,
                  const std::filesystem::path& folder)
    : place(std::move(origin)), signature_was_chosen(!options.signature.empty()) {
  at_place(place, [&] {
    format = &source_format(bytes);
    if (format == &tensorflow::saved_model_format() && !folder.empty()) {
      parts = {absolute(folder) / "saved_model.pb", absolute(folder) / "saved_model.pbtxt"};
    }
    const FileWatch watch([&](const std::filesystem::path& part) { parts.push_back(part); });
    file = format->read_in(folder, bytes, options.signature);
    stored_bytes = static_cast<int64_t>(bytes.size()) + size_of_files(parts);
    const Allowance allowance(stored_bytes);
    if (std::ssize(file.graph.nodes) > limit(Limit::Nodes))
      fail("its {} nodes are {}", file.graph.nodes.size(), past(Limit::Nodes));
    require(file.obstacle.empty() || (options.inputs.empty() && options.outputs.empty() && options.shapes.empty()),
            "it can only be inspected, and cannot be cut or reshaped; leave out --inputs, --outputs and --shape");
    if (format == &samediff::format()) original = bytes;
    for (const Port& port : file.graph.inputs) {
      if (Tensor& stored = file.graph.values[port.value].constant) defaults[port.name] = std::exchange(stored, {});
    }
    operator_counts = file.operator_counts ? *file.operator_counts : count_operators(file.graph);
    if (options.guess_fused) guesses = format->guess_fused(file.graph);
    is_resized = resizes(file.graph, *format, options);
    std::map<std::string, std::optional<Shape>> declared;
    for (const Port& port : file.graph.inputs) {
      declared[file.graph.values[port.value].name] = describe(port, file.graph.type(port.value)).shape;
    }
    is_cut = cut(file.graph, *format, options);
    for (const Port& port : file.graph.inputs) declared_shapes.push_back(declared[file.graph.values[port.value].name]);
    if (options.expose_state) expose_state();
  });
  format_name = format->name();
  if (!file.other_signatures.empty() && exposed_inputs_ == 0) {
    open_signature = [bytes, folder](const std::string& key) {
      return std::make_shared<const Impl>("reading it", bytes, LoadOptions{.signature = key}, folder);
    };
  }
  if (is_cut) operator_counts = count_operators(file.graph);
  describe_inputs();
}

Model::Impl::Impl(const Impl& source, Derivation derivation)
    : place(source.place),
      format(source.format),
      format_name(source.format_name),
      file(source.file),
      is_cut(true),
      signature_was_chosen(source.signature_was_chosen),
      operator_counts(source.operator_counts),
      guesses(source.guesses),
      parts(source.parts),
      stored_bytes(source.stored_bytes),
      derivation_(std::move(derivation)) {
  const Graph core = lowered();
  file.graph = {};
  for (const auto ports : {&Graph::inputs, &Graph::outputs}) {
    std::map<ValueId, ValueId> copies;
    for (Port port : std::span(core.*ports).first((core.*ports).size() - core.state.size())) {
      // Hints are kept by the names that the file gives its values.
      const Graph& own = source.file.graph;
      const std::string& name = own.values[(own.*ports)[(file.graph.*ports).size()].value].name;
      const auto [copy, is_new] = copies.emplace(port.value, kNone);
      if (is_new) copy->second = file.graph.add_value({name, core.type(port.value)});
      port.value = copy->second;
      (file.graph.*ports).push_back(port);
    }
  }
  describe_inputs();
}

void Model::Impl::describe_inputs() {
  std::map<int64_t, InputAxis> first_axes;  // by symbol
  for (size_t i = 0; i < file.graph.inputs.size(); ++i) {
    const Port& port = file.graph.inputs[i];
    const Type& type = file.graph.type(port.value);
    inputs.push_back(describe(port, type));
    input_places.emplace(port.name, i);
    for (int axis = 0; axis < type.rank(); ++axis) {
      if (type.dims[axis].known()) continue;
      const auto [first, is_new] = first_axes.emplace(type.dims[axis].code(), InputAxis{i, axis});
      if (!is_new) shared_sizes_.emplace_back(first->second, InputAxis{i, axis});
    }
  }
}

const std::vector<TensorInfo>& Model::Impl::outputs() const {
  std::call_once(outputs_inferred_, [&] {
    const Allowance allowance(stored_bytes);
    const std::vector<Type> types = at_place(place, [&] { return infer_types(file.graph, *format); });
    for (const Port& port : file.graph.outputs) outputs_.push_back(describe(port, types[port.value]));
  });
  return outputs_;
}

/// The file's graph gets ports that no node of it touches, so that users and writers see them like any others.
void Model::Impl::expose_state() {
  Graph core = lower(file.graph, *format);
  expose(core);
  Graph& graph = file.graph;
  exposed_inputs_ = core.inputs.size() - graph.inputs.size();
  exposed_outputs_ = core.outputs.size() - graph.outputs.size();
  for (const auto ports : {&Graph::inputs, &Graph::outputs}) {
    for (const Port& port : std::span(core.*ports).subspan((graph.*ports).size())) {
      (graph.*ports).push_back({port.name, graph.add_value({port.name, core.type(port.value)})});
    }
  }
}

Graph Model::Impl::lowered(const Graph& foreign, Builder::Weights weights, Assertions assertions) const {
  if (!file.obstacle.empty()) refuse("{}", file.obstacle);
  const Allowance allowance(stored_bytes);
  if (exposed_inputs_ == 0) return lower(foreign, *format, weights, assertions);
  Graph own = foreign;
  own.inputs.resize(own.inputs.size() - exposed_inputs_);
  own.outputs.resize(own.outputs.size() - exposed_outputs_);
  Graph core = lower(own, *format, weights, assertions);
  expose(core);
  if (core.inputs.size() != foreign.inputs.size())
    refuse("which variables the model has depends on the sizes of its inputs");
  return core;
}

Graph Model::Impl::lowered(const Graph& foreign, Builder::Weights weights, Quantized quantized,
                           Assertions assertions) const {
  if (derivation_) return derivation_(weights, quantized);
  if (quantized == Quantized::AsStated || !spells_out_quantization(operator_counts))
    return lowered(foreign, weights, assertions);
  try {
    return fold_quantization(lowered(foreign, Builder::Weights::KeptCompact, assertions));
  } catch (const Unsupported&) {  // an operator may need a plain constant where the file has a quantised one
    return lowered(foreign, weights, assertions);
  }
}

Graph Model::Impl::lowered(Builder::Weights weights, Quantized quantized, Assertions assertions) const {
  return lowered(file.graph, weights, quantized, assertions);
}

std::optional<Graph> Model::Impl::lowered_for_any_input(Quantized quantized) const {
  if (!file.obstacle.empty()) return lowered();  // which refuses it, whatever its inputs
  const auto all_inputs = [&](auto is_such) {
    return std::ranges::all_of(file.graph.inputs,
                               [&](const Port& port) { return is_such(file.graph.type(port.value)); });
  };
  try {
    if (all_inputs(std::mem_fn(&Type::ranked))) return lowered(Builder::Weights::Folded, quantized);
  } catch (const Unsupported&) {
    if (all_inputs(std::mem_fn(&Type::is_static))) throw;
  }
  refuse_unknown_operators(file.graph, *format);
  return {};
}

Graph Model::Impl::lowered_for(Inputs fed, Quantized quantized) const {
  Graph foreign = file.graph;
  const auto input_type = [&](size_t i) -> Type& { return foreign.values[foreign.inputs[i].value].type; };
  for (size_t i = 0; i < fed.size(); ++i) {
    if (!input_type(i).ranked) input_type(i) = {input_type(i), to_dims(Shape(fed[i].rank(), kOpen))};
  }
  try {
    return lowered(foreign, Builder::Weights::Folded, quantized);
  } catch (const Unsupported&) {
    for (size_t i = 0; i < fed.size(); ++i) input_type(i).dims = to_dims(fed[i].shape());
    return lowered(foreign, Builder::Weights::Folded, quantized);
  }
}

Graph Model::Impl::lowered_at(const std::vector<TensorInfo>& others, Builder::Weights weights,
                              Quantized quantized) const {
  Graph foreign = file.graph;
  const Dim open = Dim::open();
  for (size_t i = 0; i < others.size(); ++i) {
    if (others[i].shape == inputs[i].shape) continue;
    const int64_t size = others[i].shape->front();
    foreign.values[foreign.inputs[i].value].type.dims[0] = size == kOpen ? open : size;
  }
  return lowered(foreign, weights, quantized);
}

std::vector<TensorInfo> Model::Impl::with_shared_sizes(std::vector<TensorInfo> like_inputs, int64_t batch,
                                                       int64_t other) const {
  const auto size_at = [&](InputAxis place) -> int64_t& { return like_inputs[place.input].shape->at(place.axis); };
  const auto usual = [&](InputAxis place) { return place.axis == 0 ? batch : other; };
  for (const auto& [a, b] : shared_sizes_) size_at(a) = std::max({size_at(a), usual(a), usual(b)});
  for (const auto& [a, b] : shared_sizes_) size_at(b) = size_at(a);
  return like_inputs;
}

void Model::Impl::check_inputs(Inputs fed) const {
  require(fed.size() == inputs.size(), "the model takes {} inputs, but {} were given", inputs.size(), fed.size());
  for (size_t i = 0; i < fed.size(); ++i) check_input(inputs[i], fed[i]);
  for (const auto& [a, b] : shared_sizes_) {
    const Shape &of_a = fed[a.input].shape(), &of_b = fed[b.input].shape();
    require(of_a[a.axis] == of_b[b.axis],
            "the file says that axis {} of \"{}\" and axis {} of \"{}\" have one size, but they were given {} and {}; "
            "if they may differ, state the sizes with --shape",
            a.axis, inputs[a.input].name, b.axis, inputs[b.input].name, of_a, of_b);
  }
}

Model Model::load(const std::filesystem::path& path, const LoadOptions& options) {
  std::error_code ignored;  // reading the file reports it
  if (std::filesystem::is_directory(path, ignored)) {
    const Buffer bytes = at_place(path.string(), [&] { return tensorflow::read_graph_file(path); });
    return with_checked_batch(Model(std::make_shared<Impl>(path.string(), bytes, options, path)));
  }
  const std::filesystem::path folder = path.has_parent_path() ? path.parent_path() : ".";
  const Buffer bytes = Buffer::read(path);
  refuse_keras_file(path, bytes.text());
  return with_checked_batch(Model(std::make_shared<Impl>(path.string(), bytes, options, folder)));
}

Model Model::from_bytes(const Buffer& bytes, const LoadOptions& options) {
  // A copy, since constants may be views of it and the caller may change or free the original.
  const Buffer copy = Buffer::copy_of(bytes.data(), bytes.size());
  return with_checked_batch(Model(std::make_shared<Impl>("the model", copy, options)));
}

const std::string& Model::format() const { return impl_->format_name; }
const std::vector<TensorInfo>& Model::inputs() const { return impl_->inputs; }
const std::vector<TensorInfo>& Model::outputs() const { return impl_->outputs(); }
std::map<std::string, int> Model::operator_counts() const { return impl_->operator_counts; }
const std::vector<std::string>& Model::guesses() const { return impl_->guesses; }
const Facts& Model::facts() const { return impl_->file.facts; }
const std::string& Model::obstacle() const { return impl_->file.obstacle; }

Facts Model::facts_of(const TensorInfo& port) const {
  const auto found = impl_->file.port_facts.find(port.name);
  return found == impl_->file.port_facts.end() ? Facts() : found->second;
}

std::vector<std::string> Model::output_names() const {
  std::vector<std::string> names;
  for (const Port& port : impl_->file.graph.outputs) names.push_back(port.name);
  return names;
}

size_t Model::input_index(std::string_view name) const {
  if (const auto exact = impl_->input_places.find(name); exact != impl_->input_places.end()) return exact->second;
  const Graph& graph = impl_->file.graph;
  const std::vector<Port>& ports = graph.inputs;
  auto found = std::ranges::find(ports, impl_->format->find_value(graph, name), &Port::value);
  if (found == ports.end() && !name.empty()) found = std::ranges::find(ports, name, &Port::key);
  if (found != ports.end()) return found - ports.begin();
  std::vector<std::string> names;
  for (const Port& port : ports) names.push_back(port.name);
  fail("{}: no input is named \"{}\"; the nearest names are {}", impl_->place, name, nearest_names(name, names));
}

std::vector<std::string> Model::signatures() const {
  std::vector<std::string> keys = impl_->file.other_signatures;
  if (!impl_->file.signature.empty()) keys.insert(keys.begin(), impl_->file.signature);
  return keys;
}

}  // namespace nnferry
