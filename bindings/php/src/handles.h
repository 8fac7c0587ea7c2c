// The objects of the C API, with owners.
#pragma once

#include <memory>

#include "binding.h"
#include "nnferry/tensor.h"

namespace nnferry::php {

struct Deleter {
  void operator()(TF_Buffer* buffer) const { TF_DeleteBuffer(buffer); }
  void operator()(TF_ImportGraphDefOptions* options) const { TF_DeleteImportGraphDefOptions(options); }
  void operator()(TF_Session* session) const;
  void operator()(TF_SessionOptions* options) const { TF_DeleteSessionOptions(options); }
  void operator()(TF_Status* status) const { TF_DeleteStatus(status); }
  void operator()(TF_Tensor* tensor) const { TF_DeleteTensor(tensor); }
};

template <class T>
using Handle = std::unique_ptr<T, Deleter>;

/// The status of a call.
class Outcome {
 public:
  TF_Status* get() const { return status_.get(); }
  /// Throws Failure unless it is OK.
  void check() const;

 private:
  Handle<TF_Status> status_{TF_NewStatus()};
};

/// Both share numbers with their argument. Strings have another layout on each side, and are copied.
Handle<TF_Tensor> to_c(const Tensor& tensor);
Tensor from_c(Handle<TF_Tensor> tensor);

}  // namespace nnferry::php
