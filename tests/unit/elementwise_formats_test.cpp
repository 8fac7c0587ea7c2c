// Every elementwise op, a new one too, runs and is written to every format, or is refused there by name.
#include <gmock/gmock.h>

#include <cmath>
#include <map>
#include <set>

#include "api/formats.h"
#include "engine/engine.h"
#include "formats/import.h"

namespace nnferry {
namespace {

/// The ops that a format has neither a row nor a decomposition for.
const std::map<std::string, std::set<std::string>> kRefused{
    {"ascend", {"ShiftLeft", "ShiftRight"}},
    {"samediff", {"Atan2", "BitAnd", "BitOr", "BitXor", "ShiftLeft", "ShiftRight"}},
};

/// Each Unary or Binary. The kind behind the last has no name.
template <class T>
std::vector<Op> every() {
  std::vector<Op> ops;
  try {
    for (T op{}; !op.name().empty(); op.kind = static_cast<typename T::Kind>(op.kind + 1)) ops.emplace_back(op);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
  }
  return ops;
}

struct Case {
  Graph graph;
  std::vector<Tensor> inputs;
};

/// In the first type that the op is meant for.
Case case_for(const Op& op) {
  const bool is_logic = op.name() == "Not" || op.name() == "And" || op.name() == "Or";
  const std::vector<Tensor> operands{Tensor::of<float>({-2.5f, -0.75f, 0, 0.25f, 1.5f, 3}),
                                     Tensor::of<float>({2, 1, 3, 1.25f, is_logic ? 0 : 1.5f, 2})};
  const auto in_type = [&](DataType dtype) {
    Builder b;
    Case made;
    ValueIds ids;
    for (size_t i = 0; i < (op.is<Unary>() ? 1 : 2); ++i) {
      made.inputs.push_back(operands[i].converted(dtype));
      ids.push_back(b.input({message("x{}", i)}, Type::of(made.inputs[i])));
    }
    b.set_name("node");
    made.graph = b.finish({{"y", b.add(op, ids)}});
    return made;
  };
  try {
    return in_type(is_logic ? DataType::Bool : DataType::Float32);
  } catch (const Error&) {
    return in_type(DataType::Int32);
  }
}

void expect_near(const Tensor& found, const Tensor& wanted) {
  ASSERT_EQ(found.dtype(), wanted.dtype());
  ASSERT_EQ(found.shape(), wanted.shape());
  const Tensor a = found.converted(DataType::Float32), b = wanted.converted(DataType::Float32);
  for (int64_t i = 0; i < a.size(); ++i) {
    const float number = b.values<float>()[i], allowed = std::isfinite(number) ? 1e-5f * (1 + std::abs(number)) : 0;
    EXPECT_THAT(a.values<float>()[i], ::testing::NanSensitiveFloatNear(number, allowed)) << "element " << i;
  }
}

std::vector<Op> all_ops() {
  std::vector<Op> ops = every<Unary>();
  for (const Op& op : every<Binary>()) ops.push_back(op);
  EXPECT_GE(std::ssize(ops), int{Unary::GeluTanh} + int{Binary::Or} + 2);
  return ops;
}

TEST(Elementwise, TheEngineRunsEachAsDefined) {
  for (const Op& op : all_ops()) {
    SCOPED_TRACE(op.name());
    const Case made = case_for(op);
    expect_near(Engine(made.graph).run(made.inputs)[0], evaluate(made.graph, made.inputs)[0]);
  }
}

TEST(Elementwise, EachIsWrittenToEachFormatOrRefusedByName) {
  std::map<std::string, std::set<std::string>> refused;
  for (const Format* format : formats()) {
    if (format->extension().empty()) continue;
    for (const Op& op : all_ops()) {
      SCOPED_TRACE(op.name() + " as " + format->name());
      const Case made = case_for(op);
      std::string file;
      try {
        format->write({made.graph}, [&](std::string_view bytes) { file += bytes; });
      } catch (const Unsupported& error) {
        EXPECT_THAT(error.what(), ::testing::HasSubstr(op.name()));
        refused[format->name()].insert(op.name());
        continue;
      }
      const Graph back = lower(format->read(Buffer::adopt(std::move(file)), "").graph, *format);
      expect_near(evaluate(back, made.inputs)[0], evaluate(made.graph, made.inputs)[0]);
    }
  }
  EXPECT_EQ(refused, kRefused);
}

}  // namespace
}  // namespace nnferry
