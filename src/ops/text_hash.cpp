// Apart from the other ops on strings, since it needs a library.
#include <farmhash.h>

#include <algorithm>

#include "ops/text.h"

namespace nnferry {

Type HashText::infer(const Operands& in) const {
  expect_text(in[0]);
  require(buckets > 0, "it has {} buckets", buckets);
  return {{DataType::Int64}, in[0].dims};
}

void HashText::evaluate(Inputs in, const Tensor& out) const {
  std::ranges::transform(in[0].strings(), out.values<int64_t>().begin(), [&](const std::string& text) {
    return util::Fingerprint64(text.data(), text.size()) % static_cast<uint64_t>(buckets);
  });
}

}  // namespace nnferry
