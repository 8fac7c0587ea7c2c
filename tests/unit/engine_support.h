// Seeded random graphs, run by the engine on every instruction set and judged by plain evaluation.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "engine/engine.h"
#include "kernels/dispatch.h"
#include "ops/compose.h"

namespace nnferry::testing {

class RandomGraph : public Builder {
 public:
  /// Activations are float32, or quantised in int8 or uint8.
  RandomGraph(int seed, DataType dtype) : dtype_(dtype), random_(seed) {}

  bool quantized() const { return dtype_ != DataType::Float32; }
  int64_t between(int64_t least, int64_t most) { return least + static_cast<int64_t>(random_() % (most - least + 1)); }
  bool sometimes() { return between(0, 2) == 0; }
  template <class T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[between(0, std::ssize(choices) - 1)];
  }
  /// Around the vector widths, where tails are.
  int64_t channels() { return one_of<int64_t>({1, 2, 3, 4, 5, 8, 12, 15, 16, 17, 24, 32, 40, 48, 64, 67, 96}); }
  float real(float least, float most) { return least + (most - least) * static_cast<float>(random_() % 65536) / 65536; }

  /// For values of about this size.
  Encoding encoding(float size) {
    if (!quantized()) return {dtype_};
    return {dtype_, {{size * real(0.7f, 1.3f) / 128}, {between(-40, 40) + (dtype_ == DataType::UInt8 ? 128 : 0)}}};
  }

  Tensor tensor(const Shape& shape, const Encoding& stored, float size = 1) {
    std::vector<float> values(element_count(shape));
    for (float& value : values) value = real(-size, size);
    return Tensor::of(values, shape).converted(stored.dtype, stored.quantization);
  }

  ValueId feed(const Shape& shape) { return feed_tensor(tensor(shape, encoding(1))); }
  ValueId feed_tensor(const Tensor& values) {
    feeds_.push_back(values);
    return input({"input"}, Type::of(values));
  }

  /// With weights and a bias that keep the result's size near 1. `size` is the output size of a transposed one.
  ValueId conv(ValueId x, const Conv& op, int64_t outputs, ValueId size = kNone) {
    Shape shape = op.window.sizes();
    shape.push_back(type(x).shape().back() / op.groups);
    const float weight = 2 / std::sqrt(static_cast<float>(element_count(shape)));
    shape.insert(op.order == Conv::OutputsFirst ? shape.begin() : shape.end(), outputs);
    Encoding weights = encoding(weight), bias{DataType::Float32};
    if (dtype_ == DataType::Int8) {
      weights.quantization = {{}, Shape(outputs), op.output_axis()};
      for (int64_t c = 0; c < outputs; ++c) weights.quantization.scales.push_back(weight * real(0.9f, 1.5f) / 128);
    }
    if (quantized()) {
      bias = {DataType::Int32, {weights.quantization.scales, Shape(weights.quantization.scales.size())}};
      for (float& scale : bias.quantization.scales) scale *= type(x).quantization.scales[0];
    }
    const ValueId offset = sometimes() ? kNone : constant(tensor({outputs}, bias));
    const ValueId scale = !quantized() && sometimes() ? constant(tensor({outputs}, bias)) : kNone;
    const Tensor values = tensor(shape, weights, weight);
    for (int64_t i = 0; kept_weights < 1 && i < values.size(); ++i)
      values.values<float>()[i] *= real(0, 1) < kept_weights ? 1.0f : 0.0f;
    const ValueId factors = constant(values);
    return add(op, {x, factors, offset, scale, size}, encoding(2));
  }

  /// Whatever an epilogue can take in, in any order.
  ValueId decorate(ValueId x) {
    for (int64_t count = between(0, 2); count > 0; --count) {
      const int64_t choice = between(0, quantized() ? 1 : 3);
      if (choice == 0) x = add(one_of({Clamp::relu(), Clamp{-0.5f, 0.7f}}), {x});
      // A coarser scale, so that one step of difference before the sum is at most one after it.
      if (choice == 1) x = add(Binary{Binary::Add}, {x, feed(type(x).shape())}, encoding(8));
      if (choice == 1 && quantized()) break;
      if (choice == 2) x = unary(one_of({Unary::Silu, Unary::HardSwish, Unary::Sigmoid, Unary::Tanh}), x);
      if (choice == 3) x = binary(Binary::PRelu, x, constant(tensor({type(x).shape().back()}, {dtype_})));
    }
    return x;
  }

