// Where exceptions become statuses.
#pragma once

#include <exception>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>

#include "nnferry/tensorflow/status.h"
#include "tensorflow/c/c_api.h"

struct TF_Status {
  TF_Code code = TF_OK;
  std::string message;
};

namespace nnferry::tensorflow {

/// Call in a catch block.
void report_exception(TF_Status& status) noexcept;

/// Sets the status to the outcome of `work`. Gives its result, or zero after a failure.
template <class Work>
auto guarded(TF_Status* status, Work&& work) noexcept {
  status->code = TF_OK;
  status->message.clear();
  try {
    return work();
  } catch (...) {
    report_exception(*status);
    return std::invoke_result_t<Work>();
  }
}

/// The same for a function that gives -1 after a failure.
template <class Work>
auto guarded_count(TF_Status* status, Work&& work) noexcept {
  const auto count = guarded(status, work);
  return status->code == TF_OK ? count : -1;
}

/// For a function without a status.
template <class Work>
auto unreported(Work&& work) noexcept {
  TF_Status dropped;
  return guarded(&dropped, work);
}

/// For objects that gather arguments in calls without a status. The call that uses them reports the first failure.
class DeferredFailure {
 public:
  template <class Work>
  void attempt(Work&& work) noexcept {
    try {
      work();
    } catch (...) {
      if (!first_) first_ = std::current_exception();
    }
  }
  void raise() const {
    if (first_) std::rethrow_exception(first_);
  }

 private:
  std::exception_ptr first_;
};

/// An array of the caller's. A negative count means none.
template <class T>
std::span<T> listed(T* first, int count) {
  return {first, static_cast<size_t>(count > 0 ? count : 0)};
}

inline std::string_view bytes_of(const void* data, size_t length) { return {static_cast<const char*>(data), length}; }

/// Throws Error unless the buffer is empty.
void fill(TF_Buffer* buffer, std::string_view bytes);
TF_Buffer* new_buffer(std::string_view bytes);

}  // namespace nnferry::tensorflow
