#include <gmock/gmock.h>

#include "formats/tflite/codec.h"
#include "formats/tflite/export.h"
#include "formats/tflite/format.h"
#include "formats/variables.h"
#include "nnferry/session.h"

namespace nnferry {
namespace {

using testing::ElementsAre;

/// Gives the sum of its inputs so far, from 1 and 2 on.
Graph running_sum() {
  Builder b;
  const ValueId x = b.input({"x"}, {{DataType::Float32}, {2}});
  Variables variables(b);
  variables.declare("sum", Tensor::of<float>({1, 2}));
  variables.assign("sum", b.binary(Binary::Add, variables.read("sum"), x));
  return variables.finish({{"y", variables.read("sum")}});
}

std::string encoded(Graph graph, int64_t flatbuffer_limit) {
  std::vector<ModelFile> files{{std::move(graph)}};
  tflite::Export::run(files);
  std::string bytes;
  tflite::encode(
      files, [&](std::string_view part) { bytes += part; }, flatbuffer_limit);
  return bytes;
}

std::vector<float> step(const Session& session) {
  return to_vector<float>(session.run(std::vector{Tensor::of<float>({10, 20})})[0]);
}

TEST(TfLiteStructure, StateLastsUntilItIsReset) {
  const Session session(Model::from_bytes(Buffer::adopt(encoded(running_sum(), tflite::kLargestFlatbuffer))));
  EXPECT_THAT(step(session), ElementsAre(11, 22));
  EXPECT_THAT(step(session), ElementsAre(21, 42));
  session.reset();
  EXPECT_THAT(step(session), ElementsAre(11, 22));
}

TEST(TfLiteStructure, WeightsFollowAFlatbufferThatWouldBeTooLarge) {
  const Buffer bytes = Buffer::adopt(encoded(running_sum(), 100));
  const auto* weights = tflite::fb::GetModel(bytes.data())->buffers()->Get(1);
  EXPECT_EQ(weights->data(), nullptr);
  EXPECT_EQ(weights->offset() % 16, 0);
  EXPECT_THAT(step(Session(Model::from_bytes(bytes))), ElementsAre(11, 22));
}

}  // namespace
}  // namespace nnferry
