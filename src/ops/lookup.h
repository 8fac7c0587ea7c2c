// Tables that no run changes.
#pragma once

#include <unordered_map>

#include "ops/builder.h"

namespace nnferry {

class Table {
 public:
  /// Vectors of one length. Keys are strings or integers. Throws Error if a key has two different values.
  Table(const Tensor& keys, const Tensor& values);

  /// Strings or int64, each of them once.
  const Tensor& keys() const { return keys_; }
  const Tensor& values() const { return values_; }
  int64_t size() const { return keys_.size(); }
  /// For each of these keys, its place in the table, or `size()`.
  std::vector<int64_t> places(const Tensor& wanted) const;
  bool operator==(const Table& other) const;

 private:
  Tensor keys_, values_;
  std::unordered_map<std::string_view, int64_t> places_;  ///< By the bytes in `keys_`.
};

/// Operands: keys, and the scalar for those that the table lacks.
struct TableLookup {
  std::shared_ptr<const Table> table;

  static constexpr bool kReadsStrings = true;
  static std::string name() { return "Lookup"; }
  Type infer(const Operands& in) const;
  void evaluate(Inputs in, const Tensor& out) const;
};

/// For each of `wanted`, its place among distinct keys, or their number, as int64.
ValueId place_among(Builder& b, const Tensor& keys, ValueId wanted);

}  // namespace nnferry
