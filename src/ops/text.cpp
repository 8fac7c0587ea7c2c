#include "ops/text.h"

#include <algorithm>
#include <charconv>
#include <numeric>

#include "graph/allowance.h"
#include "ops/elementwise.h"
#include "ops/numeric.h"

namespace nnferry {
namespace {

constexpr std::string_view kSpace = " \t\n\v\f\r";

using Tokens = std::vector<std::string_view>;

std::string_view without_leading_space(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(kSpace), text.size()));
}

std::string_view stripped(std::string_view text) {
  return without_leading_space(text.substr(0, text.find_last_not_of(kSpace) + 1));
}

std::string with_case_flipped(std::string text, char first, char last) {
  for (char& c : text) {
    if (c >= first && c <= last) c ^= 'a' - 'A';
  }
  return text;
}

template <class T>
T parsed(std::string_view text) {
  std::string_view digits = stripped(text);
  if (digits.starts_with('+') && !digits.starts_with("+-")) digits.remove_prefix(1);
  T number{};
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
  if (error != std::errc() || end != digits.data() + digits.size()) {
    fail("\"{:.40}\" is no decimal number that {} holds", text, data_type_of<T>);
  }
  return number;
}

Tokens split_at_any(std::string_view text, std::string_view separators, bool skips_empty) {
  Tokens tokens;
  if (separators.empty() || text.empty()) {
    for (const char& byte : text) tokens.emplace_back(&byte, 1);
    return tokens;
  }
  for (size_t start = 0, end = 0; start <= text.size(); start = end + 1) {
    end = std::min(text.find_first_of(separators, start), text.size());
    if (end > start || !skips_empty) tokens.push_back(text.substr(start, end - start));
  }
  return tokens;
}

Tokens split_at_space(std::string_view text, int64_t most_splits) {
  Tokens tokens;
  if (most_splits != 0) text = without_leading_space(text);
  while (std::ssize(tokens) != most_splits) {
    if (text.empty()) return tokens;
    tokens.push_back(text.substr(0, text.find_first_of(kSpace)));
    text = without_leading_space(text.substr(tokens.back().size()));
  }
  tokens.push_back(text);
  return tokens;
}

void add_ngrams(const NGrams& op, std::span<const std::string> row, int64_t width, std::vector<std::string>& ngrams) {
  const int64_t pad = op.pad_width < 0 ? width - 1 : std::min(op.pad_width, width - 1), length = std::ssize(row);
  for (int64_t first = -pad; first + width <= length + pad; ++first) {
    std::string& ngram = ngrams.emplace_back();
    for (int64_t i = first; i < first + width; ++i) {
      const std::string& token = i < 0 ? op.left_pad : i < length ? row[i] : op.right_pad;
      Allowance::spend(std::ssize(op.separator) + std::ssize(token));
      if (i > first) ngram += op.separator;
      ngram += token;
    }
    Allowance::spend(sizeof(std::string));
  }
}

Tensor vector_of(std::vector<std::string> strings) {
  const int64_t count = std::ssize(strings);
  return Tensor::of_strings(std::move(strings), {count});
}

}  // namespace

void expect_text(const Type& type) { require(type.dtype == DataType::String, "it takes strings, not {}", type.dtype); }

Tokens split_at(std::string_view text, std::string_view separator, int64_t most_splits) {
  Tokens tokens;
  for (size_t end = text.find(separator); end != std::string::npos && std::ssize(tokens) != most_splits;
       end = text.find(separator)) {
    tokens.push_back(text.substr(0, end));
    text.remove_prefix(end + separator.size());
  }
  tokens.push_back(text);
  return tokens;
}

std::string EditText::name() const {
  return kind == Lower ? "StringLower" : kind == Upper ? "StringUpper" : "StringStrip";
}

Type EditText::infer(const Operands& in) {
  expect_text(in[0]);
  return in[0];
}

void EditText::evaluate(Inputs in, const Tensor& out) const {
  std::ranges::transform(in[0].strings(), out.strings().begin(), [&](const std::string& text) {
    if (kind == Strip) return std::string(stripped(text));
    return kind == Lower ? with_case_flipped(text, 'A', 'Z') : with_case_flipped(text, 'a', 'z');
  });
}

Type TextLength::infer(const Operands& in) {
  expect_text(in[0]);
  return {{DataType::Int32}, in[0].dims};
}

void TextLength::evaluate(Inputs in, const Tensor& out) const {
  const auto counts = [&](unsigned char byte) { return !in_characters || (byte & 0xc0) != 0x80; };
  std::ranges::transform(in[0].strings(), out.values<int32_t>().begin(),
                         [&](const std::string& text) { return std::ranges::count_if(text, counts); });
}

Type JoinText::infer(const Operands& in) {
  Type type = in[0];
  for (int i = 0; i < in.size(); ++i) {
    expect_text(in[i]);
    type.dims = broadcast(type.dims, in[i].dims);
  }
  return type;
}

