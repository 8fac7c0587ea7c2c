// Reading a recurrent cell off the body of a loop. Sums are compared as linear functions, so it does not matter
// whether a body has one product for all gates or one for each, or where it adds its biases.
#pragma once

#include <map>

#include "ops/recurrent.h"

namespace nnferry {

/// A body, with the means to walk from a value to its operands.
class BodyView {
 public:
  explicit BodyView(const Graph& body);

  const Graph& graph;

  /// What a float matrix is a plain copy of, or else the value itself.
  ValueId origin(ValueId id) const;
  /// The node behind the origin of a value, if it is a T.
  template <class T>
  const Node* producer(ValueId id) const {
    const Node* node = producers_[origin(id)];
    return node != nullptr && node->op.is<T>() ? node : nullptr;
  }
  const Node* binary(Binary::Kind kind, ValueId id) const;
  std::optional<double> number(ValueId id) const { return graph.values[id].uniform_value(); }

 private:
  std::vector<const Node*> producers_;
  ValueIds origins_;
};

/// A value of the body that is carried from step to step.
struct CarriedState {
  ValueId before, after;
};

struct FoundCell {
  Recurrent op;
  ValueIds operands;  ///< Of the builder. The input and the states are left to the caller.
  ValueId input;      ///< Of the body: the one value that the cell reads besides its states.
  int cell = -1;      ///< An LSTM's cell state, among the states.
};

/// The cell whose hidden state is states[hidden], if that is computed just as a Recurrent would, from constant weights.
std::optional<FoundCell> find_cell(Builder& b, const BodyView& body, const std::vector<CarriedState>& states,
                                   size_t hidden);

}  // namespace nnferry
