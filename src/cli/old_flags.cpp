// Every flag of TensorFlow's converters, and what becomes of it here.
#include <algorithm>
#include <array>

#include "old_converters.h"

namespace nnferry::cli {
namespace {

using enum Converter;
using enum OldFlag::Kind;
using enum OldFlag::Effect;

constexpr std::string_view kDeviations = "For each uint8 input, how many steps make 1";
constexpr std::string_view kOnlyBytes = "no tensor gets more than 8 bits";
constexpr std::string_view kOnlyBuiltins = "only builtin operators are written; a model that needs others is refused";
constexpr std::string_view kNoRecurrence = "no recurrent operators are written";
constexpr std::string_view kOneConverter = "there is only one converter";
constexpr std::string_view kNoFlagFiles = "files of flags are not read; give their content as flags";
constexpr std::string_view kDrawings = "A folder for drawings of the source and the result: source.dot, converted.dot";

constexpr auto kFlags = std::to_array<OldFlag>({
    {"graph_def_file", TfliteConvert, Value, Works, "A frozen TensorFlow graph, binary or text"},
    {"input_file", Toco, Value, Works, "A frozen TensorFlow graph, binary or text, or a TFLite file"},
    {"saved_model_dir", TfliteConvert, Value, Works, "A SavedModel folder"},
    {"savedmodel_directory", Toco, Value, Works, "A SavedModel folder", "saved_model_dir"},
    {"saved_model_tag_set", TfliteConvert, Value, Works, "serve"},
    {"savedmodel_tagset", Toco, Value, Works, "serve", "saved_model_tag_set"},
    {"saved_model_signature_key", TfliteConvert, Value, Works, "Which signature of the SavedModel to convert"},
    {"input_format", Toco, Value, Works, "What that file must be: TENSORFLOW_GRAPHDEF or TFLITE"},
    {"output_file", Both, Value, Works, "The file to write"},
    {"output_format", Both, Value, Works, "TFLITE (the default) or GRAPHVIZ_DOT"},
    {"input_arrays", Both, Value, Works, "The tensors that become the inputs, with commas between them"},
    {"output_arrays", Both, Value, Works, "The tensors that become the outputs, with commas between them"},
    {"input_shapes", Both, Value, Works, "A shape per input array, such as 1,224,224,3:-1,10"},
    {"input_data_types", Toco, Value, Works, "The types that the inputs must have, such as FLOAT,INT32"},
    {"inference_type", Both, Value, Works, "FLOAT, or QUANTIZED_UINT8 by the ranges of the fake-quant nodes"},
    {"inference_input_type", Both, Value, Works, "FLOAT or QUANTIZED_UINT8; by default as --inference_type"},
    {"mean_values", Both, Value, Works, "For each uint8 input, the stored value that stands for 0"},
    {"std_values", Toco, Value, Works, kDeviations},
    {"std_dev_values", TfliteConvert, Value, Works, kDeviations, "std_values"},
    {"default_ranges_min", Both, Value, Works, "The least value of the tensors that have no fake-quant range"},
    {"default_ranges_max", Both, Value, Works, "The greatest value of those tensors"},
    {"post_training_quantize", Both, Switch, Works, "Stores the weights in int8, as --quantize dynamic does"},
    {"quantize_weights", Both, Switch, Works, "As --post_training_quantize", "post_training_quantize"},
    {"quantize_to_float16", Both, Switch, Works, "With --post_training_quantize, stores them in float16 instead"},
    {"keras_model_file", TfliteConvert, Value, Works, "Only gives the line of Python that exports a SavedModel"},
    {"batch_size", Toco, Value, Works, "The first size of every input"},
    {"variable_batch", Toco, Switch, Works, "Leaves the first size of every input open"},
    {"target_ops", TfliteConvert, Value, Works, "A list that has TFLITE_BUILTINS"},
    {"dump_graphviz", Toco, Value, Works, kDrawings},
    {"dump_graphviz_dir", TfliteConvert, Value, Works, kDrawings, "dump_graphviz"},
    {"input_array", Toco, Value, Works, "As --input_arrays", "input_arrays"},
    {"output_array", Toco, Value, Works, "As --output_arrays", "output_arrays"},
    {"input_shape", Toco, Value, Works, "As --input_shapes", "input_shapes"},
    {"input_data_type", Toco, Value, Works, "As --input_data_types", "input_data_types"},
    {"input_type", Toco, Value, Works, "As --inference_input_type", "inference_input_type"},
    {"input_types", Toco, Value, Works, "As --inference_input_type", "inference_input_type"},
    {"mean_value", Toco, Value, Works, "As --mean_values", "mean_values"},
    {"std_value", Toco, Value, Works, "As --std_values", "std_values"},

    {"default_int16_ranges_min", Toco, Value, Idle, kOnlyBytes},
    {"default_int16_ranges_max", Toco, Value, Idle, kOnlyBytes},
    {"reorder_across_fake_quant", Both, Switch, Idle, "operators move across rounding only where that is exact"},
    {"change_concat_input_ranges", Both, Switch, Idle, "the parts of a concatenation are always rescaled"},
    {"propagate_fake_quant_num_bits", Toco, Switch, Idle, kOnlyBytes},
    {"allow_nudging_weights_to_use_fast_gemm_kernel", Toco, Switch, Idle, "weights are never nudged"},
    {"accumulation_type", Toco, Value, Idle, "sums always have their full precision"},
    {"allow_bfloat16", Toco, Switch, Idle, "nothing is computed in bfloat16"},
    {"experimental_new_quantizer", TfliteConvert, Switch, Idle, "there is only one quantiser"},
    {"allow_custom_ops", Both, Switch, Idle, kOnlyBuiltins},
    {"custom_opdefs", Both, Value, Idle, kOnlyBuiltins},
    {"enable_select_tf_ops", Toco, Switch, Idle, kOnlyBuiltins},
    {"experimental_select_user_tf_ops", TfliteConvert, Value, Idle, kOnlyBuiltins},
    {"drop_control_dependency", Both, Switch, Idle, "control edges are never written"},
    {"allow_nonascii_arrays", Toco, Switch, Idle, "names may always have any characters"},
    {"dedupe_array_min_size_bytes", Toco, Value, Idle, "equal weights in a TFLite file are always stored once"},
    {"debug_disable_recurrent_cell_fusion", Toco, Switch, Idle, kNoRecurrence},
    {"split_tflite_lstm_inputs", Toco, Switch, Idle, kNoRecurrence},
    {"allow_dynamic_tensors", Toco, Switch, Idle, "sizes that the source leaves open stay open"},
    {"enable_v1_converter", TfliteConvert, Switch, Idle, kOneConverter},
    {"experimental_new_converter", TfliteConvert, Switch, Idle, kOneConverter},

    {"drop_fake_quant", Toco, Switch, Refused, "it would change the results"},
    {"force_select_tf_ops", Toco, Switch, Refused, kOnlyBuiltins},
    {"unfold_batchmatmul", Toco, Switch, Refused, "products of batches are written as BATCH_MATMUL"},
    {"rnn_states", Toco, Value, Refused, "state is not supported; list it among the input and output arrays"},
    {"allow_nonexistent_arrays", Toco, Switch, Refused, "every array that is named must exist"},
    {"model_checks", Toco, Value, Refused, "operators are not counted here; `nnferry inspect --json` counts them"},
    {"model_flags_file", Toco, Value, Refused, kNoFlagFiles},
    {"arrays_extra_info_file", Toco, Value, Refused, kNoFlagFiles},
    {"dump_graphviz_video", Both, Switch, Refused, "only the source and the result can be drawn"},
    {"conversion_summary_dir", Both, Value, Refused, "no report is written; the summary goes to the standard output"},
});

}  // namespace

std::optional<Converter> converter_named(std::string_view program) {
  if (program == "tflite_convert") return TfliteConvert;
  return program == "toco" ? std::optional(Toco) : std::nullopt;
}

std::vector<OldFlag> flags_of(Converter converter) {
  std::vector<OldFlag> flags;
  std::ranges::copy_if(kFlags, std::back_inserter(flags),
                       [&](const OldFlag& flag) { return flag.of == Both || flag.of == converter; });
  return flags;
}

}  // namespace nnferry::cli