void JoinText::evaluate(Inputs in, const Tensor& out) const {
  int64_t bytes = 0;
  for (const Tensor& part : in) {
    bytes += checked_product(out.size() / part.size(), total_bytes({&part, 1})) +
             checked_product(out.size(), std::ssize(separator));
    Allowance::expect_room_for(bytes);
    const Shape strides = broadcast_strides(part.shape(), out.shape());
    Shape at(out.rank());
    for (std::string& joined : out.strings()) {
      if (&part != in.data()) joined += separator;
      joined += part.strings()[std::inner_product(at.begin(), at.end(), strides.begin(), int64_t{0})];
      advance(at, out.shape());
    }
  }
}

Type ParseNumber::infer(const Operands& in) const {
  using enum DataType;
  expect_text(in[0]);
  if (dtype != Float32 && dtype != Float64 && dtype != Int32 && dtype != Int64) refuse("it cannot give {}", dtype);
  return {{dtype}, in[0].dims};
}

void ParseNumber::evaluate(Inputs in, const Tensor& out) {
  const auto parse_if = [&]<class T>(T /*zero*/) {
    if (out.dtype() == data_type_of<T>) std::ranges::transform(in[0].strings(), out.values<T>().begin(), parsed<T>);
  };
  parse_if(float{}), parse_if(double{}), parse_if(int32_t{}), parse_if(int64_t{});
}

Type FormatInteger::infer(const Operands& in) {
  expect_numeric(in[0]);
  if (!is_integer(in[0].dtype) || in[0].quantized()) refuse("only integers become strings, not {}", in[0].dtype);
  return {{DataType::String}, in[0].dims};
}

void FormatInteger::evaluate(Inputs in, const Tensor& out) {
  std::ranges::transform(to_vector<int64_t>(in[0]), out.strings().begin(),
                         [](int64_t number) { return std::to_string(number); });
}

std::vector<Type> SplitText::infer(const Operands& in) {
  expect_text(in[0]);
  expect_text(in[1]);
  require(in[0].rank() == 1 && in[1].rank() == 0, "it takes a vector and a scalar, not {} and {}", in[0].dims,
          in[1].dims);
  const Dim count = Dim::open();
  return {{{DataType::Int64}, {count, 2}}, {{DataType::String}, {count}}, {{DataType::Int64}, {2}}};
}

std::vector<Tensor> SplitText::results(Inputs in) const {
  const std::string& separator = in[1].strings()[0];
  std::vector<int64_t> positions;
  std::vector<std::string> all;
  int64_t row = 0, widest = 0;
  for (const std::string& text : in[0].strings()) {
    const Tokens tokens = kind == AtAnyByte   ? split_at_any(text, separator, skips_empty)
                          : separator.empty() ? split_at_space(text, most_splits)
                                              : split_at(text, separator, most_splits);
    Allowance::spend(std::ssize(text) + std::ssize(tokens) * int64_t{sizeof(std::string)});
    for (int64_t column = 0; column < std::ssize(tokens); ++column) positions.insert(positions.end(), {row, column});
    all.insert(all.end(), tokens.begin(), tokens.end());
    widest = std::max(widest, std::ssize(tokens));
    ++row;
  }
  return {Tensor::of(positions, {std::ssize(positions) / 2, 2}), vector_of(std::move(all)),
          Tensor::of(Shape{row, widest})};
}

std::vector<Type> NGrams::infer(const Operands& in) const {
  // Padding makes the result grow with the square of a width, whatever the input.
  constexpr int64_t kWidest = 256;
  expect_text(in[0]);
  require(in[0].rank() == 1 && in[1].rank() == 1 && is_integer(in[1].dtype), "it takes two vectors, not {} and {}",
          in[0], in[1]);
  require(pad_width <= kWidest && std::ranges::all_of(widths, [](int64_t n) { return n > 0 && n <= kWidest; }),
          "its widths must be from 1 to the limit of {}", kWidest);
  return {{{DataType::String}, {Dim::open()}}, in[1]};
}

std::vector<Tensor> NGrams::results(Inputs in) const {
  const std::vector<int64_t> splits = to_vector<int64_t>(in[1]);
  require(!splits.empty() && splits[0] == 0 && std::ranges::is_sorted(splits) && splits.back() == in[0].size(),
          "its splits do not divide {} tokens into rows", in[0].size());
  std::vector<std::string> ngrams;
  std::vector<int64_t> ends(splits.size());
  // With no tokens at all, TensorFlow does not pad the rows either.
  for (size_t i = 1; i < splits.size() && in[0].size() > 0; ++i) {
    const auto row = in[0].strings().subspan(splits[i - 1], splits[i] - splits[i - 1]);
    for (const int64_t width : widths) add_ngrams(*this, row, width, ngrams);
    if (keeps_short_rows && !row.empty() && std::ssize(ngrams) == ends[i - 1]) {
      require(pad_width >= 0, "it keeps short rows, but has no width to pad them by");
      add_ngrams(*this, row, std::ssize(row) + 2 * pad_width, ngrams);
    }
    ends[i] = std::ssize(ngrams);
  }
  return {vector_of(std::move(ngrams)), Tensor::of(ends).converted(in[1].dtype())};
}

}  // namespace nnferry
