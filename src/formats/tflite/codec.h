// Between the bytes of a file and a graph of Foreign nodes.
#pragma once

#include "formats/format.h"

namespace nnferry::tflite {

inline constexpr uint32_t kSchemaVersion = 3;

/// What a variable tensor holds before the first run.
Tensor reset_variable(const Type& type);

ModelFile decode(const Buffer& bytes, const std::string& signature);
/// Whether `encode` can write a node that `decode` gave.
bool can_encode(const Foreign& op);

inline constexpr int64_t kLargestFlatbuffer = INT32_MAX - 1;
/// A graph per signature, whose values must have unique names, and the metadata of the first. In a file larger than
/// `flatbuffer_limit`, the weights follow the flatbuffer. Throws before the first byte, if at all.
void encode(std::span<const ModelFile> signatures, const Sink& sink, int64_t flatbuffer_limit = kLargestFlatbuffer);
/// The same, but it writes nothing and returns false if the weights do not fit into the flatbuffer.
bool encode_whole(std::span<const ModelFile> signatures, const Sink& sink, int64_t limit = kLargestFlatbuffer);

}  // namespace nnferry::tflite
