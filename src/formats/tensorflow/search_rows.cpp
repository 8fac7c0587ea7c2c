// Operators that sort or search elements, or draw them at random.
#include "formats/tensorflow/export.h"
#include "ops/formulas.h"
#include "ops/indexing.h"
#include "ops/random.h"
#include "ops/search.h"
#include "ops/shape.h"

namespace nnferry::tensorflow {
namespace {

using enum Binary::Kind;

ValueIds read_top_k(Import& n) {
  n.ignore("sorted");  // without it, any order will do
  const bool is_first_version = n.inputs().size() == 1;
  const ValueIds top = n.b.add_all(TopK{}, {n[0], is_first_version ? n.b.ints({n.get<int64_t>("k")}) : n[1]});
  return {top[0], is_first_version ? top[1] : cast(n.b, top[1], {n.get<DataType>("index_type")})};
}

bool write_top_k(Export& e) {
  return e.op<TopK>() != nullptr && e.emit({e.operand(0), reshape(e, e.as_int32(e.operand(1)), {})});
}

ValueId read_nth_element(Import& n) {
  Builder& b = n.b;
  const auto ordered = [&](ValueId x) { return n.get<bool>("reverse") ? x : in_opposite_order(b, x); };
  const ValueId top = b.add(TopK{}, {ordered(n[0]), with_number(b, Add, n[1], 1)});
  return ordered(b.add(Gather{b.type(top).rank() - 1}, {top, n[1]}));
}

/// All that tie at the border are in. A row with a number that is not finite has none in, and nor has a bad target.
ValueId read_in_top_k(Import& n) {
  Builder& b = n.b;
  require(b.type(n[0]).rank() == 2 && b.type(n[1]).rank() == 1, "it takes a matrix and a vector");
  const Encoding targets = b.type(n[1]);
  const ValueId k = n.inputs().size() == 2 ? b.scalar_like(n[1], static_cast<double>(n.get<int64_t>("k"))) : n[2];
  const ValueId last = cast(b, with_number(b, Sub, length_of(b, n[0], 1), 1), targets);
  const ValueId nearest = b.binary(Min, with_number(b, Max, n[1], 0), last);
  const ValueId own = unsqueeze(b, b.add(Gather{1, 1}, {n[0], nearest}), 1);
  const ValueId ahead = b.add(Reduce{Reduce::Sum, {1}}, {cast(b, b.binary(Greater, n[0], own), targets)});
  const ValueId is_finite = with_number(b, Less, b.unary(Unary::Abs, n[0]), Clamp::kNoBound);
  const ValueId is_sound = b.binary(And, b.add(Reduce{Reduce::All, {1}}, {is_finite}), b.binary(Equal, nearest, n[1]));
  return b.binary(And, is_sound, b.binary(Less, ahead, k));
}

bool write_where(Export& e) {
  if (e.op<NonZero>() == nullptr) return false;
  // The kernel for float16 only raises an error.
  const bool is_half = e.operand_type().dtype == DataType::Float16;
  return e.emit({is_half ? cast(e, e.operand(0), {DataType::Bool}) : e.operand(0)});
}

ValueId read_where(Import& n) { return n.b.add(NonZero{}, {n[0]}); }

ValueIds read_unique(Import& n) {
  Builder& b = n.b;
  const Ints axes = n.inputs().size() == 2 ? constant_ints(b, n[1]) : Ints();
  require(axes.size() == 1 || (axes.empty() && b.type(n[0]).rank() == 1), "it takes a vector, or one axis");
  const int axis = axes.empty() ? 0 : normalized_axis(axes[0], b.type(n[0]).rank());
  const ValueIds found = b.add_all(Unique{}, {move_axis(b, n[0], axis, 0)});
  const Encoding index{n.get<DataType>("out_idx")};
  ValueIds results{move_axis(b, found[0], 0, axis), cast(b, found[1], index)};
  if (n.output_count() == 3) results.push_back(cast(b, occurrences(b, found[0], found[1]), index));
  return results;
}

/// The rules leave none that sorts.
bool write_unique(Export& e) {
  if (e.op<Unique>() == nullptr || e.op<Unique>()->sorted) return false;
  return e.emit({e.operand(0), e.ints({0})});
}

/// Behind those of y, the elements of x get later positions among the distinct ones only if they are new.
ValueIds read_list_diff(Import& n) {
  Builder& b = n.b;
  const ValueId positions = b.add_all(Unique{}, {concat(b, {n[1], n[0]}, 0)})[1];
  const ValueId of_x = b.add(Slice{{1}}, {positions, size_of(b, n[1], 0), b.ints({Slice::kFar})});
  const ValueId kept = positions_where(b, b.binary(GreaterEqual, of_x, size_of(b, b.add(Unique{}, {n[1]}), 0)));
  return {b.add(Gather{}, {n[0], kept}), cast(b, kept, {n.get<DataType>("out_idx")})};
}

Reader bound(bool at_most) {
  return [=](Import& n) {
    return ValueIds{cast(n.b, search_sorted(n.b, n[0], n[1], at_most), {n.get<DataType>("out_type")})};
  };
}

ValueId read_bucketize(Import& n) { return bucketize(n.b, n[0], n.get<std::vector<float>>("boundaries")); }

Random seeded(Import& n, Random::Kind kind, DataType dtype) {
  return {kind, dtype, n.get<int64_t>("seed"), n.get<int64_t>("seed2")};
}

Mapping random(Random::Kind kind) {
  const auto read = [=](Import& n) { return ValueIds{n.b.add(seeded(n, kind, n.get<DataType>("dtype")), {n[0]})}; };
  const auto write = [=](Export& e) {
    const auto* op = e.op<Random>();
    return op != nullptr && op->kind == kind &&
           e.emit({e.as_index(e.operand(0))}, {{"seed", op->seed}, {"seed2", op->seed2}});
  };
  return {read, {write}};
}

ValueId read_random_integers(Import& n) {
  Builder& b = n.b;
  const Encoding real{DataType::Float64};
  const ValueId span = b.binary(Sub, cast(b, n[2], real), cast(b, n[1], real));
  const ValueId scaled = b.binary(Mul, b.add(seeded(n, Random::Uniform, real.dtype), {n[0]}), span);
  return b.binary(Add, cast(b, scaled, b.type(n[1])), n[1]);
}

ValueId read_multinomial(Import& n) {
  return draw_classes(n.b, seeded(n, Random::Uniform, DataType::Float32), n[0], n[1], n.get<DataType>("output_dtype"));
}

}  // namespace

Rows search_rows() {
  const std::string positions = "; out_idx: type = int32", seeds = "; seed: int = 0; seed2: int = 0";
  const std::string distinct = " -> y: T, idx: out_idx", counted = distinct + ", count: out_idx";
  const std::string along_axis = positions + "; Taxis: type = int64";
  const std::string bounds = "sorted_inputs: T, values: T -> output: out_type; out_type: type = int32";
  return {
      {"TopK", "input: T -> values: T, indices: int32; k: int; sorted: bool = true", read_top_k},
      {"TopKV2",
       "input: T, k: Tk -> values: T, indices: index_type; sorted: bool = true; Tk: type = int32; "
       "index_type: type = int32",
       read_top_k,
       {write_top_k, kNumbers}},
      {"NthElement", "input: T, n: int32 -> values: T; reverse: bool = false", read_nth_element},
      {"InTopK", "predictions: float32, targets: T -> precision: bool; k: int; T: type = int32", read_in_top_k},
      {"InTopKV2", "predictions: float32, targets: T, k: T -> precision: bool; T: type = int32", read_in_top_k},
      {"Where", "input: T -> index: int64; T: type = bool", read_where, {write_where}},
      {"Unique", "x: T" + distinct + positions, read_unique},
      {"UniqueV2",
       "x: T, axis: Taxis" + distinct + along_axis,
       read_unique,
       {write_unique, kAny | Types{DataType::String}}},
      {"UniqueWithCounts", "x: T" + counted + positions, read_unique},
      {"UniqueWithCountsV2", "x: T, axis: Taxis" + counted + along_axis, read_unique},
      {"ListDiff", "x: T, y: T -> out: T, idx: out_idx" + positions, read_list_diff},
      {"LowerBound", bounds, bound(/*at_most=*/false)},
      {"UpperBound", bounds, bound(/*at_most=*/true)},
      {"Bucketize", "input: T -> output: int32; boundaries: list(float)", read_bucketize},

      {"RandomUniform", "shape: T -> output: dtype" + seeds, random(Random::Uniform)},
      {"RandomStandardNormal", "shape: T -> output: dtype" + seeds, random(Random::Normal)},
      {"RandomUniformInt", "shape: T, minval: Tout, maxval: Tout -> output: Tout" + seeds, read_random_integers},
      {"Multinomial", "logits: T, num_samples: int32 -> output: output_dtype; output_dtype: type = int64" + seeds,
       read_multinomial},
  };
}

}  // namespace nnferry::tensorflow