  /// Some step's kernel must have `kernel` in its name, or the case would prove nothing.
  /// Returns the steps on the last instruction set.
  std::vector<StepProfile> check(const ValueIds& results, const std::string& kernel) {
    std::vector<StepProfile> steps;
    std::vector<Port> ports;
    for (const ValueId id : results) ports.push_back({"output", id});
    const Graph graph = finish(ports);
    const std::vector<Tensor> wanted = evaluate(graph, feeds_);
    for (const kernels::Kernels* kernels : kernels::supported()) {
      if (bf16 && kernels->multiply_bf16 == nullptr) continue;
      SCOPED_TRACE(kernels->name);
      const Engine engine(graph, {1, runs, kernels, 0, bf16});
      std::string used;
      for (const StepProfile& step : steps = engine.profile(feeds_, 1)) used += step.kernel + "; ";
      EXPECT_NE(used.find(kernel), std::string::npos) << used;
      SCOPED_TRACE(used);
      const std::vector<Tensor> got = engine.run(feeds_),
                                threaded = Engine(graph, {3, runs, kernels, 0, bf16}).run(feeds_);
      for (size_t i = 0; i < wanted.size(); ++i) {
        expect_close(got[i], wanted[i]);
        EXPECT_TRUE(got[i].buffer().text() == threaded[i].buffer().text()) << "threads change the result";
      }
    }
    return steps;
  }

  /// The share of quantised results that may be one step off, where a rounding was a near tie.
  double ties = 0.01;
  Runs runs = Runs::Few;
  float kept_weights = 1;  ///< The share of float weights that are not pruned.
  bool bf16 = false;       ///< Its factors have 8 bits, and the bound is then to match.

 private:
  void expect_close(const Tensor& got, const Tensor& wanted) const {
    ASSERT_EQ(Type::of(got), Type::of(wanted));
    const auto stored = [](const Tensor& t) {
      return Tensor(t.dtype(), t.shape(), t.buffer()).converted(DataType::Float32);
    };
    const Tensor got_floats = stored(got), wanted_floats = stored(wanted);
    const float *ours = got_floats.values<float>().data(), *right = wanted_floats.values<float>().data();
    const int64_t size = got.size();
    double largest = 0, off = 0;
    for (int64_t i = 0; i < size; ++i) {
      if (std::fabs(right[i]) > largest && std::isfinite(right[i])) largest = std::fabs(right[i]);
    }
    const double bound = is_float(got.dtype()) ? (bf16 ? 1e-2 : 1e-5) * largest + 1e-7 : ties > 0 ? 1 : 0;
    for (int64_t i = 0; i < size; ++i) {
      if (ours[i] == right[i] || (std::isnan(ours[i]) && std::isnan(right[i]))) continue;
      ++off;
      if (!(std::fabs(ours[i] - right[i]) <= bound))
        FAIL() << "element " << i << " of " << to_string(got.shape()) << " is " << ours[i] << ", not " << right[i];
    }
    EXPECT_TRUE(is_float(got.dtype()) || off <= 2 + ties * static_cast<double>(size)) << off << " of " << size;
  }

  DataType dtype_;
  std::mt19937 random_;
  std::vector<Tensor> feeds_;
};

/// Calls `build` on fresh graphs of each type, until one fails.
template <class Build>
void for_random_graphs(int count, Build build) {
  for (int seed = 0; seed < count; ++seed) {
    for (const DataType dtype : {DataType::Float32, DataType::Int8, DataType::UInt8}) {
      SCOPED_TRACE(message("seed {}, {}", seed, dtype));
      RandomGraph g(seed, dtype);
      build(g);
      if (::testing::Test::HasFailure()) return;
    }
  }
}

template <class Build>
void for_float_graphs(int count, Build build) {
  for_random_graphs(count, [&](RandomGraph& g) {
    if (!g.quantized()) build(g);
  });
}

}  // namespace nnferry::testing
