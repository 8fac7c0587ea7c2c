#pragma once

#include <string_view>

namespace nnferry {

/// How a camera was held, from 1 (upright) to 8, as a JPEG file records it. 1 if it does not, or is no JPEG.
int exif_orientation(std::string_view file);

}  // namespace nnferry
