// Checked access to the tables and tensors of a file.
#pragma once

#include <utility>

#include "formats/flat_vector.h"
#include "formats/tflite/table.h"

namespace nnferry::tflite {

inline constexpr const char* kDamaged = "the TFLite file is damaged or cut short; fetch or export it again";

template <class T>
const auto* entry(const flatbuffers::Vector<T>* list, int64_t index, const char* what) {
  require(index >= 0 && std::cmp_less(index, flatbuffers::VectorLength(list)), "{} {} does not exist: {}", what, index,
          kDamaged);
  return list->Get(index);
}

class Source {
 public:
  /// Throws Error unless the bytes pass the verifier. They must outlive it.
  explicit Source(const Buffer& bytes);

  const fb::Model& model() const { return *model_; }

  /// Many tables may refer to one long list. This keeps the work in proportion to the size of the file.
  void spend(size_t count);
  /// For a tensor whose elements the file does not list one by one.
  void count_expansion(const Type& type);

  template <class T, class Item = typename flatbuffers::Vector<T>::return_type>
  std::vector<Item> items(const flatbuffers::Vector<T>* list) {
    spend(flatbuffers::VectorLength(list));
    return items_of(list);
  }
  std::string text(const flatbuffers::String* string);
  /// Bytes are in a list of the flatbuffer or, given an offset, behind it.
  Buffer stored_bytes(const flatbuffers::Vector<uint8_t>* list, uint64_t offset, uint64_t size) const;
  Buffer data(uint32_t buffer) const;
  /// The verifier has passed over the tables that the schema does not have.
  const flatbuffers::Table* verified(const void* table);

  /// Sets `obstacle` to why no operator can be run on the tensor, if there is a reason.
  Type read_type(const fb::Tensor& tensor, std::string& obstacle);
  /// Empty if the file has no elements for it.
  Tensor read_constant(const fb::Tensor& tensor, const Type& type);
  /// The float32 weights that a constant with a scale per block stands for. Any other comes back as it is.
  Tensor without_blocks(const fb::Tensor& tensor, const Tensor& constant, const fb::SubGraph& subgraph);

 private:
  /// Null unless the tensor holds weights with a scale per block of a row and no zero points, as LiteRT takes them.
  const fb::Blockwise* blocks_of(const fb::Tensor& tensor);
  Quantization read_quantization(const fb::Quantization& stored);
  std::vector<int32_t> read_indices(fb::Indices kind, const void* table);
  Buffer read_sparse(const fb::Sparsity& stored, const Type& type, const Buffer& elements);

  const Buffer& bytes_;
  size_t size_;
  flatbuffers::Verifier verifier_;
  size_t allowance_;
  int64_t expanded_ = 0;
  const fb::Model* model_ = nullptr;
};

}  // namespace nnferry::tflite
