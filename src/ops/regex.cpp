#include "ops/regex.h"

#include <re2/re2.h>

#include <algorithm>

#include "graph/allowance.h"
#include "ops/text.h"

namespace nnferry {

Regex::Regex(const std::string& pattern) : compiled_(std::make_shared<RE2>(pattern, RE2::Quiet)) {
  require(compiled_->ok(), "its pattern is no regular expression of RE2: {}", compiled_->error());
}

const std::string& Regex::pattern() const { return compiled_->pattern(); }

Type MatchRegex::infer(const Operands& in) {
  expect_text(in[0]);
  return {{DataType::Bool}, in[0].dims};
}

void MatchRegex::evaluate(Inputs in, const Tensor& out) const {
  std::ranges::transform(in[0].strings(), out.values<bool>().begin(),
                         [&](const std::string& text) { return RE2::FullMatch(text, regex.compiled()); });
}

Type ReplaceRegex::infer(const Operands& in) {
  expect_text(in[0]);
  return in[0];
}

void ReplaceRegex::evaluate(Inputs in, const Tensor& out) const {
  // At worst it matches before every byte.
  Allowance::expect_room_for(checked_product(total_bytes(in), 1 + std::ssize(rewrite)));
  std::ranges::transform(in[0].strings(), out.strings().begin(), [&](std::string text) {
    if (everywhere) {
      RE2::GlobalReplace(&text, regex.compiled(), rewrite);
    } else {
      RE2::Replace(&text, regex.compiled(), rewrite);
    }
    return text;
  });
}

}  // namespace nnferry
