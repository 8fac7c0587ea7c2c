#pragma once

#include <string>

#include "handles.h"

namespace nnferry::php {

/// Not a TF_Status, which turns the codes that it does not know into UNKNOWN.
struct StatusObject : Native {
  zend_long code = TF_OK;
  std::string message;
};

struct BufferObject : Native {
  explicit BufferObject(Handle<TF_Buffer> bytes) : buffer(std::move(bytes)) {}
  const Handle<TF_Buffer> buffer;
};

/// Runs `work`. Its outcome goes to `status` if the script gave one, and is thrown otherwise.
void reporting_to(zval* status, const std::function<void()>& work);

}  // namespace nnferry::php
