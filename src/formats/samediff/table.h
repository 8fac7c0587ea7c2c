// The operator table of SameDiff. To add an operator, add a row to the file of its family.
#pragma once

#include "formats/frames.h"
#include "formats/import.h"
#include "ops/idioms.h"

namespace nnferry::samediff {

// The attributes of a node. ND4J's kernels take their arguments by position, in a list per type.
inline constexpr const char *kIntegers = "integers", *kReals = "reals", *kFlags = "flags", *kTypes = "types";
/// Every legacy node has axes, and no other.
inline constexpr const char *kAxes = "axes", *kScalar = "scalar";
// The properties that matter.
inline constexpr const char *kKeepDims = "keepDims", *kBiasCorrected = "biasCorrected",
                            *kIsEmptyReduce = "isEmptyReduce", *kFrameName = "frameName";

/// What a reader sees of a node.
class Call {
 public:
  explicit Call(Import& import);

  Import& in;
  Builder& b;
  const Ints integers, flags;
  const std::vector<double> reals;

  ValueId operator[](size_t index) const { return in[index]; }
  size_t size() const { return in.inputs().size(); }
  bool is_legacy() const { return in.has(kAxes); }
  /// Throws Error if it is absent and has no default.
  int64_t integer(size_t index, std::optional<int64_t> absent = {}) const;
  double real(size_t index, std::optional<double> absent = {}) const;
  bool flag(size_t index, bool absent = false) const { return index < flags.size() ? flags[index] != 0 : absent; }
  bool property(const char* name, bool absent) const { return in.has(name) ? in.get<bool>(name) : absent; }
  Ints integers_from(size_t first) const;
  /// An input that must be constant if the node has it, and else the integers from `first` on.
  Ints list(size_t input, size_t first = 0) const;
  /// An input if the node has it, and else the integers from `first` on.
  ValueId list_operand(size_t input, size_t first = 0) const;
  int axis(int64_t number) const { return normalized_axis(number, b.type(in[0]).rank()); }
};

using Translation = std::function<ValueId(Call&)>;

struct Row {
  std::string name;
  Reader read;
  /// The core op that computes just the same from the same operands, if there is one. Such a row serves writing too.
  std::optional<Op> same_as;

  /// ND4J converts the results of a custom operator to the types that the file states, and so do these.
  Row(std::string name, const std::function<ValueIds(Call&)>& read);
  Row(std::string name, const Translation& read, std::optional<Op> same_as = {});
};
using Rows = std::vector<Row>;

Rows elementwise_rows();
Rows reduction_rows();
Rows movement_rows();
Rows network_rows();
Rows sequence_rows();
Rows control_rows();
const std::map<std::string, Row, std::less<>>& table();

const std::map<std::string, Reduce::Kind>& reductions();
const FrameDialect& frame_dialect();
/// Whether an operator's outputs only order other nodes, or stand for a list.
bool gives_no_tensor(std::string_view name);

/// x less its mean, over its deviation, along these axes. `epsilon` is added to the deviation.
ValueId standardize(Builder& b, ValueId x, const Ints& axes, double epsilon);

}  // namespace nnferry::samediff
