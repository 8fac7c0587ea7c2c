// The operator tables of Ascend and Kirin. To add an operator, add a row to the file of its family.
#pragma once

#include "formats/import.h"
#include "ops/idioms.h"
#include "ops/image.h"

namespace nnferry::ascend {

using Translation = std::function<ValueId(Import&)>;

struct Row {
  std::string name;
  Reader read;
  /// The core op that computes just the same from the same operands, if there is one. Such a row serves writing too.
  std::optional<Op> same_as;

  Row(std::string name, Reader read);
  Row(std::string name, const Translation& read, std::optional<Op> same_as = {});
};
using Rows = std::vector<Row>;
using Table = std::map<std::string, Row, std::less<>>;

Rows elementwise_rows();
Rows movement_rows();
Rows network_rows();
Rows kirin_rows();

const std::map<std::string, Reduce::Kind>& reductions();

const Table& ascend_table();
const Table& kirin_table();

// What the codec tells the readers, in attributes whose names start with an underscore.

/// The order of the logical axes of an operand, such as NCHW.
inline std::string order_key(size_t input) { return message("_order_{}", input); }
inline constexpr const char* kResultOrder = "_order";
/// A compiler has narrowed the node to float16. It is computed in float32, and must give the shapes that it states.
inline constexpr const char* kNarrowed = "_narrowed";
/// No operator of any file: a node that reads the bytes of a tensor in another shape or layout.
inline constexpr const char* kView = "View";
/// The attribute of a model that names its outputs.
inline constexpr const char* kOutputNames = "attr_model_out_nodes_name";

// What the families share.

// Attributes, with their defaults. Files mix up truth values, integers and floats.
int64_t integer(Import& n, std::string_view name, int64_t absent);
bool flag(Import& n, std::string_view name, bool absent = false);
float real(Import& n, std::string_view name, float absent);
std::string text(Import& n, std::string_view name, const std::string& absent = "");
Ints integers(Import& n, std::string_view name, const Ints& absent = {});
/// Refuses the node unless the attribute is absent, or has this value in every entry.
void expect(Import& n, std::string_view name, double only);
/// A list that is a constant input, or an attribute in the operators whose names end in D.
Ints list_operand(Import& n, size_t input, std::string_view name);

/// An operand, in float32 if it is a narrowed float. Absent ones are kNone.
ValueId operand(Import& n, size_t index);
/// Throws Error if it is absent.
ValueId required(Import& n, size_t index);
ValueIds operands(Import& n);

/// A window over height and width. `pads` are top, bottom, left and right.
Window window_of(const Ints& sizes, const Ints& strides, const Ints& dilations, const Ints& pads);
/// Runs `work` on a channels-last copy of `x`, and brings its result into the order of `x`.
ValueId in_order(Builder& b, ValueId x, const std::string& order, const std::function<ValueId(ValueId)>& work);
/// Of a channels-last tensor. Rounding up adds windows that overhang, and those never count their overhang.
ValueId pool(Builder& b, ValueId x, Pool op, bool rounds_up, bool counts_padding);
ValueId global_pool(Builder& b, ValueId x, Pool::Kind kind);
/// (x - mean) / sqrt(variance + epsilon) * scale + offset, along an axis. Scale and offset may be absent.
ValueId normalize(Builder& b, ValueId x, int axis, const ValueIds& mean_variance_scale_offset, float epsilon);
/// Of the first operand. A narrowed node stays in float32.
ValueId cast_to(Import& n, int64_t type_number);
ValueId with_bias(Builder& b, ValueId x, ValueId bias);
Resize resize_of(Import& n, Resize::Method method);

}  // namespace nnferry::ascend
