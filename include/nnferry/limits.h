/// What a model or an input may ask of the process. docs/limits.md has the defaults.
#pragma once

#include <string_view>

#include "nnferry/export.h"

namespace nnferry {

/// Changes limits for the whole process, as the environment variable NNFERRY_LIMITS does: "memory=8G,nodes=16M".
/// Throws Error, and changes none, if a name or a number is wrong.
NNFERRY_API void set_limits(std::string_view settings);

/// Large inputs raise the limits on memory and work. While this lives, those of this thread's jobs add at most twice
/// the limit on memory. It is for inputs whose size a stranger chose, such as the seeded ones of a downloaded model.
class NNFERRY_API UntrustedInputs {
 public:
  explicit UntrustedInputs(bool applies = true);
  UntrustedInputs(const UntrustedInputs&) = delete;
  UntrustedInputs& operator=(const UntrustedInputs&) = delete;
  ~UntrustedInputs();

 private:
  bool applied_before_;
};

}  // namespace nnferry
