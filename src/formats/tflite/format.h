#pragma once

#include "formats/format.h"

namespace nnferry::tflite {

const Format& format();

}  // namespace nnferry::tflite
