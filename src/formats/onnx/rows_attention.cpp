// Attention and rotary embeddings, both ONNX's and ONNX Runtime's own. Heads are [batch, head, position, channel].
#include <array>
#include <cmath>

#include "formats/onnx/term.h"
#include "ops/gather.h"

namespace nnferry::onnx {
namespace {

constexpr double kMasked = -std::numeric_limits<double>::infinity();

Term operand(Import& n, size_t index) { return at_least_float32({n.b, n[index]}); }
bool has_input(const Import& n, size_t index) { return n.optional_input(index) != kNone; }

/// `x` with its first `kept` axes, and the others in this shape.
Term regrouped(Builder& b, Term x, int kept, const Shape& rest) {
  const ValueId front = slice_axis(b, b.add(ShapeOf{}, {x.id()}), 0, 0, kept);
  return x.of(b.add(Reshape{}, {x.id(), concat(b, {front, b.ints(rest)}, 0)}));
}

Term split_heads(Builder& b, Term x, int64_t heads) {
  require(x.type().rank() == 3 && heads > 0 && x.type().dims[2].value() % heads == 0, "{} has no {} heads",
          x.type().dims, heads);
  return x.of(transpose(b, regrouped(b, x, 2, {heads, x.type().dims[2].value() / heads}).id(), {0, 2, 1, 3}));
}

Term merge_heads(Builder& b, Term x) {
  const int64_t width = checked_product(x.type().dims[1].value(), x.type().dims[3].value());
  return regrouped(b, x.of(transpose(b, x.id(), {0, 2, 1, 3})), 2, {width});
}

/// Neighbouring heads of the queries share one of the keys and values.
Term repeat_heads(Builder& b, Term x, Dim heads) {
  const Dim own = x.type().dims[1];
  if (own == heads || own == 1) return x;
  require(own != 0 && heads.value() % own.value() == 0, "{} heads cannot share {}", heads, own);
  const Term sources = Term(b, b.ints({heads.value()})).shaped({}).count() / (heads.value() / own.value());
  return x.of(b.add(Gather{1}, {x.id(), sources.id()}));
}

struct Heads {
  Term query, key, value;
  Term past = query.size(2).number(0);  ///< How many keys come before the first query.

  void prepend(Builder& b, Term keys, Term values) {
    past = keys.size(2);
    key = key.of(concat(b, {keys.id(), key.id()}, 2));
    value = value.of(concat(b, {values.id(), value.id()}, 2));
  }

