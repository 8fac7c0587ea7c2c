// Pooling and resizing. Their kernels work on stored elements and do not rescale.
#include "formats/tflite/export.h"
#include "ops/image.h"

namespace nnferry::tflite {
namespace {

Pool read_pool(Import& in, Pool::Kind kind) {
  Pool pool{kind, read_window(in, 2, false)};
  pool.window.axes[0].size = in.get<int64_t>("filter_height");
  pool.window.axes[1].size = in.get<int64_t>("filter_width");
  return pool;
}

Row pool(Code code, Pool::Kind kind) {
  const auto read = [kind](Import& in) {
    return ValueIds{activated(in, as_declared(in, in.b.add(read_pool(in, kind), {in[0]})))};
  };
  const auto write = [kind](Export& e) {
    const auto* op = e.op<Pool>();
    if (op == nullptr || op->kind != kind || op->window.rank() != 2) return false;
    e.expect_same_scale(e.operands());
    Attributes attributes = window_attributes(op->window, false);
    attributes.insert({{"filter_height", op->window.axes[0].size},
                       {"filter_width", op->window.axes[1].size},
                       {"fused_activation_function", e.fuse_activation()}});
    return e.emit(e.operands(), attributes);
  };
  return {code, Options::Pool2D, read, write, {{f32, qu8, q8(2), q16(3)}}};
}

ValueIds read_l2_pool(Import& in) {
  const ValueId x = cast(in.b, in[0], {Dtype::Float32});
  const ValueId mean = in.b.add(read_pool(in, Pool::Average), {in.b.binary(Binary::Mul, x, x)});
  return {activated(in, cast(in.b, in.b.unary(Unary::Sqrt, mean), in.declared()))};
}

Row resize(Code code, Options options, Resize::Method method, Kernel kernel) {
  const auto read = [method](Import& in) {
    in.ignore("new_height");  // from before the size was an operand
    in.ignore("new_width");
    const bool corners = in.get<bool>("align_corners"), centres = in.get<bool>("half_pixel_centers");
    if (corners && centres) refuse("align_corners together with half_pixel_centers is not supported");
    const Resize op{method, corners ? Resize::Corners : centres ? Resize::HalfPixel : Resize::Origin};
    return ValueIds{as_declared(in, in.b.add(op, {in[0], in[1]}))};
  };
  const auto write = [method](Export& e) {
    const auto* op = e.op<Resize>();
    if (op == nullptr || op->method != method) return false;
    e.expect_same_scale({e.operand(0)});
    const bool corners = op->alignment == Resize::Corners, centres = op->alignment == Resize::HalfPixel;
    if (centres || (corners && method == Resize::Nearest)) e.since(3);
    return e.emit({e.operand(0), e.as_int32(reshape(e, e.operand(1), {2}))},
                  {{"align_corners", corners}, {"half_pixel_centers", centres}});
  };
  return {code, options, read, write, std::move(kernel)};
}

}  // namespace

Rows image_rows() {
  using enum Code;
  return {
      pool(MAX_POOL_2D, Pool::Max),
      pool(AVERAGE_POOL_2D, Pool::Average),
      {L2_POOL_2D, Options::Pool2D, read_l2_pool},
      resize(RESIZE_BILINEAR, Options::ResizeBilinear, Resize::Linear, {{f32, qu8, q8(2), q16(4)}}),
      resize(RESIZE_NEAREST_NEIGHBOR, Options::ResizeNearestNeighbor, Resize::Nearest, {{f32, u8, i8(2), i16(4)}}),
  };
}

}  // namespace nnferry::tflite
