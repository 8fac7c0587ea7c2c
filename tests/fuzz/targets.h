// What the fuzzer feeds. A target may throw Error or Disagreement, and nothing else.
#pragma once

#include <string_view>

#include "nnferry/buffer.h"

namespace nnferry::fuzz {

/// Each loads a model, describes it, runs it on the engine and by plain evaluation, and converts it.
/// Some models are quantised, and some compared with their conversion.
void model_file(const Buffer& bytes);
/// Some go the way of the TensorFlow C API instead.
void graph_def(const Buffer& bytes);
/// Its graph, its checkpoint's index, the shard and an asset, with kSeparator between them.
/// They are written into the current folder.
void saved_model(const Buffer& bytes);
/// Also through the C library.
void nbg_file(const Buffer& bytes);
/// Arrays, pictures, sound and labels.
void data_file(const Buffer& bytes);

inline constexpr std::string_view kSeparator = "<next file>";

}  // namespace nnferry::fuzz
