// The public header, as a program for ND4J uses it.
#include <gmock/gmock.h>
#include <nnferry/samediff/variable_generated.h>

namespace nd4j::graph {
namespace {

using Names = std::vector<flatbuffers::Offset<flatbuffers::String>>;

flatbuffers::Offset<FlatVariable> weights(flatbuffers::FlatBufferBuilder& out) {
  const std::vector<int64_t> shape{2}, info{1, 2, 1, 32768, 1, 99};
  const std::vector<int8_t> bytes{5, -6};
  const Names after{out.CreateString("a")}, nodes{out.CreateString("b")}, variables{out.CreateString("c")};
  return CreateFlatVariableDirect(out, CreateIntPair(out, 7, 1), "weights", DType_INT8, &shape,
                                  CreateFlatArrayDirect(out, &info, &bytes, DType_INT8, ByteOrder_BE), 3,
                                  VarType_CONSTANT, &after, &nodes, &variables);
}

void expect_weights(const FlatVariable& read) {
  EXPECT_EQ(std::pair(read.id()->first(), read.id()->second()), std::pair(7, 1));
  EXPECT_EQ(read.name()->str(), "weights");
  EXPECT_EQ(read.dtype(), DType_INT8);
  EXPECT_EQ(read.shape()->Get(0), 2);
  EXPECT_EQ(read.ndarray()->buffer()->Get(1), -6);
  EXPECT_EQ(read.device(), 3);
  EXPECT_EQ(read.variabletype(), VarType_CONSTANT);
  EXPECT_EQ(read.controlDeps()->Get(0)->str(), "a");
  EXPECT_EQ(read.controlDepForOp()->Get(0)->str(), "b");
  EXPECT_EQ(read.controlDepsForVar()->Get(0)->str(), "c");
}

TEST(FlatVariable, IsBuiltVerifiedAndRead) {
  flatbuffers::FlatBufferBuilder out;
  FinishFlatVariableBuffer(out, weights(out));
  flatbuffers::Verifier whole(out.GetBufferPointer(), out.GetSize()), half(out.GetBufferPointer(), out.GetSize() / 2);
  EXPECT_TRUE(VerifyFlatVariableBuffer(whole));
  EXPECT_FALSE(VerifyFlatVariableBuffer(half));
  expect_weights(*GetFlatVariable(out.GetBufferPointer()));
}

TEST(FlatVariable, MayHaveItsSizeInFront) {
  flatbuffers::FlatBufferBuilder out;
  FinishSizePrefixedFlatVariableBuffer(out, weights(out));
  flatbuffers::Verifier verifier(out.GetBufferPointer(), out.GetSize());
  EXPECT_TRUE(VerifySizePrefixedFlatVariableBuffer(verifier));
  expect_weights(*GetSizePrefixedFlatVariable(out.GetBufferPointer()));
}

TEST(FlatVariable, HasNd4jsNumbers) {
  EXPECT_THAT(EnumValuesVarType(), testing::ElementsAre(0, 1, 2, 3));
  EXPECT_STREQ(EnumNameVarType(VarType_MAX), "PLACEHOLDER");
  EXPECT_STREQ(EnumNamesVarType()[VarType_MIN], "VARIABLE");
  EXPECT_EQ(FlatVariable::VT_CONTROLDEPSFORVAR, 22);
  flatbuffers::FlatBufferBuilder out;
  FlatVariableBuilder builder(out);
  builder.add_device(-1);
  out.Finish(builder.Finish());
  EXPECT_EQ(GetFlatVariable(out.GetBufferPointer())->dtype(), DType_INHERIT);
}

}  // namespace
}  // namespace nd4j::graph
