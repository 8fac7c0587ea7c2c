// What a clone or a download may leave in the place of a file.
#pragma once

#include <string_view>

namespace nnferry {

/// Throws Error for a Git LFS pointer.
void expect_no_pointer(std::string_view content);
/// Throws Error for a web page too.
void expect_no_stand_in(std::string_view content);

}  // namespace nnferry
