#include "formats/ascend/attributes.h"

#include <algorithm>
#include <set>

namespace nnferry::ascend {
namespace {

/// What parsers, optimisers and schedulers note on an op, with no bearing on its result.
bool is_note(std::string_view name) {
  static const std::set<std::string_view> kNames{
      // From the source framework.
      "T", "Tidx", "Index", "Tshape", "Tpaddings", "Tperm", "Tlen", "Tdim", "Taxis", "Tindices", "Tparams", "SrcT",
      "output_type", "use_cudnn_on_gpu", "transpose_a", "transpose_b", "framework_type", "original_type",
      "original_op_names", "has_bias", "has_bias_value", "bias_term", "input_names", "output_names",
      "IsFeatureMapOutput", "IsFeatureMapInputList",
      // From Ascend's compiler.
      "INPUT_IS_VAR", "OUTPUT_IS_VAR", "LxFusionOptimized", "OwnerGraphIsUnknown", "async_flag", "core_type_value",
      "customized_op_def", "funcName", "fusion_scope", "imply_type", "isCheckSupported", "is_atomic_node",
      "is_first_node", "is_input_const", "is_last_node", "judge_match_idx", "kernelSo", "need_re_precompile",
      "opKernelLib", "op_para_size", "op_unique_key", "optionalInputMode", "output_alignment_vector",
      "output_memsize_vector", "reference", "support_fixpipe_ability", "topic_type", "true_branch_stream",
      "ub_atomic_params", "wspMode", "input_format", "output_format", "input_src_format_int", "output_src_format_int",
      // From Kirin's converter.
      "version", "inferred_format", "original_format", "filter_format", "NCHW_to_NHWC", "NHWC_to_NCHW", "NHWC_FORMAT",
      "TF_DECONV", "broacast_real_dim_cnt", "to_be_deleted", "out_n", "out_c", "out_h", "out_w", "nan_opt",
      "ignore_pred_format"};
  static constexpr std::array kStarts{"atomic_", "continuous_", "pass_name", "tbe_", "tvm_", "workspace", "aipp_"};
  return kNames.contains(name) || name.ends_with("_kernelname") || name.ends_with("_pattern") ||
         std::ranges::any_of(kStarts, [&](const char* start) { return name.starts_with(start); });
}

Attribute from_list(const pb::List& list) {
  if (list.f_size() > 0) return std::vector<float>(list.f().begin(), list.f().end());
  if (list.s_size() > 0 || list.val_type() > pb::List::VT_LIST_BOOL) return Opaque{"a list of no numbers"};
  return list.b_size() > 0 ? Ints(list.b().begin(), list.b().end()) : Ints(list.i().begin(), list.i().end());
}

Attribute from_value(const pb::Value& value) {
  switch (value.value_case()) {
    case pb::Value::kS: return value.s();
    case pb::Value::kI: return value.i();
    case pb::Value::kDt: return value.dt();
    case pb::Value::kF: return value.f();
    case pb::Value::kB: return value.b();
    case pb::Value::kList: return from_list(value.list());
    case pb::Value::kBt: return Tensor(DataType::UInt8, {std::ssize(value.bt())}, Buffer::adopt(value.bt()));
    case pb::Value::kListListInt: {
      Ints joined;
      for (const auto& row : value.list_list_int().list_list_i())
        joined.insert(joined.end(), row.list_i().begin(), row.list_i().end());
      return joined;
    }
    default: return Opaque{"of a kind that is not read"};
  }
}

}  // namespace

Attributes attributes_of(const pb::Op& op) {
  // Newer files list the attributes that define each op. Three more come from ONNX or TensorFlow, and count too.
  const bool has_list = is_set(attribute(op.attr(), "_ir_inputs_key"));
  const auto& listed = attribute(op.attr(), "_ir_attr_names").list().s();
  std::set<std::string_view> defining(listed.begin(), listed.end());
  defining.insert({"padding", "auto_pad", "allowzero"});
  Attributes attributes;
  for (const pb::Entry& entry : op.attr()) {
    const std::string& name = entry.key();
    if (name.starts_with('_')) continue;  // GE's own, which leaves such names free for the codec
    if (has_list ? !defining.contains(name) : is_note(name) || name == op.name() + "_type") continue;
    if (!entry.value().has_func()) attributes[name] = from_value(entry.value());
    for (const pb::Entry& member : entry.value().func().attr())
      attributes[name + "." + member.key()] = from_value(member.value());
  }
  return attributes;
}

}  // namespace nnferry::ascend
