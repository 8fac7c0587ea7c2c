// What StridedSlice and the operators that assign to such a slice share. Their inputs 1 to 3 are begin, end and
// strides.
#pragma once

#include "formats/import.h"

namespace nnferry::tensorflow {

/// The end of each one's signature.
inline constexpr const char* kSliceMasks =
    "; begin_mask: int = 0; end_mask: int = 0; ellipsis_mask: int = 0; new_axis_mask: int = 0; "
    "shrink_axis_mask: int = 0";

/// The node's slice of `x`.
ValueId slice_of(Import& n, ValueId x);
/// `x` with input 4 in place of that slice.
ValueId with_slice_replaced(Import& n, ValueId x);

}  // namespace nnferry::tensorflow
