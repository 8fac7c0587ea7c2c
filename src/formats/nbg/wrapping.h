// What chip vendors put around an NBG: Rockchip's RKNN container, and the text that Amlogic's and Khadas's tools
// append.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "nnferry/facts.h"

namespace nnferry::nbg {

/// What the source model called the inputs and outputs, by their positions. The compiler makes up names of its own.
struct SourceNames {
  std::map<size_t, std::string> inputs, outputs;
};

struct RknnContents {
  std::string_view nbg;
  SourceNames names;
  Facts facts;
};

bool is_rknn(std::string_view bytes);
/// Throws Unsupported for a container that holds no NBG.
RknnContents open_rknn(std::string_view bytes);

/// From the bytes that follow the last section. Nothing, if they are not such text.
SourceNames names_in_trailer(std::string_view trailer);

}  // namespace nnferry::nbg
