// Operators that sort or search elements, or draw them at random.
#include "formats/tflite/export.h"
#include "ops/formulas.h"
#include "ops/indexing.h"
#include "ops/random.h"
#include "ops/search.h"

namespace nnferry::tflite {
namespace {

/// The kernels of TOPK_V2 and UNIQUE compare and copy what is stored, whatever the scales.
ValueIds elements_and_positions(Import& in, const Op& op, ValueIds inputs) {
  require(in.output_count() == 2, "it has {} outputs, and must have 2", in.output_count());
  inputs[0] = reinterpret(in.b, inputs[0], {});
  const ValueIds found = in.b.add_all(op, inputs);
  return {as_declared(in, found[0]), cast(in.b, found[1], {in.declared(1).dtype})};
}

ValueIds read_top_k(Import& in) { return elements_and_positions(in, TopK{}, {in[0], in[1]}); }

bool write_top_k(Export& e) {
  return e.op<TopK>() != nullptr && e.emit({e.operand(0), reshape(e, e.as_int32(e.operand(1)), {})});
}

ValueIds read_unique(Import& in) {
  in.ignore("idx_out_type");  // the tensor says the same
  return elements_and_positions(in, Unique{}, {in[0]});
}

/// The rules leave none that sorts.
bool write_unique(Export& e) {
  return e.op<Unique>() != nullptr && !e.op<Unique>()->sorted &&
         e.emit(e.operands(), {{"idx_out_type", int64_t{DataType::Serialize(Dtype::Int32)}}});
}

ValueIds read_where(Import& in) { return {in.b.add(NonZero{}, {reinterpret(in.b, in[0], {})})}; }

/// Every version takes truth values.
bool write_where(Export& e) {
  if (e.op<NonZero>() == nullptr) return false;
  if (e.operand_type().rank() == 0) refuse("WHERE takes no scalar");
  e.expect_type({Dtype::Bool});
  return e.emit({cast(e, e.operand(0), {Dtype::Bool})});
}

ValueIds read_bucketize(Import& in) { return {bucketize(in.b, in[0], in.get<std::vector<float>>("boundaries"))}; }

Random seeded(Import& in, Random::Kind kind) {
  return {kind, Dtype::Float32, in.get<int64_t>("seed"), in.get<int64_t>("seed2")};
}

Row random(Code code, Random::Kind kind) {
  const auto read = [=](Import& in) { return ValueIds{as_declared(in, in.b.add(seeded(in, kind), {in[0]}))}; };
  const auto write = [=](Export& e) {
    const auto* op = e.op<Random>();
    if (op == nullptr || op->kind != kind) return false;
    e.expect_type(e.result());
    return e.emit({e.as_int32(e.operand(0))}, {{"seed", op->seed}, {"seed2", op->seed2}});
  };
  return {code, Options::Random, read, write, {{f32}}};
}

ValueIds read_multinomial(Import& in) {
  return {draw_classes(in.b, seeded(in, Random::Uniform), in[0], in[1], in.declared().dtype)};
}

}  // namespace

Rows search_rows() {
  using enum Code;
  return {
      {TOPK_V2, Options::NONE, read_top_k, write_top_k, {{f32, i32, i64, u8, i8(2), i16(3)}}},
      {UNIQUE, Options::Unique, read_unique, write_unique, {{f32, i32, i64, u8, i8, i16}, 1}},
      {WHERE, Options::NONE, read_where, write_where, {{boolean}}},
      {BUCKETIZE, Options::Bucketize, read_bucketize},
      random(RANDOM_UNIFORM, Random::Uniform),
      random(RANDOM_STANDARD_NORMAL, Random::Normal),
      {MULTINOMIAL, Options::Random, read_multinomial},
  };
}

}  // namespace nnferry::tflite
