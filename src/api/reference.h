// The shared part of `compare` and of the check after `convert`.
#pragma once

#include <functional>

#include "api/model_impl.h"
#include "nnferry/compare.h"

namespace nnferry {

class Engine;

/// What a model, without any rewrite, computes on some inputs. It keeps no engine: packed weights are as large as the
/// model, and those of the two sides never take memory at once.
class Reference {
 public:
  /// Runs the model on the given inputs, or on made-up ones if there are none.
  Reference(const Model::Impl& model, const CompareOptions& options);

  /// Adds made-up inputs of another size to given ones, if the model leaves sizes open.
  void vary_open_sizes();

  /// Runs another model on the same inputs. `input_order` and `output_order` give, for each of the reference's inputs
  /// and outputs, its place in the other model.
  Comparison judge(const Model::Impl& other, const std::vector<size_t>& input_order,
                   const std::vector<size_t>& output_order) const;

 private:
  struct Trial {
    std::string description;
    std::vector<Tensor> inputs, results;
  };

  Graph lowered() const;
  void add_trial(const Engine& engine, std::string_view origin, std::vector<Tensor> inputs);
  void add_made_up_trials(const Engine& engine, bool positive, size_t count);
  std::string why_no_verdict() const;
  std::vector<Difference> differences(const Trial& trial, const std::vector<Tensor>& results, bool quantized) const;

  const Model::Impl& model_;
  const CompareOptions& options_;
  bool quantized_ = false, is_random_ = false;
  std::vector<std::string> words_;
  std::vector<Trial> trials_;
  std::string first_failure_;
};

}  // namespace nnferry
