#pragma once

#include <stdexcept>

#include "nnferry/export.h"

namespace nnferry {

/// Bad usage, a bad file or a limit passed. The message gives the place, the fact and the remedy.
class NNFERRY_API Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A valid model needs something that nnferry cannot compute or write. The message lists all of it.
class NNFERRY_API Unsupported : public Error {
 public:
  using Error::Error;
};

/// Two models that should compute the same do not.
class NNFERRY_API Mismatch : public Error {
 public:
  using Error::Error;
};

}  // namespace nnferry
