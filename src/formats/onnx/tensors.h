// Between tensors and their messages.
#pragma once

#include "formats/external_data.h"
#include "nnferry/tensor.h"
#include "nnferry_onnx.pb.h"

namespace nnferry::onnx {

/// Moves the elements out of the message where it can. A `content` stands for its field of raw bytes.
Tensor take_tensor(pb::Tensor& source, ExternalData& external, std::string_view content = {});
/// All but the elements of a numeric tensor, which may be too large to copy.
void put_header(const Tensor& value, pb::Tensor& target);
void put_tensor(const Tensor& value, pb::Tensor& target);

}  // namespace nnferry::onnx
