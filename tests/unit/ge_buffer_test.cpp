#include <graph/buffer.h>
#include <gtest/gtest.h>

#include <array>
#include <stdexcept>
#include <utility>

#include "nnferry/ge.h"
#include "nnferry/nnferry.h"

namespace nnferry {
namespace {

TEST(GeBuffer, IsFilledAndGives0xFFPastItsEnd) {
  const ge::Buffer zeros(2), sevens(3, 7);
  EXPECT_EQ(zeros[1], 0);
  EXPECT_EQ(sevens.GetSize(), 3);
  EXPECT_EQ(sevens[2], 7);
  EXPECT_EQ(sevens[3], 0xFF);
  EXPECT_EQ(ge::Buffer()[0], 0xFF);
  static_assert(!std::is_convertible_v<size_t, ge::Buffer>);
}

TEST(GeBuffer, CopiesAndMovesShareTheBytes) {
  ge::Buffer first(2, 1), copy = first;
  const ge::Buffer moved = std::move(first);  // NOLINT(performance-move-const-arg)
  copy.data()[0] = 9;
  EXPECT_EQ(first[0], 9);  // NOLINT(bugprone-use-after-move)
  EXPECT_EQ(moved[0], 9);
  copy.clear();
  EXPECT_EQ(moved.size(), 0);
}

TEST(GeBuffer, AssignmentLeavesTheOldBytesToTheirOtherHolders) {
  ge::Buffer left(1, 1);
  const ge::Buffer holder = left, right(2, 2);
  const ge::Buffer& itself = left;
  left = itself;
  EXPECT_EQ(left[0], 1);
  left = right;
  EXPECT_EQ(left.data(), right.data());
  EXPECT_EQ(holder[0], 1);
}

TEST(GeBuffer, CopyFromIsDeep) {
  std::array<uint8_t, 2> bytes{4, 5};
  const ge::Buffer copy = ge::Buffer::CopyFrom(bytes.data(), bytes.size());
  bytes[1] = 0;
  EXPECT_EQ(copy[1], 5);
  EXPECT_EQ(ge::Buffer::CopyFrom(nullptr, 5).size(), 0);
  EXPECT_EQ(ge::Buffer::CopyFrom(bytes.data(), 0).size(), 0);
}

TEST(GeBuffer, WhenEmptyOnlyItsConstDataIsNotNull) {
  ge::Buffer empty;
  const ge::Buffer copy = empty;
  EXPECT_EQ(empty.GetData(), nullptr);
  ASSERT_NE(copy.GetData(), nullptr);
  EXPECT_EQ(*copy.GetData(), 0);
  EXPECT_EQ(std::as_const(empty).GetData(), copy.GetData());
}

TEST(GeBuffer, IsEmptyIfMemoryRunsOut) {
#ifdef NNFERRY_SANITIZED
  GTEST_SKIP() << "A sanitizer ends the process in place of throwing";
#endif
  ge::Buffer huge(size_t{1} << 60);
  EXPECT_EQ(huge.size(), 0);
  EXPECT_EQ(huge.GetData(), nullptr);
  EXPECT_EQ(std::as_const(huge).GetData(), nullptr);
  EXPECT_EQ(huge[0], 0xFF);
  huge.clear();
  EXPECT_THROW(ge::Buffer(~size_t{0}), std::length_error);
}

TEST(GeBuffer, CarriesAModelAndItsTensors) {
  const Model source = Model::load(NNFERRY_SOURCE_DIR "/demo/digits.pb");
  ge::Buffer air = to_air(source), pixels = to_ge_buffer(Tensor::of(std::vector<float>(64, 0.5F)));
  const Model model = load_model(air);
  const std::vector<Tensor> inputs{to_tensor(pixels, DataType::Float32, {1, 8, 8, 1})};
  for (ge::Buffer* buffer : {&air, &pixels}) std::fill_n(buffer->data(), buffer->size(), 0);
  EXPECT_EQ(model.format(), "ascend");
  EXPECT_EQ(inputs[0].values<float>()[63], 0.5F);
  const Tensor got = Session(model).run(inputs)[0], wanted = Session(source).run(inputs)[0];
  ASSERT_EQ(got.shape(), wanted.shape());
  for (int64_t i = 0; i < got.size(); ++i) EXPECT_NEAR(got.values<float>()[i], wanted.values<float>()[i], 1e-5);
  EXPECT_THROW(to_tensor(pixels, DataType::Float32, {65}), Error);
}

}  // namespace
}  // namespace nnferry
