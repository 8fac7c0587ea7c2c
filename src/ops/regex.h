// Regular expressions. RE2 matches them, as in TensorFlow and ONNX Runtime, in time linear in the text.
#pragma once

#include "graph/op.h"

namespace re2 {
class RE2;
}

namespace nnferry {

class Regex {
 public:
  /// Throws Error for a bad pattern.
  explicit Regex(const std::string& pattern);

  const std::string& pattern() const;
  const re2::RE2& compiled() const { return *compiled_; }

 private:
  std::shared_ptr<const re2::RE2> compiled_;
};

/// Whether all of a string matches.
struct MatchRegex {
  Regex regex;

  static constexpr bool kReadsStrings = true;
  static std::string name() { return "RegexFullMatch"; }
  static Type infer(const Operands& in);
  void evaluate(Inputs in, const Tensor& out) const;
};

struct ReplaceRegex {
  Regex regex;
  std::string rewrite;  ///< In which \1 to \9 stand for the groups.
  bool everywhere = true;

  static constexpr bool kReadsStrings = true;
  static std::string name() { return "RegexReplace"; }
  static Type infer(const Operands& in);
  void evaluate(Inputs in, const Tensor& out) const;
};

}  // namespace nnferry
