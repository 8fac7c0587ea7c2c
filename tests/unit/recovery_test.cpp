// A failed run leaves its session usable.
#include "nnferry/session.h"
#include "scratch.h"

namespace nnferry {
namespace {

/// Adds "x" to a variable, and only then looks "index" up in the sum.
constexpr std::string_view kModel = R"(
  node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } }
         attr { key: "shape" value { shape { dim { size: 2 } } } } }
  node { name: "index" op: "Placeholder" attr { key: "dtype" value { type: DT_INT32 } }
         attr { key: "shape" value { shape {} } } }
  node { name: "v" op: "VariableV2" attr { key: "dtype" value { type: DT_FLOAT } }
         attr { key: "shape" value { shape { dim { size: 2 } } } } }
  node { name: "zeros" op: "Const" attr { key: "dtype" value { type: DT_FLOAT } }
         attr { key: "value" value { tensor { dtype: DT_FLOAT tensor_shape { dim { size: 2 } } } } } }
  node { name: "v/Assign" op: "Assign" input: "v" input: "zeros" attr { key: "T" value { type: DT_FLOAT } } }
  node { name: "sum" op: "AssignAdd" input: "v" input: "x" attr { key: "T" value { type: DT_FLOAT } } }
  node { name: "y" op: "Gather" input: "sum" input: "index" attr { key: "Tparams" value { type: DT_FLOAT } }
         attr { key: "Tindices" value { type: DT_INT32 } } })";

TEST(Session, GoesOnFromTheSameStateAfterAFailedRun) {
  const Session session(Model::from_bytes(Buffer::adopt(std::string(kModel)), {.outputs = {"y"}}), {.threads = 2});
  const auto run = [&](const std::vector<float>& x, int32_t index) {
    return session.run({{"x", Tensor::of(x)}, {"index", Tensor::scalar(index)}}).at("y").values<float>()[0];
  };
  for (const float total : {10.f, 20.f, 30.f}) {
    EXPECT_THROW(run({1, 10}, 2), Error);
    EXPECT_THROW(run({1, 10, 100}, 0), Error);
    EXPECT_EQ(run({1, 10}, 1), total);
  }
}

}  // namespace
}  // namespace nnferry
