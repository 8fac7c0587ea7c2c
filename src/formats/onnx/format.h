#pragma once

#include "formats/format.h"

namespace nnferry::onnx {

const Format& format();

}  // namespace nnferry::onnx
