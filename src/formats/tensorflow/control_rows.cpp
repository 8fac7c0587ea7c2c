// Control flow: with functions for bodies, and in the frames of TensorFlow 1.
#include "formats/tensorflow/control.h"
#include "formats/variables.h"

namespace nnferry::tensorflow {
namespace {

/// Preparation turns frames into If and While.
ValueIds read_frame(Import& /*n*/) { refuse("it belongs to no whole branch or loop"); }

/// Preparation has dropped what it would print.
ValueIds read_assert(Import& n) {
  n.ignore("summarize");
  n.variables.expect(n[0], message("the assertion \"{}\" does not hold", n.node().name));
  return {};
}

ValueId read_print(Import& n) {
  for (const char* name : {"message", "first_n", "summarize"}) n.ignore(name);
  return n[0];
}

}  // namespace

Rows control_rows() {
  const std::string any_shapes = "; output_shapes: list(shape) = []";
  const std::string picked = ", input: Tin -> output: Tout; Tin: list(type); Tout: list(type)" + any_shapes;
  const std::string branch = "cond: Tcond" + picked + "; then_branch: func; else_branch: func";
  const std::string cases = "branch_index: int32" + picked + "; branches: list(func)";
  const std::string loop =
      "input: T -> output: T; T: list(type); cond: func; body: func" + any_shapes + "; parallel_iterations: int = 10";
  const std::string same = "data: T -> output: T", fork = "data: T, pred: bool -> output_false: T, output_true: T";
  const std::string enter = same + "; frame_name: string; is_constant: bool = false; parallel_iterations: int = 10";
  return {
      {"If", branch, read_if, {write_if}},
      {"StatelessIf", branch, read_if},
      {"Case", cases, read_case},
      {"StatelessCase", cases, read_case},
      {"While", loop, read_while, {write_while}},
      {"StatelessWhile", loop, read_while},
      {"Switch", fork, read_frame},
      {"RefSwitch", fork, read_frame},
      {"Merge", "inputs: N * T -> output: T, value_index: int32", read_frame},
      {"Enter", enter, read_frame},
      {"RefEnter", enter, read_frame},
      {"Exit", same, read_frame},
      {"NextIteration", same, read_frame},
      {"LoopCond", "input: bool -> output: bool", [](Import& n) { return n[0]; }},
      {"Assert", "condition: bool, data: T ->; T: list(type); summarize: int = 3", read_assert},
      {"Print",
       "input: T, data: U -> output: T; U: list(type); message: string = ''; first_n: int = -1; summarize: int = 3",
       read_print},
      {"PrintV2", "input: string ->"},
  };
}

}  // namespace nnferry::tensorflow
