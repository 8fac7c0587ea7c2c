#pragma once

#include <string>

#include "nnferry/error.h"

namespace nnferry::tensorflow {

/// The codes of TensorFlow's statuses, which are also gRPC's. Only those that are thrown by name are listed.
enum class Code {
  Cancelled = 1,
  InvalidArgument = 3,
  DeadlineExceeded = 4,
  NotFound = 5,
  FailedPrecondition = 9,
  OutOfRange = 11,
  Unimplemented = 12,
  Unavailable = 14,
};

/// An error for which TensorFlow has a certain code. Any other Error counts as InvalidArgument, and Unsupported as
/// Unimplemented.
class NNFERRY_API Failure : public Error {
 public:
  Failure(Code code, const std::string& message) : Error(message), code_(code) {}
  Code code() const { return code_; }

 private:
  Code code_;
};

}  // namespace nnferry::tensorflow
