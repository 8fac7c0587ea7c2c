#pragma once

#include "nnferry/tensorflow/session.h"

namespace nnferry::tensorflow {

/// One operator or function, with its operands.
struct EagerCall {
  struct Argument {
    std::vector<Tensor> tensors;
    bool is_list = false;
  };

  std::string type;
  std::vector<Argument> arguments = {};
  std::vector<std::pair<std::string, AttrValue>> attributes = {};
};

/// Runs operators one by one. It keeps their plans, and the variables. Many threads may use it at once.
class NNFERRY_API EagerContext {
 public:
  explicit EagerContext(const SessionConfig& config);
  ~EagerContext();

  void add_function(const Function& function);
  /// Throws a Failure unless there is such an operator or function.
  void expect_known(std::string_view type) const;
  /// Throws Error, and does nothing, if there would be more results than `room`.
  std::vector<Tensor> execute(const EagerCall& call, size_t room);
  void clear_plans();
  static std::vector<Device> devices();

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace nnferry::tensorflow
