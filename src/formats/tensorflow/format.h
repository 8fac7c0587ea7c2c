#pragma once

#include "formats/format.h"

namespace nnferry::tensorflow {

const Format& format();

}  // namespace nnferry::tensorflow
