#include <gmock/gmock.h>

#include "nnferry/tflite/types.h"

namespace {

using nnferry::Buffer;
using nnferry::Tensor;
using nnferry::Unsupported;
using namespace nnferry::tflite;
using enum nnferry::DataType;

TEST(TfLiteTypes, DataTypesHaveTheCodesOfTheFormat) {
  const std::map<int, nnferry::DataType> codes{
      {0, Float32},  {1, Float16},   {2, Int32},   {3, UInt8},    {4, Int64},       {5, String},  {6, Bool},
      {7, Int16},    {8, Complex64}, {9, Int8},    {10, Float64}, {11, Complex128}, {12, UInt64}, {13, Resource},
      {14, Variant}, {15, UInt32},   {16, UInt16}, {17, Int4},    {18, BFloat16}};
  for (const auto& [code, type] : codes) {
    EXPECT_EQ(DataType::Serialize(type), code);
    EXPECT_EQ(DataType::Deserialize(code), type);
  }
}

TEST(TfLiteTypes, PaddingsAndActivationsHaveTheCodesOfTheFormat) {
  using enum FusedActivationFunctionType;
  for (const auto& [code, padding] : std::map<int, PaddingType>{{0, PaddingType::Same}, {1, PaddingType::Valid}}) {
    EXPECT_EQ(Padding::Serialize(padding), code);
    EXPECT_EQ(Padding::Deserialize(code), padding);
  }
  const std::map<int, FusedActivationFunctionType> codes{{0, None},  {1, Relu}, {2, Relu1},
                                                         {3, Relu6}, {4, Tanh}, {5, SignBit}};
  for (const auto& [code, activation] : codes) {
    EXPECT_EQ(ActivationFunction::Serialize(activation), code);
    EXPECT_EQ(ActivationFunction::Deserialize(code), activation);
  }
}

TEST(TfLiteTypes, UnknownValuesAreRefused) {
  EXPECT_THAT([] { DataType::Serialize(QInt8); }, testing::ThrowsMessage<Unsupported>(testing::HasSubstr("qint8")));
  EXPECT_THROW(DataType::Serialize(Unknown), Unsupported);
  EXPECT_THROW(Padding::Serialize(static_cast<PaddingType>(2)), Unsupported);
  EXPECT_THROW(ActivationFunction::Serialize(static_cast<FusedActivationFunctionType>(6)), Unsupported);
  for (const int code : {-1, 19, 256, 10000}) {
    EXPECT_THROW(DataType::Deserialize(code), Unsupported);
    EXPECT_THROW(Padding::Deserialize(code), Unsupported);
    EXPECT_THROW(ActivationFunction::Deserialize(code), Unsupported);
  }
}

TEST(TfLiteTypes, BuffersAreShared) {
  const Tensor tensor = Tensor::of<int32_t>({1, -2, 3, 4}, {2, 2});
  const Tensor back = DataBuffer::Deserialize(Int32, {2, 2}, DataBuffer::Serialize(tensor));
  EXPECT_EQ(back.buffer().data(), tensor.buffer().data());
  EXPECT_EQ(back.shape(), tensor.shape());
}

TEST(TfLiteTypes, Int4IsPackedWithTheFirstValueLow) {
  const Tensor tensor = Tensor::of<int8_t>({1, -2, 7, -8, -1}).converted(Int4);
  const Buffer packed = DataBuffer::Serialize(tensor);
  EXPECT_EQ(packed.text(), "\xe1\x87\x0f");
  EXPECT_EQ(DataBuffer::Deserialize(Int4, {5}, packed).buffer().text(), tensor.buffer().text());
  EXPECT_THROW(DataBuffer::Serialize(Tensor(Int4, {1}, Buffer::adopt("\x08"))), nnferry::Error);
}

TEST(TfLiteTypes, BuffersOfTheWrongSizeOrTypeAreRejected) {
  EXPECT_THROW(DataBuffer::Deserialize(Float32, {3}, Buffer::zeros(8)), nnferry::Error);
  EXPECT_THROW(DataBuffer::Deserialize(Int4, {5}, Buffer::zeros(2)), nnferry::Error);
  EXPECT_THROW(DataBuffer::Deserialize(String, {1}, Buffer::zeros(8)), nnferry::Error);
  EXPECT_THROW(DataBuffer::Serialize(Tensor(QInt8, {1})), Unsupported);
}

}  // namespace
