#include "graph/allowance.h"

#include <algorithm>

#include "graph/graph.h"
#include "graph/limits.h"
#include "nnferry/limits.h"

namespace nnferry {
namespace {

struct Account {
  int64_t allowed_bytes = 0;  ///< 0 without an allowance.
  int64_t held_bytes = 0;
  double allowed_operations = 0;
};

thread_local Account account;
thread_local bool distrusts_inputs = false;

}  // namespace

UntrustedInputs::UntrustedInputs(bool applies) : applied_before_(distrusts_inputs) { distrusts_inputs |= applies; }
UntrustedInputs::~UntrustedInputs() { distrusts_inputs = applied_before_; }

Allowance::Allowance(int64_t weight_bytes, int64_t input_bytes) : is_outermost_(account.allowed_bytes == 0) {
  if (!is_outermost_) return;
  // A picture of bytes may well become 64 channels of floats, and two such tensors be alive at once. A weight of one
  // byte may become a float, and that be packed for Winograd's method.
  constexpr int64_t kPerInputByte = 512, kPerWeightByte = 32;
  constexpr double kOperationsPerByte = 1 << 20;
  if (distrusts_inputs) input_bytes = std::min(input_bytes, limit(Limit::Memory) / (kPerInputByte / 2));
  account = {
      limit(Limit::Memory) + kPerWeightByte * weight_bytes + kPerInputByte * input_bytes, 0,
      static_cast<double>(limit(Limit::Work)) + kOperationsPerByte * static_cast<double>(weight_bytes + input_bytes)};
}

Allowance::~Allowance() {
  if (is_outermost_) account = {};
}

void Allowance::expect_room_for(int64_t bytes) {
  const int64_t held = std::max<int64_t>(account.held_bytes, 0);
  if (account.allowed_bytes != 0 && bytes > account.allowed_bytes - held)
    fail("it needs {} MiB at once, which is {}", (bytes + held) >> 20, past(Limit::Memory));
}

void Allowance::expect_time_for(double operations) {
  if (account.allowed_bytes != 0 && operations > account.allowed_operations)
    fail("it needs {:.3g} operations, which is {}", operations, past(Limit::Work));
}

void Allowance::spend(int64_t bytes) {
  expect_room_for(bytes);
  count(bytes);
}

void Allowance::count(int64_t bytes) { account.held_bytes += bytes; }

int64_t total_bytes(std::span<const Tensor> tensors) {
  int64_t bytes = 0;
  for (const Tensor& tensor : tensors) {
    bytes += static_cast<int64_t>(tensor.buffer().size());
    if (tensor.dtype() != DataType::String) continue;
    for (const std::string& text : tensor.strings()) bytes += 1 + std::ssize(text);
  }
  return bytes;
}

int64_t constant_bytes(const Graph& graph) {
  int64_t bytes = 0;
  for (const Value& value : graph.values) bytes += static_cast<int64_t>(value.constant.buffer().size());
  for (const Node& node : graph.nodes) {
    for (const Subgraph& body : node.op.bodies()) bytes += constant_bytes(*body);
  }
  return bytes;
}

}  // namespace nnferry
