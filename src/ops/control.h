// Structured control flow. Bodies are built in place, from any values of the builder, and then cut out: what they read
// from outside becomes further operands of the node.
#pragma once

#include <functional>

#include "ops/builder.h"

namespace nnferry {

/// Computes one of an op's bodies.
using BodyRunner = std::function<std::vector<Tensor>(size_t body, Inputs)>;

/// Operands: a scalar bool, then the inputs of both bodies. The first body is for true.
struct If {
  std::vector<Subgraph> bodies;

  static constexpr bool kReadsStrings = true;
  static std::string name() { return "If"; }
  std::vector<Type> infer(const Operands& in) const;
  std::vector<Tensor> results(Inputs in) const;
  static std::vector<Tensor> run(Inputs in, const BodyRunner& run_body);
};

/// Operands: whether to start, as a scalar bool; the first values of what is carried; and what is the same each time.
/// Its one body takes all but the first, and gives whether to go on, the next carried values, and values to stack.
/// Results: the last carried values, then the stacks, which have an entry per iteration along a new first axis.
struct Loop {
  std::vector<Subgraph> bodies;
  size_t carried = 0;

  static constexpr double kDefaultSeconds = 10;
  static constexpr bool kReadsStrings = true;
  static std::string name() { return "Loop"; }
  const Graph& body() const { return *bodies[0]; }
  size_t stacked() const { return body().outputs.size() - 1 - carried; }
  std::vector<Type> infer(const Operands& in) const;
  std::vector<Tensor> results(Inputs in) const;
  /// Throws Error once it has run for `seconds`, together with the loops around it. `iterate` computes the body, and
  /// may use the memory of its results again from the call after the next on.
  std::vector<Tensor> run(Inputs in, const std::function<Inputs(Inputs)>& iterate, double seconds) const;
};

/// Operands: a tensor, which is the result, and a scalar bool without which the run fails.
struct Expect {
  std::string failure;

  static constexpr bool kReadsStrings = true;
  static std::string name() { return "Expect"; }
  static std::vector<Type> infer(const Operands& in);
  std::vector<Tensor> results(Inputs in) const;
};

/// A condition of one element, of any rank and type, as a scalar bool.
ValueId as_condition(Builder& b, ValueId x);

/// The results of whichever side the condition picks. A constant one builds only that side. A side that throws Error,
/// as one meant for other sizes may, fails only the runs that pick it.
ValueIds branch(Builder& b, ValueId condition, const std::function<ValueIds()>& if_true,
                const std::function<ValueIds()>& if_false);

struct Iteration {
  ValueId go_on;
  ValueIds carried, stacked = {};
};

/// The last carried values, then the stacks. `iterate` is called again, with open sizes, while it changes those of a
/// carried value.
ValueIds loop(Builder& b, ValueId start, const ValueIds& first,
              const std::function<Iteration(const ValueIds& carried)>& iterate);

/// Adds the nodes of a core graph.
ValueIds inline_graph(Builder& b, const Graph& graph, const ValueIds& inputs);
/// Like Builder::add_all, but bodies are built anew for what is known of these operands.
ValueIds add_again(Builder& b, const Op& op, const ValueIds& inputs, const Encoding& encoding);

}  // namespace nnferry
