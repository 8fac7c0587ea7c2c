// From the flags of TensorFlow's converters to a conversion.
#include "old_converters.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "table.h"
#include "words.h"

namespace nnferry::cli {
namespace {

std::string in_capitals(std::string text) {
  std::ranges::transform(text, text.begin(), [](unsigned char c) { return std::toupper(c); });
  return text;
}

/// The type that TensorFlow's converters mean by a name.
std::optional<DataType> type_named(std::string name) {
  using enum DataType;
  name = in_capitals(name);
  if (name.starts_with("QUANTIZED_")) name.erase(0, name.find('_') + 1);
  if (name == "FLOAT") return Float32;
  for (const DataType type : {Float16, Float32, Float64, Int8, UInt8, Int16, Int32, Int64, Bool, String}) {
    if (name == in_capitals(to_string(type))) return type;
  }
  return {};
}

class OldCommand {
 public:
  OldCommand(Converter converter, const OldArguments& arguments) : is_toco_(converter == Converter::Toco) {
    for (const OldFlag& flag : flags_of(converter)) {
      if (const auto found = arguments.find(flag.name); found != arguments.end()) take(flag, found->second);
    }
  }

  Status execute() {
    check_weight_flags();
    check_quantisation_flags();
    check_operator_sets();
    check_saved_model_flags();
    raise_refusals();
    const std::string source = source_path(), output = value("output_file");
    if (output.empty()) throw Error("--output_file is required");
    const bool draws = in_capitals(value("output_format")) == "GRAPHVIZ_DOT";
    const std::string format = draws ? "tflite" : format_in("output_format").value_or("tflite");
    const Model original = with_batch(source, Model::load(source, load_options()));
    check_source_format(source, original);
    check_types(original);
    raise_refusals();
    for (const std::string& note : notes_) fmt::print("nothing to do: {}\n", harmless(note));
    const Model model = quantised(with_compact_weights(original));

    if (const std::filesystem::path folder = value("dump_graphviz"); !folder.empty()) {
      std::filesystem::create_directories(folder);
      write_dot(original, folder / "source.dot");
      write_dot(preview(model, format), folder / "converted.dot");
    }
    if (draws) {
      std::error_code absent;
      if (std::filesystem::equivalent(source, output, absent))
        throw Error(output + ": a drawing would replace the model");
      write_dot(preview(model, format), output);
      fmt::print("wrote {} (dot)\n", harmless(output));
    } else {
      print_conversion(output, nnferry::convert(model, output, {.format = format}));
      if (is_uint8("inference_type")) fmt::print("checked against the source as rounded to its ranges\n");
    }
    return Status::Done;
  }

 private:
  struct Given {
    std::string_view flag;  ///< As it was spelt.
    std::string value;
  };

  void take(const OldFlag& flag, const std::string& text) {
    const auto [entry, is_new] =
        given_.emplace(flag.same_as.empty() ? flag.name : flag.same_as, Given{flag.name, text});
    if (!is_new) throw Error(fmt::format("--{} and --{} say the same; give one", entry->second.flag, flag.name));
    const bool is_off = flag.kind == OldFlag::Switch && text == "false";
    if (flag.effect == OldFlag::Idle) notes_.push_back(fmt::format("--{}: {}", flag.name, flag.note));
    if (flag.effect != OldFlag::Refused) return;
    (is_off ? notes_ : refusals_).push_back(fmt::format("--{}: {}", flag.name, is_off ? "it is off" : flag.note));
  }

  bool has(std::string_view name) const { return given_.contains(name); }
  std::string value(std::string_view name) const { return has(name) ? given_.at(name).value : ""; }
  std::string shown(std::string_view name) const { return fmt::format("--{}={}", given_.at(name).flag, value(name)); }

  std::vector<std::string> list(std::string_view name) const {
    return value(name).empty() ? std::vector<std::string>() : split(value(name), ",");
  }

  std::string source_path() const {
    const std::string_view file = is_toco_ ? "input_file" : "graph_def_file";
    if (has("keras_model_file")) {
      Model::load(value("keras_model_file"));
      throw Error(shown("keras_model_file") + ": it is no Keras file");
    }
    if (has(file) != has("saved_model_dir")) return value(has(file) ? file : "saved_model_dir");
    throw Error(fmt::format("one source is required: --{} or --{}", file,
                            is_toco_ ? "savedmodel_directory" : "saved_model_dir"));
  }

  void refuse(std::string_view name, std::string_view reason) {
    refusals_.push_back(fmt::format("{}: {}", shown(name), reason));
  }

  void raise_refusals() const {
    if (refusals_.empty()) return;
    throw Unsupported(fmt::format("these flags are not supported:\n  {}", fmt::join(refusals_, "\n  ")));
  }

