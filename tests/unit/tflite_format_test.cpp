#include <gmock/gmock.h>

#include "formats/import.h"
#include "formats/tflite/format.h"
#include "ops/compose.h"
#include "ops/image.h"

namespace nnferry {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::ThrowsMessage;

Tensor counting(const Shape& shape) {
  std::vector<float> values(element_count(shape));
  for (size_t i = 0; i < values.size(); ++i) values[i] = static_cast<float>(i % 7) - 3;
  return Tensor::of(values, shape);
}

ValueId input(Builder& b, const Shape& shape) { return b.input({"x"}, {{DataType::Float32}, to_dims(shape)}); }

std::string written(Graph graph) {
  std::string bytes;
  tflite::format().write({std::move(graph)}, [&](std::string_view part) { bytes += part; });
  return bytes;
}

Graph read(const std::string& bytes) {
  Graph graph = tflite::format().read(Buffer::copy_of(bytes.data(), bytes.size()), "").graph;
  graph.prune();
  return lower(graph, tflite::format());
}

Graph small_network() {
  Builder b;
  const Conv conv{{{{3, 2}, {3, 1}}, true}, Conv::OutputsLast};
  ValueId x = b.add(conv, {input(b, {1, 4, 4, 2}), b.constant(counting({3, 3, 2, 4})), b.constant(counting({4}))});
  x = b.add(Pool{Pool::Max, {{{2}, {2}}}}, {b.add(Clamp::relu6(), {x})});
  x = cast(b, reshape(b, slice_axis(b, x, 3, 0, 4, 2), {1, -1}), {DataType::Int8, {{0.1f}, {3}}});
  return b.finish({{"y", b.add(Softmax{}, {x}, Encoding{DataType::Int8, {{1.0f / 256}, {-128}}})}});
}

void expect_round_trip(const Graph& graph) {
  const std::vector inputs{counting(graph.type(graph.inputs[0].value).shape())};
  const Tensor wanted = evaluate(graph, inputs)[0], got = evaluate(read(written(graph)), inputs)[0];
  EXPECT_EQ(got.shape(), wanted.shape());
  EXPECT_EQ(to_vector<float>(got), to_vector<float>(wanted));
}

TEST(TfLiteFormat, AWrittenFileReadsBack) { expect_round_trip(small_network()); }

TEST(TfLiteFormat, ConvolutionsThatItLacksAreComposed) {
  for (const bool transposed : {false, true}) {
    Builder b;
    const Conv conv{{{{3, 2, 1, 2, 1}}}, Conv::OutputsLast, 2, transposed};
    ValueIds operands{input(b, {1, 5, 4}), b.constant(counting({3, 2, 6}))};
    if (transposed) operands.insert(operands.end(), {kNone, kNone, b.ints({8})});
    expect_round_trip(b.finish({{"y", b.add(conv, operands)}}));
  }
}

TEST(TfLiteFormat, WhatItCannotExpressIsRefusedAtOnceBeforeTheFirstByte) {
  Builder b;
  const ValueId pooled = b.add(Pool{Pool::Average, {{{2}, {2}, {2}}}}, {input(b, {1, 5, 5, 5, 1})});
  const Graph graph = b.finish({{"y", b.unary(Unary::Erf, b.add(Cast{{DataType::Float64}}, {pooled}))}});
  EXPECT_THAT([&] { tflite::format().write({graph}, [](std::string_view) { FAIL(); }); },
              ThrowsMessage<Unsupported>(AllOf(HasSubstr("AveragePool"), HasSubstr("Erf"))));
}

TEST(TfLiteFormat, EveryTruncationIsAnError) {
  const std::string bytes = written(small_network());
  for (size_t size = 0; size < bytes.size(); ++size) {
    EXPECT_THAT([&] { read(bytes.substr(0, size)); }, ThrowsMessage<Error>(HasSubstr("damaged"))) << size;
  }
}

TEST(TfLiteFormat, EveryDamagedByteGivesAGraphOrAnError) {
  const std::string bytes = written(small_network());
  int errors = 0;
  for (size_t at = 0; at < bytes.size(); ++at) {
    for (const int bits : {0x01, 0x04, 0x80, 0xff}) {
      std::string damaged = bytes;
      damaged[at] = static_cast<char>(damaged[at] ^ bits);
      try {
        written(read(damaged));
      } catch (const Error&) {
        ++errors;
      }
    }
  }
  EXPECT_GT(errors, 0);
}

}  // namespace
}  // namespace nnferry
