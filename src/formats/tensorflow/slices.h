// Tensors that a checkpoint holds in several parts.
#pragma once

#include "nnferry/tensor.h"
#include "nnferry_graphdef.pb.h"

namespace nnferry::tensorflow {

/// A part of a tensor. The functions that make one check that it lies within the `whole` shape.
struct Box {
  Shape starts, sizes;
};

/// From the notation of Checkpoint::value.
Box parse_box(const std::string& text, const Shape& whole);
Box box_of(const pb::CheckpointEntry::Slice& slice, const Shape& whole);
Box overlap(const Box& one, const Box& other);

/// The key of the checkpoint's entry for a slice of the tensor with this key.
std::string key_of(const std::string& key, const pb::CheckpointEntry::Slice& slice);

/// Throws Error unless the parts cover what is wanted, each element once.
Tensor assemble(DataType dtype, const Box& wanted, const std::vector<std::pair<Box, Tensor>>& parts);

}  // namespace nnferry::tensorflow
