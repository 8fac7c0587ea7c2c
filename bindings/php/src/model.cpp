// TensorFlow\Model.
#include "cache.h"
#include "files.h"
#include "nnferry/convert.h"
#include "nnferry/data.h"
#include "nnferry/host.h"
#include "tensor.h"
#include "values.h"

namespace nnferry::php {

struct ModelObject : Native {
  explicit ModelObject(const ModelRequest& request)
      : loaded(ModelCache::instance().take(request)), threads(request.threads) {}

  ~ModelObject() override {
    ModelCache::instance().put_back(std::move(loaded), cache_limit());
    // At the end of a request, its tensors are about to go too, and the module trims after that.
    if ((EG(flags) & EG_FLAGS_IN_SHUTDOWN) == 0) ModelCache::instance().trim(cache_limit());
  }

  const Model& model() const { return loaded->session->model(); }

  std::unique_ptr<LoadedModel> loaded;
  int threads;
};

namespace {

void write_quantization(zval* target, const Quantization& quantization) {
  ZVAL_NULL(target);
  if (quantization.empty()) return;
  zval scales, zero_points;
  array_init(&scales);
  for (const float scale : quantization.scales) add_next_index_double(&scales, scale);
  array_init(&zero_points);
  for (const int64_t zero_point : quantization.zero_points) add_next_index_long(&zero_points, zero_point);
  array_init(target);
  add_assoc_zval(target, "scales", &scales);
  add_assoc_zval(target, "zero_points", &zero_points);
  add_assoc_long(target, "axis", quantization.axis);
}

void write_ports(zval* target, const std::vector<TensorInfo>& ports) {
  array_init(target);
  for (const TensorInfo& port : ports) {
    zval entry, part;
    array_init(&entry);
    add_assoc_long(&entry, "dtype", static_cast<zend_long>(port.dtype));
    write_shape(&part, port.shape);
    add_assoc_zval(&entry, "shape", &part);
    write_quantization(&part, port.quantization);
    add_assoc_zval(&entry, "quantization", &part);
    add_assoc_zval_ex(target, port.name.data(), port.name.size(), &entry);
  }
}

void write_tensors(zval* target, const std::vector<std::string>& keys, const std::vector<Tensor>& tensors) {
  array_init(target);
  for (size_t i = 0; i < tensors.size(); ++i) {
    zval object;
    make_object<TensorObject>(&object, tensors[i]);
    add_assoc_zval_ex(target, keys[i].data(), keys[i].size(), &object);
  }
}

std::vector<Tensor> gather_inputs(const Model& model, HashTable* given) {
  const std::vector<TensorInfo>& ports = model.inputs();
  std::vector<Tensor> inputs(ports.size());
  for_each_entry(given, [&](const std::string& name, zval* value) {
    const size_t index = model.input_index(name);
    if (inputs[index]) throw Failure(TF_INVALID_ARGUMENT, "the input \"" + ports[index].name + "\" was given twice");
    inputs[index] = fed_tensor(value, ports[index].dtype, name);
  });
  for (size_t i = 0; i < ports.size(); ++i) {
    if (!inputs[i]) throw Failure(TF_INVALID_ARGUMENT, "nothing was given for the input \"" + ports[i].name + '"');
  }
  return inputs;
}

PictureOptions picture_options(HashTable* range, HashTable* mean, HashTable* deviation, std::string_view layout) {
  using enum PictureOptions::Layout;
  if (!layout.empty() && layout != "nhwc" && layout != "nchw") throw BadArgument(R"(layout must be "nhwc" or "nchw")");
  PictureOptions options;
  if (!layout.empty()) options.layout = layout == "nhwc" ? ChannelsLast : ChannelsFirst;
  if (range != nullptr) {
    const std::vector<float> ends = numbers(range, "range");
    if (ends.size() != 2) throw BadArgument("range must be two numbers, such as [0, 1]");
    options.range = {ends[0], ends[1]};
  }
  if (mean != nullptr) options.mean = numbers(mean, "mean");
  if (deviation != nullptr) options.deviation = numbers(deviation, "std");
  return options;
}

}  // namespace

METHOD(Model, __construct) {
  zend_string *path = nullptr, *signature = ZSTR_EMPTY_ALLOC();
  HashTable *inputs = nullptr, *outputs = nullptr, *shapes = nullptr;
  zend_long threads = 1;
  call.parse("P|hhhSl", &path, &inputs, &outputs, &shapes, &signature, &threads);
  constexpr zend_long kMostThreads = 1024;
  if (threads < 0 || threads > kMostThreads) throw BadArgument("threads must be from 0, for all CPUs, to 1024");
  ModelRequest request{script_path(ZSTR_VAL(path)), {}, static_cast<int>(threads)};
  request.options.signature = view(signature);
  if (inputs != nullptr) request.options.inputs = strings(inputs, "inputs");
  if (outputs != nullptr) request.options.outputs = strings(outputs, "outputs");
  if (shapes != nullptr) {
    for_each_entry(shapes, [&](const std::string& name, zval* shape) {
      expect_element(Z_TYPE_P(shape) == IS_ARRAY, "shapes", "array");
      request.options.shapes[name] = open_shape(Z_ARRVAL_P(shape), "each shape");
    });
  }
  call.construct<ModelObject>(request);
}

METHOD(Model, inputs) {
  call.parse("");
  write_ports(call.return_value, call.self<ModelObject>().model().inputs());
}

METHOD(Model, outputs) {
  call.parse("");
  const auto& self = call.self<ModelObject>();
  self.loaded->reading([&] { self.model().outputs(); });
  write_ports(call.return_value, self.model().outputs());
}

METHOD(Model, run) {
  HashTable* given = nullptr;
  call.parse("h", &given);
  LoadedModel& loaded = *call.self<ModelObject>().loaded;
  const Session& session = *loaded.session;
  const std::vector<Tensor> inputs = gather_inputs(session.model(), given);
  std::vector<Tensor> outputs;
  loaded.reading([&] { outputs = session.run(inputs); });
  allocating([&] { write_tensors(call.return_value, loaded.output_names, outputs); });
  // Outputs that share a name must be one tensor, or this throws.
  if (zend_hash_num_elements(Z_ARRVAL_P(call.return_value)) != outputs.size()) name_outputs(session.model(), outputs);
}

METHOD(Model, readInputs) {
  HashTable *files = nullptr, *range = nullptr, *mean = nullptr, *deviation = nullptr;
  zend_long rate = 0;
  zend_string* layout = ZSTR_EMPTY_ALLOC();
  call.parse("h|h!hhlS", &files, &range, &mean, &deviation, &rate, &layout);
  if (rate < 0 || rate > INT32_MAX) throw BadArgument("sampleRate must be in Hz, such as 16000");
  const Model& model = call.self<ModelObject>().model();
  const bool are_named = !zend_array_is_list(files);
  std::vector<std::string> sources, keys;
  for_each_entry(files, [&](const std::string& name, zval* path) {
    expect_element(Z_TYPE_P(path) == IS_STRING, "files", "string");
    expect_no_nul(view(Z_STR_P(path)), "files");
    sources.push_back((are_named ? name + "=" : "") + script_path(Z_STRVAL_P(path)).string());
  });
  std::vector<Tensor> inputs;
  const PictureOptions pictures = picture_options(range, mean, deviation, view(layout));
  obeying_basedir([&] { inputs = read_inputs(model, sources, pictures, static_cast<int>(rate)); });
  for (const TensorInfo& input : model.inputs()) keys.push_back(input.name);
  allocating([&] { write_tensors(call.return_value, keys, inputs); });
}

METHOD(Model, convert) {
  zend_string *path = nullptr, *format = ZSTR_EMPTY_ALLOC();
  call.parse("P|S", &path, &format);
  const auto& self = call.self<ModelObject>();
  const std::filesystem::path output = output_path(ZSTR_VAL(path));
  ConvertOptions options{.format = std::string(view(format))};
  options.check.threads = self.threads;
  std::string doubt;
  obeying_basedir([&] { doubt = convert(self.model(), output, options).check.not_verified; });
  if (!doubt.empty()) ZVAL_STRINGL(call.return_value, doubt.data(), doubt.size());
}

METHOD(Model, reset) {
  call.parse("");
  call.self<ModelObject>().loaded->session->reset();
}

METHOD(Model, cacheStatus) {
  call.parse("");
  const ModelCache::Counts counts = ModelCache::instance().counts();
  array_init(call.return_value);
  add_assoc_long(call.return_value, "models", counts.models);
  add_assoc_long(call.return_value, "bytes", allocated_bytes());
  add_assoc_long(call.return_value, "limit", cache_limit());
  add_assoc_long(call.return_value, "loads", counts.loads);
  add_assoc_long(call.return_value, "hits", counts.hits);
}

}  // namespace nnferry::php
