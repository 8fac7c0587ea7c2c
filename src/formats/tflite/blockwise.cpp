// Weights with a scale per block. No type of the core says that, so they become floats.
#include "formats/tflite/source.h"

namespace nnferry::tflite {

const fb::Blockwise* Source::blocks_of(const fb::Tensor& tensor) {
  constexpr int kBlockwise = 2;
  const fb::Quantization* quantization = tensor.quantization();
  if (quantization == nullptr || quantization->details_kind() != kBlockwise) return nullptr;
  const auto* blocks = reinterpret_cast<const fb::Blockwise*>(quantization->details());
  require(blocks != nullptr && blocks->Verify(verifier_), "{}", kDamaged);
  const Dtype dtype = DataType::Deserialize(tensor.type());
  const bool is_plain = blocks->zero_points() < 0 && flatbuffers::VectorLength(blocks->block_shape()) == 0;
  const bool is_weights = (dtype == Dtype::Int4 || dtype == Dtype::Int8) && !data(tensor.buffer()).empty();
  return is_plain && is_weights && !tensor.is_variable() ? blocks : nullptr;
}

Tensor Source::without_blocks(const fb::Tensor& tensor, const Tensor& constant, const fb::SubGraph& subgraph) {
  const fb::Blockwise* blocks = blocks_of(tensor);
  if (blocks == nullptr) return constant;
  const fb::Tensor& stored = *entry(subgraph.tensors(), blocks->scales(), "tensor");
  const auto sizes = items(stored.shape());
  const Tensor scales(DataType::Deserialize(stored.type()), Shape(sizes.begin(), sizes.end()), data(stored.buffer()));
  const int64_t block = blocks->block_size();
  require(constant.rank() > 0 && block > 0 && constant.shape().back() % block == 0 &&
              scales.size() == constant.size() / block,
          "{} scales for blocks of {} do not fit the shape {}", scales.size(), block, constant.shape());
  spend(constant.size());
  const std::vector<float> factors = to_vector<float>(scales);
  const Tensor real = constant.converted(Dtype::Float32);
  const std::span<float> weights = real.values<float>();
  for (int64_t i = 0; i < real.size(); ++i) weights[i] *= factors[i / block];
  return real;
}

}  // namespace nnferry::tflite
