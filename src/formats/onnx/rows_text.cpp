// Operators on strings, and lookup tables.
#include "formats/onnx/export.h"
#include "ops/lookup.h"
#include "ops/regex.h"
#include "ops/text.h"

namespace nnferry::onnx {
namespace {

using Strings = std::vector<std::string>;

constexpr const char* kLabelEncoder = "ai.onnx.ml:LabelEncoder";
constexpr int kEqualTextOpset = 19, kTextOpset = 20;

/// The keys or the values of a LabelEncoder, which has an attribute for each type.
Tensor listed(Import& n, const std::string& stem) {
  if (n.has(stem + "_tensor")) return n.get<Tensor>(stem + "_tensor");
  if (n.has(stem + "_int64s")) return Tensor::of(n.get<Ints>(stem + "_int64s"));
  if (n.has(stem + "_floats")) return Tensor::of(n.get<std::vector<float>>(stem + "_floats"));
  const auto& strings = n.get<Strings>(stem + "_strings");
  return Tensor::of_strings(strings, {std::ssize(strings)});
}

ValueId read_label_encoder(Import& n) {
  if (opset(n) < 2) refuse("its first version is not supported");
  const Tensor values = listed(n, "values");
  const Tensor word = Tensor::of_strings({text(n, "default_string", "_Unused")}, {});
  const Tensor whole = Tensor::scalar(integer(n, "default_int64", -1));
  const Tensor fraction = Tensor::scalar(real(n, "default_float", -0.0f));
  const Tensor absent = n.has("default_tensor") ? n.get<Tensor>("default_tensor").reshaped({})
                        : values.dtype() == DataType::String
                            ? word
                            : (is_float(values.dtype()) ? fraction : whole).converted(values.dtype());
  return n.b.add(TableLookup{std::make_shared<Table>(listed(n, "keys"), values)}, {n[0], n.b.constant(absent)});
}

ValueId read_concat(Import& n) { return n.b.add(JoinText{}, {n[0], n[1]}); }
ValueId read_match(Import& n) { return n.b.add(MatchRegex{Regex(n.get<std::string>("pattern"))}, {n[0]}); }

/// The rules leave only values of int64, and a constant default.
ValueId write_lookup(Export& e, const TableLookup& op) {
  const Tensor& keys = op.table->keys();
  Attributes attributes{{"values_int64s", to_vector<int64_t>(op.table->values())},
                        {"default_int64", constant_int(e, e[1])}};
  if (keys.dtype() == DataType::String) {
    attributes["keys_strings"] = Strings(keys.strings().begin(), keys.strings().end());
  } else {
    attributes["keys_int64s"] = to_vector<int64_t>(keys);
  }
  return e.emit(kLabelEncoder, {e[0]}, std::move(attributes), /*opset=*/2);
}

ValueId write_join(Export& e, const JoinText& op) {
  const ValueId separator = e.constant(Tensor::of_strings({op.separator}, {}));
  ValueId joined = e[0];
  for (const ValueId part : std::span(e.operands()).subspan(1)) {
    if (!op.separator.empty()) joined = e.emit("StringConcat", {joined, separator}, {}, kTextOpset);
    joined = e.emit("StringConcat", {joined, part}, {}, kTextOpset);
  }
  return joined;
}

ValueId write_match(Export& e, const MatchRegex& op) {
  return e.emit("RegexFullMatch", {e[0]}, {{"pattern", op.regex.pattern()}}, kTextOpset);
}

ValueId write_digits(Export& e, const FormatInteger& /*op*/) {
  return e.cast(e[0], e.operand_type().dtype, DataType::String);
}

ValueId write_equal(Export& e, const Binary& op) {
  if (op.kind != Binary::Equal || e.operand_type().dtype != DataType::String) return kNone;
  return e.emit("Equal", e.operands(), {}, kEqualTextOpset);
}

}  // namespace

Rows text_rows() {
  return {{kLabelEncoder, read_label_encoder}, {"StringConcat", read_concat}, {"RegexFullMatch", read_match}};
}

Writers text_writers() {
  return {
      writer<TableLookup>(kLabelEncoder, write_lookup, Kernels::Any),
      writer<JoinText>("StringConcat", write_join, Kernels::Any),
      writer<MatchRegex>("RegexFullMatch", write_match, Kernels::Any),
      writer<FormatInteger>("Cast", write_digits, Kernels::Any),
      writer<Binary>("Equal", write_equal, Kernels::Any),
  };
}

}  // namespace nnferry::onnx
