#pragma once

#include <memory>
#include <string>
#include <vector>

#include "nnferry/model.h"

namespace nnferry {

/// How quantised operators round.
enum class Rounding {
  /// The real result, to the nearest step.
  Nearest,
  /// In fixed point, bit for bit as TFLite's reference kernels and so microcontrollers do. Much slower.
  Reference,
};

/// Of the factors in float convolutions and dense layers. Their sums are float32 either way.
enum class Precision {
  Float32,
  /// Where the CPU is faster so. Factors then have 8 bits, so check what that does to your model.
  BFloat16,
};

struct SessionOptions {
  /// Caps the threads of one run. 0 means as many as the process has CPUs, within its affinity and quota.
  int threads = 0;
  /// A loop of the model that runs for longer ends the run with an error. 0 means 10 seconds.
  double max_loop_seconds = 0;
  Rounding rounding = Rounding::Nearest;
  Precision precision = Precision::Float32;
};

/// Where the time of a run goes.
struct StepProfile {
  std::string name;    ///< Of the node that the step ends with.
  std::string kernel;  ///< Such as "matrix f32 6x64", or "plain Gather" where no tuned kernel serves.
  Shape output;
  double milliseconds = 0;
  int64_t operations = 0;  ///< A multiply-add counts as two.
  int64_t bytes = 0;       ///< Of the inputs, the weights and the output.
};

/// The instruction set that the kernels use, such as "avx2". The environment variable NNFERRY_MAX_ISA caps it.
NNFERRY_API std::string instruction_set();

/// A model made ready to run, and its state: the variables and recurrent cells that last from one run to the next.
/// Any number of threads may run one session at the same time; if the model has state, they take turns.
/// Copies of a session are that same session.
class NNFERRY_API Session {
 public:
  /// Throws Unsupported with a list of all that the model needs and nnferry lacks. Where that depends on the
  /// shapes of the inputs, a run does.
  explicit Session(const Model& model, const SessionOptions& options = {});

  const Model& model() const;

  /// Inputs and outputs are in the model's order and in its own types: quantised ones are integers.
  std::vector<Tensor> run(std::span<const Tensor> inputs) const;
  NamedTensors run(const NamedTensors& inputs) const;
  /// Runs from the first state, and leaves the session's own as it is. Such runs never take turns.
  std::vector<Tensor> run_afresh(std::span<const Tensor> inputs) const;

  /// Puts the state back to what it was before the first run. A run that fails leaves it as it was.
  void reset() const;
  /// A copy of the state, which is empty before the first run. `restore` gives it to a session of the same model and
  /// options in the same release.
  NamedTensors state() const;
  void restore(const NamedTensors& state) const;

  /// The median time of each step over some runs.
  std::vector<StepProfile> profile(std::span<const Tensor> inputs, int runs) const;

 private:
  struct Impl;
  std::shared_ptr<const Impl> impl_;
};

/// Inputs in the model's order, with the file's own values for those that are left out.
NNFERRY_API std::vector<Tensor> order_inputs(const Model& model, const NamedTensors& inputs);

/// The results of a run, keyed by the names of the model's outputs.
NNFERRY_API NamedTensors name_outputs(const Model& model, const std::vector<Tensor>& outputs);

}  // namespace nnferry
