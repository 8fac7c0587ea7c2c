// The shared part of `compare` and of the check after `convert`.
#pragma once

#include <functional>

#include "api/model_impl.h"
#include "nnferry/compare.h"

namespace nnferry {

class Engine;
namespace trace {
struct Run;
}

/// What a model, without any rewrite, computes on some inputs. It keeps no engine: packed weights are as large as the
/// model, and those of the two sides never take memory at once.
class Reference {
 public:
  /// A model with state gets its inputs a few times, so that the last results depend on what the state kept.
  static constexpr int kStatefulRuns = 3;

  /// Runs the model on the given inputs, or on made-up ones if there are none. Those are made for `stand_ins`, if any,
  /// and then converted.
  Reference(const Model::Impl& model, const CompareOptions& options, int runs = kStatefulRuns,
            std::vector<TensorInfo> stand_ins = {});

  /// Adds made-up inputs of another size to given ones, if the model leaves sizes open.
  void vary_open_sizes();

  /// Runs another model on the same inputs. `input_order` and `output_order` give, for each of the reference's inputs
  /// and outputs, its place in the other model.
  Comparison judge(const Model::Impl& other, const std::vector<size_t>& input_order,
                   const std::vector<size_t>& output_order) const;
  /// Compares the results for the given inputs with those of a device.
  Comparison judge(const NamedTensors& recording) const;

 private:
  struct Trial {
    std::string description;
    std::vector<Tensor> inputs, results;
    bool is_made_up = false;
  };

  Graph lowered() const;
  void add_trial(const Engine& engine, std::string_view origin, std::vector<Tensor> inputs);
  void add_made_up_trials(const Engine& engine, bool positive, size_t count);
  std::string why_no_verdict() const;
  std::vector<Difference> differences(const Trial& trial, const std::vector<Tensor>& results, bool quantized) const;
  trace::Run to_trace(const Model::Impl& model, const std::vector<Tensor>& inputs) const;
  /// Calls `trace` if the options ask for it. Its failure does not change the verdict.
  /// `other_bytes` is the size of the second side.
  void trace_if_wanted(Comparison& comparison, size_t trial, int64_t other_bytes,
                       const std::function<void()>& trace) const;

  const Model::Impl& model_;
  const CompareOptions& options_;
  int runs_;
  std::vector<TensorInfo> stand_ins_;
  bool quantized_ = false, is_random_ = false;
  std::vector<std::string> words_;
  std::vector<Trial> trials_;
  std::string first_failure_;
};

}  // namespace nnferry
