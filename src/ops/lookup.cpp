#include "ops/lookup.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "graph/allowance.h"
#include "ops/gather.h"
#include "ops/numeric.h"

namespace nnferry {
namespace {

bool is_text(DataType dtype) { return dtype == DataType::String; }

std::string_view bytes_of(const Tensor& tensor, int64_t index) {
  if (is_text(tensor.dtype())) return tensor.strings()[index];
  const size_t size = element_size(tensor.dtype());
  return tensor.buffer().text().substr(index * size, size);
}

Tensor as_keys(const Tensor& keys) { return is_text(keys.dtype()) ? keys : keys.converted(DataType::Int64); }

}  // namespace

Table::Table(const Tensor& keys, const Tensor& values) : values_(values) {
  require(keys.rank() == 1 && keys.shape() == values.shape(), "keys of {} and values of {} make no table", keys.shape(),
          values.shape());
  if ((!is_text(keys.dtype()) && !is_integer(keys.dtype())) ||
      (!is_text(values.dtype()) && element_size(values.dtype()) == 0)) {
    refuse("a table from {} to {} is not supported", keys.dtype(), values.dtype());
  }
  keys_ = as_keys(keys);
  places_.reserve(size());
  std::vector<int64_t> firsts;
  for (int64_t i = 0; i < size(); ++i) {
    const auto [entry, is_new] = places_.emplace(bytes_of(keys_, i), i);
    if (is_new) firsts.push_back(i);
    require(bytes_of(values, entry->second) == bytes_of(values, i),
            "the entries {} and {} of its table have one key and different values", entry->second, i);
  }
  if (std::ssize(firsts) == size()) return;
  const auto distinct = [&](const Tensor& all) { return Op(Gather{}).evaluate(std::array{all, Tensor::of(firsts)}); };
  *this = Table(distinct(keys), distinct(values));
}

std::vector<int64_t> Table::places(const Tensor& wanted) const {
  const Tensor keys = as_keys(wanted);
  std::vector<int64_t> found(keys.size(), size());
  for (int64_t i = 0; i < keys.size(); ++i) {
    if (const auto entry = places_.find(bytes_of(keys, i)); entry != places_.end()) found[i] = entry->second;
  }
  return found;
}

bool Table::operator==(const Table& other) const {
  bool same =
      size() == other.size() && keys_.dtype() == other.keys_.dtype() && values_.dtype() == other.values_.dtype();
  for (int64_t i = 0; same && i < size(); ++i) {
    same = bytes_of(keys_, i) == bytes_of(other.keys_, i) && bytes_of(values_, i) == bytes_of(other.values_, i);
  }
  return same;
}

Type TableLookup::infer(const Operands& in) const {
  const DataType keys = table->keys().dtype(), values = table->values().dtype();
  require(is_text(keys) ? is_text(in[0].dtype) : is_integer(in[0].dtype) && !in[0].quantized(),
          "it looks up {} among keys of {}", in[0].dtype, keys);
  require(in[1].dtype == values, "its default is {}, and its values are {}", in[1].dtype, values);
  if (in[1].rank() > 0) refuse("a default for each key is not supported");
  return {{values}, in[0].dims};
}

void TableLookup::evaluate(Inputs in, const Tensor& out) const {
  const std::vector<int64_t> places = table->places(in[0]);
  for (int64_t i = 0; i < out.size(); ++i) {
    const std::string_view value =
        places[i] < table->size() ? bytes_of(table->values(), places[i]) : bytes_of(in[1], 0);
    if (is_text(out.dtype())) {
      Allowance::spend(std::ssize(value));
      out.strings()[i] = value;
    } else {
      std::memcpy(out.buffer().data() + i * value.size(), value.data(), value.size());
    }
  }
}

ValueId place_among(Builder& b, const Tensor& keys, ValueId wanted) {
  std::vector<int64_t> places(keys.size());
  std::iota(places.begin(), places.end(), 0);
  return b.add(TableLookup{std::make_shared<Table>(keys, Tensor::of(places))},
               {wanted, b.constant(Tensor::scalar(keys.size()))});
}

}  // namespace nnferry