  std::vector<DataType> types_in(std::string_view name) const {
    std::vector<DataType> types;
    for (const std::string& word : list(name)) {
      const std::optional<DataType> type = type_named(word);
      if (!type) throw Error(fmt::format("{}: \"{}\" is no type; write FLOAT, for example", shown(name), word));
      types.push_back(*type);
    }
    return types;
  }

  std::optional<std::string> format_in(std::string_view name) const {
    if (!has(name)) return {};
    const std::string word = in_capitals(value(name));
    if (word == "TFLITE") return "tflite";
    if (word == "TENSORFLOW_GRAPHDEF" && is_toco_) return "graphdef";
    throw Error(shown(name) + ": there is no such format; --help lists them");
  }

  bool is_on(std::string_view name) const { return value(name) == "true"; }

  /// As in TensorFlow, --post_training_quantize overrides the inference type, and float16 does nothing without it.
  void check_weight_flags() {
    for (const std::string_view name : {"post_training_quantize", "quantize_to_float16"}) {
      if (has(name) && !is_on(name)) notes_.push_back(fmt::format("--{}: it is off", given_.at(name).flag));
    }
    if (is_on("quantize_to_float16") && !is_on("post_training_quantize")) {
      notes_.emplace_back("--quantize_to_float16: it takes effect only with --post_training_quantize");
    }
    if (is_on("post_training_quantize") && in_capitals(value("output_format")) == "TENSORFLOW_GRAPHDEF") {
      refuse("post_training_quantize", "a GraphDef keeps its weights in float32");
    }
    if (is_on("post_training_quantize") && is_uint8("inference_type")) {
      notes_.push_back(shown("inference_type") + ": with --post_training_quantize the model computes in floats");
      given_.erase("inference_type");
    }
  }

  Model with_compact_weights(const Model& model) const {
    if (!is_on("post_training_quantize")) return model;
    return quantize_and_report(model, {is_on("quantize_to_float16") ? QuantizeKind::Float16 : QuantizeKind::Dynamic})
        .model;
  }

  void check_quantisation_flags() {
    for (const std::string_view name : {"inference_type", "inference_input_type"}) {
      const std::vector<DataType> types = types_in(name);
      if (std::ranges::count(types, DataType::Float32) == std::ssize(types) || is_uint8(name)) continue;
      refuse(name, "only FLOAT and QUANTIZED_UINT8 are written, for all inputs alike");
    }
    const auto note_idle = [&](std::string_view name, std::string_view reason) {
      if (has(name)) notes_.push_back(fmt::format("--{}: {}", given_.at(name).flag, reason));
    };
    if (!has_uint8_inputs()) {
      for (const auto name : {"mean_values", "std_values"}) note_idle(name, "no input is being quantised");
    }
    if (!is_uint8("inference_type")) {
      for (const auto name : {"default_ranges_min", "default_ranges_max"}) note_idle(name, "the model stays in floats");
    }
  }

  bool is_uint8(std::string_view name) const {
    const std::vector<DataType> types = types_in(name);
    return !types.empty() && std::ranges::count(types, DataType::UInt8) == std::ssize(types);
  }

  bool has_uint8_inputs() const {
    return is_uint8(has("inference_input_type") ? "inference_input_type" : "inference_type");
  }

  std::vector<float> numbers(std::string_view name) const {
    std::vector<float> numbers;
    for (const std::string& word : list(name)) {
      const std::optional<float> number = finite_number_in(word);
      if (!number) throw Error(shown(name) + ": write numbers with commas between them");
      numbers.push_back(*number);
    }
    return numbers;
  }

  Model quantised(const Model& model) const {
    RangeOptions options{.throughout = is_uint8("inference_type")};
    if (has_uint8_inputs()) {
      const size_t count = model.inputs().size();
      // toco has defaults for these, and tflite_convert has none.
      const auto or_default = [&](std::string_view name, float usual) {
        return has(name) || !is_toco_ ? numbers(name) : std::vector<float>(count, usual);
      };
      const std::vector<float> means = or_default("mean_values", 0), deviations = or_default("std_values", 1);
      if (means.size() != count || deviations.size() != count) {
        throw Error(fmt::format("uint8 inputs need --mean_values and --{}, with a number for each of {} input(s)",
                                is_toco_ ? "std_values" : "std_dev_values", count));
      }
      for (size_t i = 0; i < count; ++i) options.inputs.push_back({means[i], deviations[i]});
    }
    if (options.throughout && (has("default_ranges_min") || has("default_ranges_max"))) {
      const std::vector<float> low = numbers("default_ranges_min"), high = numbers("default_ranges_max");
      if (low.size() != 1 || high.size() != 1) throw Error("--default_ranges_min and _max take one number each");
      options.default_range = {low[0], high[0]};
    }
    return options.throughout || !options.inputs.empty() ? quantized_by_ranges(model, options) : model;
  }

