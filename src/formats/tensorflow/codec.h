// Between the bytes of a GraphDef or a SavedModel, binary or text, and its messages.
#pragma once

#include <string_view>

#include "formats/tensorflow/constants.h"

namespace nnferry::tensorflow {

/// By the first few bytes.
bool starts_like_graphdef(std::string_view bytes);
bool starts_like_saved_model(std::string_view bytes);
pb::GraphDef parse(std::string_view bytes, Constants& constants);
pb::SavedModel parse_saved_model(std::string_view bytes);
/// Throws Unsupported if it is too large to be read again.
std::string serialize(const google::protobuf::Message& file, bool as_text);

}  // namespace nnferry::tensorflow
