// Every kernel, on every instruction set that this machine has, against plain evaluation.
#include "engine_support.h"
#include "ops/fourier.h"
#include "ops/image.h"

namespace nnferry::testing {
namespace {

Window random_window(RandomGraph& g, int64_t rank, bool dilated = true) {
  Window window{{}, g.sometimes()};
  for (int i = 0; i < rank; ++i) {
    WindowAxis axis{g.one_of<int64_t>({1, 2, 3, 3, 3, 5, 5, 7}), g.one_of<int64_t>({1, 1, 2, 2, 3})};
    if (dilated && g.between(0, 4) == 0) axis.dilation = g.between(2, 3);
    if (!window.same) axis.before = g.between(0, axis.size - (dilated ? 0 : 1));
    if (!window.same) axis.after = g.between(0, axis.size - (dilated ? 0 : 1));
    window.axes.push_back(axis);
  }
  return window;
}

Shape random_image(RandomGraph& g, const Window& window, int64_t channels, int64_t most = 12) {
  Shape shape{g.between(1, 2)};
  for (const WindowAxis& axis : window.axes) shape.push_back((window.same ? 1 : axis.span()) + g.between(0, most));
  shape.push_back(channels);
  return shape;
}

Conv::Order random_order(RandomGraph& g) { return g.one_of({Conv::OutputsFirst, Conv::OutputsLast}); }

TEST(Kernels, Convolution) {
  for_random_graphs(120, [](RandomGraph& g) {
    const Conv op{random_window(g, g.one_of({1, 2, 2, 2})), random_order(g), g.one_of<int64_t>({1, 1, 1, 2, 3})};
    const ValueId x = g.feed(random_image(g, op.window, op.groups * (op.groups > 1 ? g.between(2, 9) : g.channels())));
    g.check({g.decorate(g.conv(x, op, op.groups * g.channels()))}, "matrix");
  });
}

TEST(Kernels, PointwiseConvolutionAndDenseLayer) {
  for_random_graphs(100, [](RandomGraph& g) {
    const bool dense = g.sometimes();
    Shape shape(dense ? g.between(0, 4) : 3);
    for (int64_t& size : shape) size = g.between(1, 8);
    shape.push_back(g.channels());
    const Conv op{{std::vector<WindowAxis>(dense ? 0 : 2)}, random_order(g)};
    const ValueId x = g.feed(shape);
    g.check({g.decorate(g.conv(x, op, g.channels() * g.between(1, 2)))}, "matrix");
  });
}

TEST(Kernels, Winograd) {
  for (int seed = 0; seed < 40 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    RandomGraph g(seed, DataType::Float32);
    g.runs = Runs::Many;
    const Conv op{{{{3, 1, 1, g.between(0, 2), g.between(0, 2)}, {3, 1, 1, g.between(0, 2), g.between(0, 2)}}},
                  random_order(g)};
    const ValueId x = g.feed({g.between(1, 2), g.between(16, 30), g.between(16, 30), g.between(40, 70)});
    g.check({g.decorate(g.conv(x, op, g.between(40, 140)))}, "winograd");
  }
}

TEST(Kernels, NarrowLayersFillTheirVectors) {
  for_random_graphs(60, [](RandomGraph& g) {
    Conv op{random_window(g, 2, false), random_order(g)};
    op.window = {{{op.window.axes[0].size}, {op.window.axes[1].size, g.between(1, 2)}}, true};
    const ValueId x =
        g.feed({g.between(1, 2), g.between(1, 9), 8 * g.between(1, 3), g.quantized() ? g.between(1, 3) : 16});
    g.check({g.decorate(g.conv(x, op, g.between(1, 2)))}, g.quantized() ? "side by side" : "lanes per channel");
  });
}

TEST(Kernels, NarrowFloatLayersOfAnyDepth) {
  for (int seed = 0; seed < 150 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    RandomGraph g(seed, DataType::Float32);
    const Conv op{random_window(g, g.between(0, 2), false), random_order(g)};
    const ValueId x = g.feed(random_image(g, op.window, g.channels(), 20));
    g.check({g.decorate(g.conv(x, op, g.one_of({1, 2, 4, 5, 8, 12, 16, 24, 36, 72})))}, "matrix");
  }
}

/// A padded depth has weights of zero, which must not meet the elements behind the window.
TEST(Kernels, AnInfinityStaysWithinItsWindows) {
  for (const int64_t outputs : {1, 2, 8}) {
    RandomGraph g(0, DataType::Float32);
    const Tensor values = g.tensor({1, 9, 20, 3}, {DataType::Float32});
    values.values<float>()[size_t{4 * 20 + 10} * 3] = std::numeric_limits<float>::infinity();
    g.check({g.conv(g.feed_tensor(values), {{{{5}, {5}}, true}}, outputs)}, "matrix");
  }
}

TEST(Kernels, ZerosOfAReluAreSkipped) {
  for (int seed = 0; seed < 30 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    RandomGraph g(seed, DataType::Float32);
    const int64_t size = g.one_of({1, 1, 2}), side = seed % 10 == 0 ? 15 : g.between(1, 6);
    // From hardly any zeros, where the dense kernel takes over, to hardly anything else.
    const ValueId shifted = g.binary(Binary::Add, g.feed({g.between(1, 2), side, side, g.between(48, 150)}),
                                     g.constant(Tensor::of(std::vector{g.real(-0.9f, 0.9f)})));
    const Conv op{{{{size}, {size}}, true}, random_order(g)};
    g.check({g.decorate(g.conv(g.add(Clamp::relu(), {shifted}), op, g.one_of({95, 96, 144, 288})))}, "skipping zeros");
  }
}

TEST(Kernels, SparseWeights) {
  for (int seed = 0; seed < 20 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    RandomGraph g(seed, DataType::Float32);
    const Conv op{{std::vector<WindowAxis>(g.between(0, 1) * 2)}, random_order(g)};
    const ValueId x = g.feed({g.between(1, 2), g.between(10, 15), g.between(10, 15), g.between(40, 300)});
    g.kept_weights = g.real(0.02f, 0.15f);
    g.check({g.decorate(g.conv(x, op, g.between(30, 70)))}, "sparse");
  }
}

TEST(Kernels, ZerosMeetInfiniteWeights) {
  RandomGraph g(0, DataType::Float32);
  const Tensor weights = g.tensor({96, 64}, {DataType::Float32});
  weights.values<float>()[70] = std::numeric_limits<float>::infinity();
  g.check({g.add(Conv{}, {g.add(Clamp::relu(), {g.feed({20, 64})}), g.constant(weights)})}, "matrix");
}

TEST(Kernels, BFloat16) {
  if (kernels::supported().back()->multiply_bf16 == nullptr) GTEST_SKIP() << "this CPU has no product of bfloat16";
  for (int seed = 0; seed < 60 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    RandomGraph g(seed, DataType::Float32);
    g.bf16 = true;
    const Conv op{random_window(g, g.between(0, 2)), random_order(g), g.one_of<int64_t>({1, 1, 2})};
    const ValueId x = g.feed(random_image(g, op.window, op.groups * 2 * g.between(8, 20)));
    g.check({g.add(Clamp::relu(), {g.conv(x, op, op.groups * g.between(16, 90))})}, "matrix bf16");
  }
}

TEST(Kernels, TransposedConvolutionThatTilesItsOutput) {
  for (int seed = 0; seed < 30 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    RandomGraph g(seed, DataType::Float32);
    const int64_t down = g.between(1, 3), across = g.between(2, 4), height = g.between(1, 5), width = g.between(1, 20);
    const Conv op{{{{down + g.between(0, 1), down}, {across, across}}, true}, random_order(g), 1, true};
    const ValueId x = g.feed({g.between(1, 2), height, width, g.channels()});
    g.check({g.decorate(g.conv(x, op, g.between(1, 7), g.ints({down * height, across * width})))}, "side by side");
  }
}

TEST(Kernels, NarrowDepthwiseLayersOnLongRows) {
  for_random_graphs(40, [](RandomGraph& g) {
    Conv op{random_window(g, 2), random_order(g), g.one_of({2, 3, 6})};
    if (!g.quantized()) op.window.axes[1].stride = 1;
    const ValueId x =
        g.feed({g.between(1, 2), op.window.axes[0].span() + g.between(0, 5), g.between(90, 150), op.groups});
    g.check({g.decorate(g.conv(x, op, op.groups))}, "depthwise");
  });
}

TEST(Kernels, Volumes) {
  for (int seed = 0; seed < 40 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    RandomGraph g(seed, DataType::Float32);
    const Conv op{random_window(g, 3, seed % 2 == 0), random_order(g), g.one_of<int64_t>({1, 1, 2})};
    const ValueId x = g.feed(random_image(g, op.window, 3 * op.groups, 3));
    if (seed % 2 == 0) g.check({g.decorate(g.conv(x, op, 5 * op.groups))}, "matrix");
    if (seed % 2 == 1) g.check({g.add(Pool{g.one_of({Pool::Max, Pool::Average}), op.window}, {x})}, "pool f32");
  }
}

TEST(Kernels, ImagesOfOneRow) {
  for_random_graphs(40, [](RandomGraph& g) {
    Conv op{random_window(g, 2), random_order(g), g.one_of<int64_t>({1, 1, 2})};
    op.window.axes[0] = {};
    const ValueId x = g.feed({g.between(1, 2), 1, g.between(20, 200), op.groups * (1 + g.channels())});
    g.check({g.decorate(g.conv(x, op, op.groups * g.channels()))}, "matrix");
  });
}

TEST(Kernels, Transposition) {
  for_random_graphs(60, [](RandomGraph& g) {
    const ValueId x = g.feed({g.between(1, 2), 1 + g.channels() * g.between(1, 2), 1 + g.channels() * g.between(1, 2)});
    g.check({transpose(g, x, {0, 2, 1})}, "copy Transpose");
  });
}

TEST(Kernels, TransposedConvolution) {
  for_random_graphs(80, [](RandomGraph& g) {
    Conv op{random_window(g, g.between(1, 2), false), random_order(g), g.one_of<int64_t>({1, 1, 2}), true};
    for (WindowAxis& axis : op.window.axes) axis.stride = std::min(axis.stride, axis.size);
    const Shape output = random_image(g, op.window, op.groups * g.between(1, 20));
    const ValueId x = g.feed(to_shape(op.window.slide(to_dims(output))));
    const ValueId size = g.ints({output.begin() + 1, output.end() - 1});
    g.check({g.decorate(g.conv(x, op, op.groups * g.channels(), size))}, "matrix");
  });
}

TEST(Kernels, DepthwiseConvolution) {
  for_random_graphs(200, [](RandomGraph& g) {
    const Conv op{random_window(g, g.one_of({1, 2, 2, 2, 2})), random_order(g), std::max<int64_t>(2, g.channels())};
    const ValueId x = g.feed(random_image(g, op.window, op.groups, g.sometimes() ? 40 : 10));
    g.check({g.decorate(g.conv(x, op, op.groups * g.one_of({1, 1, 1, 2})))}, "depthwise");
  });
}

/// Pairs of these overflow 16 bits, and 255 less a zero point of 0 does not fit in 8.
TEST(Kernels, ExtremeBytesDoNotSaturate) {
  const auto filled = [](const Shape& shape, int byte, int64_t zero_point) {
    const Tensor bytes = Tensor::of(std::vector<uint8_t>(element_count(shape), byte), shape);
    return Tensor(DataType::UInt8, shape, bytes.buffer(), {{1.0f / 255}, {zero_point}});
  };
  for (const int64_t groups : {1, 32}) {
    for (const int zero : {0, 255}) {
      RandomGraph g(0, DataType::UInt8);
      const ValueId x = g.feed_tensor(filled({1, 5, 5, 32}, 255, 0));
      const ValueId w = g.constant(filled({32, 3, 3, 32 / groups}, 255 - zero, zero));
      const Encoding result{DataType::UInt8, {{2.5f / static_cast<float>(groups)}, {128}}};
      g.check({g.add(Conv{{{{3}, {3}}, true}, Conv::OutputsFirst, groups}, {x, w}, result)}, " u8");
    }
  }
}

TEST(Kernels, Pooling) {
  for_random_graphs(80, [](RandomGraph& g) {
    const Pool op{g.one_of({Pool::Max, Pool::Average}), random_window(g, g.between(1, 2), false)};
    g.ties = op.kind == Pool::Max ? 0 : 0.4;  // the mean of two bytes is a tie half of the time
    const ValueId y = g.add(op, {g.feed(random_image(g, op.window, g.channels()))});
    g.check({g.sometimes() ? g.add(Clamp::relu(), {y}) : y}, "pool");
  });
}

TEST(Kernels, MaximaAlongLongRows) {
  for_random_graphs(20, [](RandomGraph& g) {
    const Pool op{Pool::Max, random_window(g, 2, false)};
    g.ties = 0;
    g.check({g.add(op, {g.feed({1, 8, g.between(30, 60), g.channels()})})}, "max pool");
  });
}

TEST(Kernels, MeanAndMaximum) {
  for_random_graphs(60, [](RandomGraph& g) {
    const ValueId x = g.feed({g.between(1, 2), g.between(1, 9), g.one_of<int64_t>({1, 7, 300}), g.channels()});
    const Reduce op{g.one_of({Reduce::Mean, Reduce::Max}),
                    g.one_of<std::vector<int>>({{1, 2}, {1}, {2}, {3}, {0, 1, 2}}), g.sometimes()};
    const bool averages_lines = g.type(x).dims[3] != 1 && op.axes.back() < 3 && op.kind == Reduce::Mean;
    g.check({g.add(op, {x}, g.encoding(1))}, g.quantized() ? "pool" : averages_lines ? " f32" : op.name() + " f32");
  });
}

TEST(Kernels, Resize) {
  for_random_graphs(60, [](RandomGraph& g) {
    const Resize op{g.one_of({Resize::Nearest, Resize::Linear}),
                    g.one_of({Resize::Origin, Resize::Corners, Resize::HalfPixel})};
    const ValueId x = g.feed({g.between(1, 2), g.between(1, 9), g.between(1, 9), g.channels()});
    const ValueId y = g.add(op, {x, g.ints({g.between(1, 20), g.between(1, 20)})});
    g.ties = 0.4;
    g.check({g.decorate(y)}, op.method == Resize::Linear ? "bilinear" : "nearest");
  });
}

TEST(Kernels, BroadcastingArithmetic) {
  for_random_graphs(250, [](RandomGraph& g) {
    using enum Binary::Kind;
    const Binary op{g.one_of({Add, Sub, Mul, g.quantized() ? Mul : Div, Max, Min, SquaredDifference, PRelu})};
    Shape shape(g.between(0, 5));
    for (int64_t& size : shape) size = &size == &shape.back() ? g.channels() : g.between(1, 5);
    const auto thinned = [&] {
      Shape part(shape.begin() + (g.sometimes() ? g.between(0, std::ssize(shape)) : 0), shape.end());
      for (int64_t& size : part) size = g.sometimes() ? 1 : size;
      return g.between(0, 1) == 0 ? shape : part;
    };
    const ValueId a = g.feed(thinned());
    const Shape other = thinned();
    const ValueId b =
        g.sometimes() && element_count(other) > 1 ? g.constant(g.tensor(other, g.encoding(1))) : g.feed(other);
    const ValueId y = g.add(op, {a, b}, g.encoding(2));
    g.check({g.type(y).rank() == 0 ? y : g.decorate(y)}, op.name());
  });
}

TEST(Kernels, ActivationsHoldOverTheWholeRange) {
  using enum Unary::Kind;
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  for (const Unary::Kind kind : {HardSwish, Sigmoid, Silu, Gelu, Tanh, Exp, Abs, Neg, Sqrt, Rsqrt}) {
    for (const float size : {1e-6f, 0.12f, 3.0f, 30.0f, 88.0f, 200.0f, 1e30f}) {
      SCOPED_TRACE(message("{} up to {}", Unary{kind}.name(), size));
      RandomGraph g(kind, DataType::Float32);
      const Tensor x = g.tensor({3, 211}, {DataType::Float32}, size);
      std::ranges::copy(std::array{0.0f, kInfinity, -kInfinity, std::nanf("")}, x.values<float>().begin());
      g.check({g.unary(kind, g.feed_tensor(x))}, Unary{kind}.name() + " f32");
    }
  }
}

TEST(Kernels, NotANumberSurvivesClampsAndMaxima) {
  RandomGraph g(0, DataType::Float32);
  const Tensor values = g.tensor({1, 4, 4, 19}, {DataType::Float32});
  values.values<float>()[20] = values.values<float>()[100] = std::nanf("");
  const ValueId x = g.feed_tensor(values), other = g.feed(values.shape());
  g.check({g.add(Clamp::relu6(), {x}), g.binary(Binary::Max, x, other), g.binary(Binary::Min, other, x),
           g.add(Pool{Pool::Max, {{{2}, {2}}}}, {x})},
          "max pool");
}

TEST(Kernels, Softmax) {
  for_random_graphs(30, [](RandomGraph& g) {
    const ValueId x = g.feed({g.between(1, 4), g.channels() * g.one_of({1, 11})});
    const Softmax op{false, g.one_of({1.0f, 30.0f, -2.0f})};
    g.check({g.add(op, {x}, g.encoding(1))}, "softmax");
  });
}

TEST(Kernels, ChainsOnBytesBecomeOneExactTable) {
  for (const DataType dtype : {DataType::Int8, DataType::UInt8}) {
    for (const int64_t size : {5, 64, 3001}) {
      RandomGraph g(0, dtype);
      g.ties = 0;
      const ValueId x = g.feed_tensor(g.tensor({size}, g.encoding(4), 6));
      const ValueId gate = g.add(Unary{Unary::Sigmoid}, {x}, g.encoding(1));
      g.check({g.add(Binary{Binary::Mul}, {x, gate}, g.encoding(3))}, "lookup");
    }
  }
}

TEST(Kernels, Spectra) {
  for (int seed = 0; seed < 24; ++seed) {
    RandomGraph g(seed, DataType::Float32);
    const int64_t length = 2 << seed / 2;
    Shape shape(g.between(0, 3), g.one_of<int64_t>({1, 3, 5}));
    shape.push_back(length);
    const ValueId bins = g.add(Fourier{length, false, true}, {g.feed(shape)});
    const bool magnitudes = seed % 2 == 0;
    g.check({magnitudes ? g.add(ComplexPart{ComplexPart::Magnitude}, {reshape(g, bins, {-1})}) : to_pairs(g, bins)},
            magnitudes ? "fourier f32, magnitudes" : "fourier f32");
  }
}

TEST(Kernels, QuantiseAndDequantise) {
  for (const DataType dtype : {DataType::Int8, DataType::UInt8, DataType::Int16}) {
    RandomGraph g(0, dtype);
    g.ties = 0;
    const ValueId real = g.feed_tensor(g.tensor({7, 53}, {DataType::Float32}, dtype == DataType::Int16 ? 500 : 2));
    g.check({cast(g, real, g.encoding(1)), cast(g, g.feed({7, 53}), {DataType::Float32})}, "dequantize");
  }
}

}  // namespace
}  // namespace nnferry::testing
