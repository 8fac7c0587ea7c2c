// The writers of the rows in array_rows.cpp.
#pragma once

#include "formats/tensorflow/export.h"

namespace nnferry::tensorflow {

bool write_reshape(Export& e);
bool write_transpose(Export& e);
bool write_zero_pad(Export& e);
bool write_pad(Export& e);
bool write_mirror_pad(Export& e);
bool write_concat(Export& e);
bool write_strided_slice(Export& e);
bool write_gather(Export& e);
bool write_gather_nd(Export& e);
bool write_fill(Export& e);
bool write_tile(Export& e);
bool write_broadcast(Export& e);
std::function<bool(Export&)> batch_move_writer(BlockMove::Kind kind);

}  // namespace nnferry::tensorflow