  /// A scale of 0 is the usual one.
  Term scores(Builder& b, double scale) const {
    require(query.type().rank() == 4 && key.type().rank() == 4 && value.type().rank() == 4,
            "its inputs differ in rank");
    if (scale == 0) scale = 1 / std::sqrt(query.type().dims[3].value());
    return query.of(
        b.add(MatMul{false, true}, {(query * scale).id(), repeat_heads(b, key, query.type().dims[1]).id()}));
  }
  Term mixed(Builder& b, Term weights) const {
    return query.of(b.add(MatMul{}, {weights.id(), repeat_heads(b, value, query.type().dims[1]).id()}));
  }
  Term key_positions() const { return key.size(2).count(); }
  /// [query, key]: how far each key lies before each query.
  Term lag() const { return query.size(2).count().shaped({-1, 1}) + past - key_positions(); }
};

ValueIds in_type_of_input(Import& n, ValueIds results) {
  for (ValueId& id : results) id = cast(n.b, id, n.b.type(n[0]));
  return results;
}

/// What is added to the scores, if anything.
std::optional<Term> attention_bias(Import& n, Heads heads) {
  Builder& b = n.b;
  const Term zero = heads.query.number(0), masked = zero.number(kMasked);
  std::optional<Term> bias;
  const auto allow = [&](Term where) { bias = where.choose(bias.value_or(zero), masked); };
  if (has_input(n, 3)) {
    const Term mask = operand(n, 3);
    bias = mask.type().dtype == DataType::Bool ? mask.choose(zero, masked) : mask.as(zero.type());
    const int rank = mask.type().rank();
    if (rank > 0 && mask.type().dims.back() != heads.key.type().dims[2]) {  // a short one hides the last keys
      const Term missing = (heads.key.size(2) - mask.size(-1)).shaped({1});
      const ValueId amounts = reshape(b, concat(b, {b.ints(Ints(2 * rank - 1)), missing.id()}, 0), {rank, 2});
      bias = mask.of(pad(b, bias->id(), amounts, masked.id()));
    }
  }
  if (has_input(n, 6)) {
    const Term lengths = operand(n, 6).as(kInt32).shaped({-1, 1, 1, 1});
    heads.past = lengths - heads.query.size(2);
    allow(heads.key_positions() < lengths);
  }
  if (flag(n, "is_causal")) allow(heads.lag() >= 0);
  const auto reach = [&](const char* name) { return static_cast<double>(std::min(integer(n, name, -1), Slice::kFar)); };
  if (reach("left_window_size") >= 0) allow(heads.lag() <= reach("left_window_size"));
  if (reach("right_window_size") >= 0) allow(heads.lag() >= -reach("right_window_size"));
  return bias;
}

ValueIds read_attention(Import& n) {
  Builder& b = n.b;
  const bool is_merged = b.type(n[0]).rank() == 3;
  const auto heads_of = [&](size_t input, const char* count) {
    n.ignore(count);
    require(is_merged || b.type(n[input]).rank() == 4, "its input {} is {}", input, b.type(n[input]));
    return is_merged ? split_heads(b, operand(n, input), n.get<int64_t>(count)) : operand(n, input);
  };
  Heads heads{heads_of(0, "q_num_heads"), heads_of(1, "kv_num_heads"), heads_of(2, "kv_num_heads")};
  if (has_input(n, 4)) heads.prepend(b, operand(n, 4), operand(n, 5));
  n.ignore("softmax_precision");  // it is float32 at least
  if (n.has("scale") && real(n, "scale", 0) == 0) refuse("runtimes disagree on a scale of 0");
  const Term scores = heads.scores(b, real(n, "scale", 0));
  const float cap = real(n, "softcap", 0);
  const Term capped = cap > 0 ? (scores / cap).apply(Unary::Tanh) * cap : scores;
  const std::optional<Term> bias = attention_bias(n, heads);
  const Term biased = bias ? capped + *bias : capped;
  Term weights = biased.of(b.add(Softmax{}, {biased.id()}));
  if (has_input(n, 3) || has_input(n, 6) || n.has("left_window_size")) {  // a query may see no key at all
    if (bias) weights = bias->reduced(Reduce::Max, {-1}, true).equals(kMasked).choose(weights.number(0), weights);
  }
  const std::array stages{scores, capped, biased, weights};
  const int64_t shown = integer(n, "qk_matmul_output_mode", 0);
  require(shown >= 0 && shown < std::ssize(stages), "there is no qk_matmul_output_mode {}", shown);
  const Term y = heads.mixed(b, weights);
  ValueIds results = in_type_of_input(
      n, {is_merged ? merge_heads(b, y).id() : y.id(), heads.key.id(), heads.value.id(), stages[shown].id()});
  results[2] = cast(b, heads.value.id(), b.type(n[2]));
  return results;
}

/// ONNX Runtime's mask is a length per sample, or a 0 for each key to hide. Its input 5 is a further bias.
ValueId attend_with_padding(Import& n, const Heads& heads, size_t mask_input) {
  Builder& b = n.b;
  Term scores = heads.scores(b, real(n, "scale", 0));
  if (has_input(n, 5)) scores = scores + operand(n, 5);
  const Term penalty = scores.number(real(n, "mask_filter_value", -10000));
  if (has_input(n, mask_input)) {
    const Term mask = operand(n, mask_input);
    const int rank = mask.type().rank();
    if (rank < 1 || rank > 3 || !mask.type().dims[0].may_equal(heads.query.type().dims[0])) {
      refuse("a mask of the shape {} is not supported", mask.type().dims);
    }
    const ValueId per_head = unsqueeze(b, mask.id(), 1);
    const Term seen = rank == 1 ? heads.key_positions() < mask.shaped({-1, 1, 1, 1})
                                : mask.of(rank == 2 ? unsqueeze(b, per_head, 1) : per_head) > 0;
    scores = scores + seen.choose(scores.number(0), penalty);
  }
  if (flag(n, "unidirectional")) {
    // The last query sees all keys, also those for which no past accounts.
    const Term queries = heads.query.size(2), is_early = queries.count().shaped({-1, 1}) < queries - 1;
    const Term is_seen = is_early.choose(heads.lag(), queries) >= 0;
    scores = scores + is_seen.choose(scores.number(0), scores.number(kMasked));
  }
  return merge_heads(b, heads.mixed(b, scores.of(b.add(Softmax{}, {scores.id()})))).id();
}

/// It projects its input itself, and has the past keys and values in one tensor.
ValueIds read_projecting_attention(Import& n) {
  Builder& b = n.b;
  if (flag(n, "do_rotary") || flag(n, "past_present_share_buffer")) {
    refuse("do_rotary and past_present_share_buffer are not supported");
  }
  n.ignore("rotary_embedding_dim");
  require(b.type(n[1]).rank() == 2, "its weights are no matrix");
  const Ints widths = integers(n, "qkv_hidden_sizes", Ints(3, b.type(n[1]).dims[1].value() / 3));
  require(widths.size() == 3, "its qkv_hidden_sizes are not three");
  const auto projected = [&](size_t part) {
    Term y(b, matmul(b, operand(n, 0).id(), split(b, operand(n, 1).id(), 1, widths)[part], {}));
    if (has_input(n, 2)) y = y + y.of(split(b, operand(n, 2).id(), 0, widths)[part]);
    return split_heads(b, y, n.get<int64_t>("num_heads"));
  };
  Heads heads{projected(0), projected(1), projected(2)};
  if (has_input(n, 4)) {
    const ValueIds past = unstack(b, operand(n, 4).id(), 0, 2);
    heads.prepend(b, {b, past[0]}, {b, past[1]});
  }
  ValueIds results{attend_with_padding(n, heads, 3)};
  if (n.output_count() > 1) results.push_back(stack(b, {heads.key.id(), heads.value.id()}, 0));
  return in_type_of_input(n, results);
}

ValueIds read_multi_head_attention(Import& n) {
  Builder& b = n.b;
  if (!has_input(n, 1) || !has_input(n, 2) || has_input(n, 8) || has_input(n, 9)) {
    refuse("packed inputs and shared caches are not supported");
  }
  int64_t offset = 0;
  const auto heads_of = [&](size_t input) {
    Term x = operand(n, input);
    if (input > 0 && x.type().rank() == 4) return x;  // a cache, which has its bias already
    require(x.type().rank() == 3, "its input {} is {}", input, x.type());
    const int64_t first = std::exchange(offset, offset + x.type().dims[2].value());
    if (has_input(n, 3)) x = x + x.of(slice_axis(b, operand(n, 3).id(), 0, first, offset));
    return split_heads(b, x, n.get<int64_t>("num_heads"));
  };
  Heads heads{heads_of(0), heads_of(1), heads_of(2)};
  if (has_input(n, 6)) heads.prepend(b, operand(n, 6), operand(n, 7));
  return in_type_of_input(n, {attend_with_padding(n, heads, 4), heads.key.id(), heads.value.id()});
}

/// Turns pairs of the first channels of each head. The cosines and sines are [batch, position, pair].
ValueId rotate(Import& n, Term cos, Term sin, int64_t heads) {
  Builder& b = n.b;
  const bool is_merged = b.type(n[0]).rank() == 3, interleaved = flag(n, "interleaved");
  const Term x = is_merged ? split_heads(b, operand(n, 0), heads) : operand(n, 0);
  require(x.type().rank() == 4 && cos.type().rank() == 3, "its input {} does not fit its angles {}", x.type(),
          cos.type());
  const int64_t width = x.type().dims[3].value(), stated = integer(n, "rotary_embedding_dim", 0);
  const int64_t turned = stated == 0 ? width : stated, pairs = turned / 2;
  require(turned > 0 && turned <= width && turned % 2 == 0, "{} of {} channels cannot be turned", turned, width);
  for (Term* angle : {&cos, &sin}) *angle = x.of(unsqueeze(b, slice_axis(b, angle->id(), 2, 0, pairs), 1));
  const Term re = x.of(interleaved ? slice_axis(b, x.id(), 3, 0, turned, 2) : slice_axis(b, x.id(), 3, 0, pairs));
  const Term im = x.of(interleaved ? slice_axis(b, x.id(), 3, 1, turned, 2) : slice_axis(b, x.id(), 3, pairs, turned));
  ValueIds parts{(re * cos - im * sin).id(), (re * sin + im * cos).id()};
  if (interleaved) parts = {regrouped(b, x.of(stack(b, parts, 4)), 3, {turned}).id()};
  if (turned < width) parts.push_back(slice_axis(b, x.id(), 3, turned, width));
  const Term y = x.of(concat(b, parts, 3));
  return (is_merged ? merge_heads(b, y) : y).as(b.type(n[0])).id();
}

Term at_positions(Import& n, size_t table, ValueId positions) {
  const Term angles = operand(n, table);
  return positions == kNone ? angles : angles.of(n.b.add(Gather{}, {angles.id(), positions}));
}

ValueId read_rotary(Import& n) {
  const ValueId positions = n.optional_input(3);
  return rotate(n, at_positions(n, 1, positions), at_positions(n, 2, positions), integer(n, "num_heads", 0));
}

/// A single position is that of the first token.
ValueId read_runtime_rotary(Import& n) {
  if (real(n, "scale", 1) != 1 || flag(n, "is_packed_batching")) refuse("scaling and packing are not supported");
  const Term x = operand(n, 0), table = operand(n, 2);
  require(x.type().rank() >= 3 && table.type().rank() == 2 && table.type().dims[1] != 0,
          "its input {} does not fit its angles {}", x.type(), table.type());
  Term positions = operand(n, 1).as(kInt32);
  if (positions.type().rank() < 2) positions = (x.size(-2).count() + positions.shaped({})).shaped({1, -1});
  int64_t heads = integer(n, "num_heads", 0);
  if (heads == 0) heads = x.type().dims.back().value() / (2 * table.type().dims[1].value());
  return rotate(n, at_positions(n, 2, positions.id()), at_positions(n, 3, positions.id()), heads);
}

}  // namespace

Rows attention_rows() {
  return {
      {"Attention", read_attention},
      {"RotaryEmbedding", read_rotary},
      {"com.microsoft:Attention", read_projecting_attention},
      {"com.microsoft:MultiHeadAttention", read_multi_head_attention},
      {"com.microsoft:RotaryEmbedding", read_runtime_rotary},
  };
}

}  // namespace nnferry::onnx
