#pragma once

#include "formats/format.h"

namespace nnferry::tensorflow {

const Format& format();
/// The same, but it writes text.
const Format& text_format();
/// It has the operators of `format`.
const Format& saved_model_format();

}  // namespace nnferry::tensorflow
