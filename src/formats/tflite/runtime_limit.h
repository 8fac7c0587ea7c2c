#pragma once

#include "formats/tflite/runtime.h"

namespace nnferry::tflite {

/// Short, so that a row fits on a line.
using O = const Operation&;

/// Whether a list of words, with spaces between them, has this one.
inline bool lists(std::string_view words, std::string_view word) {
  for (size_t at = words.find(word); at != std::string_view::npos; at = words.find(word, at + 1)) {
    const size_t end = at + word.size();
    if ((at == 0 || words[at - 1] == ' ') && (end == words.size() || words[end] == ' ')) return true;
  }
  return false;
}

/// A use of some operators that a runtime cannot compute.
struct Limit {
  std::string_view operators;
  std::string_view use;  ///< Reads on from an operator's name.
  bool (*applies)(O);

  bool hits(O o) const { return lists(operators, o.op().operator_name) && applies(o); }
  std::string describe(O o) const { return message("{} {}", o.op().operator_name, use); }
};

}  // namespace nnferry::tflite