  /// The inputs' other sizes are known only once the model is loaded, so it is loaded again.
  Model with_batch(const std::string& source, const Model& model) {
    const bool is_open = value("variable_batch") == "true";
    if (has("variable_batch") && !is_open) notes_.emplace_back("--variable_batch: it is off");
    if (!is_open && !has("batch_size")) return model;
    const std::optional<Shape> batch = is_open ? Shape{kOpen} : shape_in(value("batch_size"));
    if (is_open && has("batch_size")) throw Error("--batch_size and --variable_batch exclude each other");
    if (!batch || batch->size() != 1) throw Error(shown("batch_size") + ": write one number");
    LoadOptions options = load_options();
    for (TensorInfo input : model.inputs()) {
      if (!input.shape) throw Error(fmt::format("\"{}\" has no shape; give one with --input_shapes", input.name));
      if (!input.shape->empty()) input.shape->front() = batch->front();
      options.shapes[input.name] = *input.shape;
    }
    return Model::load(source, options);
  }

  void check_operator_sets() {
    if (!has("target_ops")) return;
    std::vector<std::string> sets = split(in_capitals(value("target_ops")), ",");
    if (std::erase(sets, "TFLITE_BUILTINS") == 0) refuse("target_ops", "only TFLITE_BUILTINS are written");
    for (const std::string& other : sets) notes_.push_back("--target_ops: " + other + " is never written");
  }

  void check_saved_model_flags() {
    if (has("saved_model_dir")) {
      if (!has("saved_model_tag_set") || value("saved_model_tag_set") == "serve") return;
      return refuse("saved_model_tag_set", "only the graph tagged serve is read");
    }
    for (const std::string_view name : {"saved_model_tag_set", "saved_model_signature_key"}) {
      if (has(name)) notes_.push_back(fmt::format("--{}: the source is no SavedModel", given_.at(name).flag));
    }
  }

  LoadOptions load_options() const {
    LoadOptions options{list("input_arrays"), list("output_arrays"), {}, {}};
    if (has("saved_model_dir")) options.signature = value("saved_model_signature_key");
    // An empty entry is a scalar to toco. To tflite_convert it leaves the shape as it is.
    if (!has("input_shapes") || (value("input_shapes").empty() && !is_toco_)) return options;
    const std::vector<std::string> entries = split(value("input_shapes"), ":");
    if (entries.size() != options.inputs.size()) {
      throw Error(fmt::format("{}: it has {} shapes for {} input arrays; name one in --input_arrays for each",
                              shown("input_shapes"), entries.size(), options.inputs.size()));
    }
    for (size_t i = 0; i < entries.size(); ++i) {
      if (entries[i].empty() && !is_toco_) continue;
      const std::optional<Shape> shape = entries[i].empty() ? Shape() : shape_in(entries[i]);
      if (!shape) throw Error(shown("input_shapes") + ": write 1,224,224,3:1,10, with -1 for a size that stays open");
      options.shapes[options.inputs[i]] = *shape;
    }
    return options;
  }

  void check_source_format(const std::string& path, const Model& model) const {
    std::string stated = is_toco_ ? format_in("input_format").value_or(model.format()) : "graphdef";
    if (has("saved_model_dir") && stated != "tflite") stated = "savedmodel";
    if (stated == model.format()) return;
    throw Error(fmt::format("{}: its format is {}, not {} as the flags say", path, model.format(), stated));
  }

  /// These flags have nothing to do, or hold already, for a float model. For another they ask for a change.
  void check_types(const Model& model) {
    const std::vector<TensorInfo>& inputs = model.inputs();
    const auto is_quantised = [](const TensorInfo& info) { return !info.quantization.empty(); };
    const bool takes_bytes = std::ranges::any_of(
        inputs, [&](const TensorInfo& input) { return is_quantised(input) || input.dtype == DataType::UInt8; });
    for (const std::string_view name : {"mean_values", "std_values", "inference_input_type"}) {
      if (has(name) && takes_bytes) refuse(name, "the model has an 8-bit or quantised input, which stays as it is");
    }
    if (has("inference_type") && model.format() == "tflite" &&
        (std::ranges::any_of(inputs, is_quantised) || model.operator_counts().contains("QUANTIZE"))) {
      refuse("inference_type", "the model is quantised, and stays so");
    }
    if (!has("input_data_types")) return;
    const std::vector<DataType> types = types_in("input_data_types");
    if (types.size() != inputs.size()) {
      throw Error(fmt::format("{}: give a type for each of {} inputs", shown("input_data_types"), inputs.size()));
    }
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (types[i] == inputs[i].dtype) continue;
      refuse("input_data_types", fmt::format("\"{}\" is {}, and stays so", inputs[i].name, to_string(inputs[i].dtype)));
    }
  }

  bool is_toco_;
  std::map<std::string_view, Given> given_;  ///< By the name that each flag is the same as.
  std::vector<std::string> notes_, refusals_;
};

}  // namespace

Status convert_as(Converter converter, const OldArguments& arguments) {
  return OldCommand(converter, arguments).execute();
}

}  // namespace nnferry::cli
