// Ops on strings, which are any bytes. Only ASCII has case and white space, as in TensorFlow.
#pragma once

#include "graph/op.h"

namespace nnferry {

struct EditText {
  enum Kind { Lower, Upper, Strip };
  Kind kind;

  static constexpr bool kReadsStrings = true;
  std::string name() const;
  static Type infer(const Operands& in);
  void evaluate(Inputs in, const Tensor& out) const;
};

/// In bytes or in the characters of UTF-8, as int32.
struct TextLength {
  bool in_characters = false;

  static constexpr bool kReadsStrings = true;
  static std::string name() { return "StringLength"; }
  static Type infer(const Operands& in);
  void evaluate(Inputs in, const Tensor& out) const;
};

/// The strings at the same place in each operand, with NumPy's broadcasting.
struct JoinText {
  std::string separator;

  static constexpr bool kReadsStrings = true;
  static std::string name() { return "StringJoin"; }
  static Type infer(const Operands& in);
  void evaluate(Inputs in, const Tensor& out) const;
};

/// Decimal numbers, with white space around them at most. Anything else fails the run.
struct ParseNumber {
  DataType dtype;

  static constexpr bool kReadsStrings = true;
  static std::string name() { return "StringToNumber"; }
  Type infer(const Operands& in) const;
  static void evaluate(Inputs in, const Tensor& out);
};

/// In decimal.
struct FormatInteger {
  static std::string name() { return "AsString"; }
  static Type infer(const Operands& in);
  static void evaluate(Inputs in, const Tensor& out);
};

/// FarmHash's Fingerprint64 modulo the number of buckets, as int64.
struct HashText {
  int64_t buckets = 1;

  static constexpr bool kReadsStrings = true;
  static std::string name() { return "StringHash"; }
  Type infer(const Operands& in) const;
  void evaluate(Inputs in, const Tensor& out) const;
};

/// Operands: a vector of strings, and a scalar separator. Results: the tokens as a sparse matrix with a row per string,
/// which is their positions as int64 of [count, 2], the tokens, and the shape.
struct SplitText {
  enum Kind {
    AtAnyByte,    ///< Of the separator. With none, each byte is a token. An empty string has no tokens.
    AtSeparator,  ///< All of it. With none, runs of white space separate.
  };
  Kind kind;
  bool skips_empty = false;  ///< For AtAnyByte.
  int64_t most_splits = -1;  ///< For AtSeparator. Negative for no limit.

  static constexpr bool kReadsStrings = true;
  static std::string name() { return "StringSplit"; }
  static std::vector<Type> infer(const Operands& in);
  std::vector<Tensor> results(Inputs in) const;
};

/// Operands: a vector of tokens, and where its rows start and end. Results: the same two for the runs of tokens in each
/// row, joined, width by width.
struct NGrams {
  std::vector<int64_t> widths;
  std::string separator, left_pad, right_pad;
  int64_t pad_width = 0;          ///< At most one less than a width, which is also what a negative one stands for.
  bool keeps_short_rows = false;  ///< A row that is too short for any width gives one run of all that it has.

  static constexpr bool kReadsStrings = true;
  static std::string name() { return "StringNGrams"; }
  std::vector<Type> infer(const Operands& in) const;
  std::vector<Tensor> results(Inputs in) const;
};

/// For shape rules.
void expect_text(const Type& type);
/// Empty parts are kept.
std::vector<std::string_view> split_at(std::string_view text, std::string_view separator, int64_t most_splits = -1);

}  // namespace nnferry
