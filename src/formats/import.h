// From foreign nodes to core ops, node by node.
#pragma once

#include <set>

#include "formats/format.h"
#include "ops/builder.h"

namespace nnferry {

class Lowering;
class Variables;

/// What a Reader sees of one node. Every attribute must be read or ignored by name: one left over refuses the node.
class Import {
 public:
  Import(Lowering& lowering, const Graph& source, const Node& node, ValueIds inputs);

  Builder& b;
  Variables& variables;

  /// Lowers a foreign body in place, on these values. Branches and loops are built with `variables`.
  ValueIds call(const Graph& body, const ValueIds& arguments);
  /// Repeats `body` on the values while `condition` holds of them. Both are foreign graphs.
  /// Results of the body beyond the next values are stacked, and their stacks follow the last values.
  ValueIds repeat(const Graph& condition, const Graph& body, const ValueIds& first);

  const Node& node() const { return node_; }
  const Foreign& op() const { return *node_.op.as<Foreign>(); }
  /// The operands, as values of the builder. Absent ones are kNone.
  const ValueIds& inputs() const { return inputs_; }
  ValueId optional_input(size_t index) const { return index < inputs_.size() ? inputs_[index] : kNone; }
  /// Throws Error if it is absent.
  ValueId operator[](size_t index) const;
  size_t output_count() const { return node_.outputs.size(); }
  /// The type that the file states for a result.
  const Type& declared(size_t output = 0) const;

  bool has(std::string_view attribute) const { return op().attributes.contains(attribute); }
  /// Throws Error if the attribute is absent or of another kind, and Unsupported if it is Opaque.
  template <class T>
  const T& get(std::string_view attribute) {
    const T* value = std::get_if<T>(&take(attribute));
    require(value != nullptr, "its attribute {} is of the wrong kind", attribute);
    return *value;
  }
  /// For an attribute that has no effect on the result.
  void ignore(std::string_view attribute) { consumed_.emplace(attribute); }
  /// Refuses the node if an attribute was neither read nor ignored.
  void expect_all_consumed() const;

 private:
  const Attribute& take(std::string_view attribute);

  Lowering& lowering_;
  const Graph& source_;
  const Node& node_;
  ValueIds inputs_;
  std::set<std::string, std::less<>> consumed_;
};

/// Gathers refusals, so that a user learns of all of them at once.
class Refusals {
 public:
  void add(const std::string& what, const std::string& node);
  bool empty() const { return entries_.empty(); }
  /// Throws Unsupported, with a line per kind of refusal under the heading, if there was any.
  void raise(const std::string& heading) const;

 private:
  struct Entry {
    std::string first_node;
    int count = 0;
  };
  std::map<std::string, Entry> entries_;
};

/// As much as can be refused without knowing the inputs' ranks.
void refuse_unknown_operators(const Graph& foreign, const Format& format);

/// A written file leaves out the assertions of its source, as the formats' own converters do.
enum class Assertions { Checked, Dropped };

/// The core graph for a pruned graph of Foreign nodes whose inputs all have a rank.
Graph lower(const Graph& foreign, const Format& format, Builder::Weights weights = Builder::Weights::Folded,
            Assertions assertions = Assertions::Checked);

/// The type of each value: inferred as far as lowering gets, and as declared beyond. Throws nothing for a bad node.
std::vector<Type> infer_types(const Graph& foreign, const Format& format);

}  // namespace nnferry
