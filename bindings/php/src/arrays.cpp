#include "arrays.h"

#include <algorithm>
#include <bit>
#include <span>
#include <string>
#include <type_traits>

namespace nnferry::php {
namespace {

/// TensorFlow's own limit. It also ends a list that contains itself.
constexpr size_t kMostAxes = 254;

bool is_complex(DataType dtype) { return dtype == DataType::Complex64 || dtype == DataType::Complex128; }
DataType part_of(DataType complex) { return complex == DataType::Complex64 ? DataType::Float32 : DataType::Float64; }

/// Goes by the first element at each depth.
Shape apparent_shape(zval* values, const std::string& what) {
  Shape shape;
  while (values != nullptr && Z_TYPE_P(values) == IS_ARRAY) {
    if (shape.size() == kMostAxes) throw BadArgument(what + " is nested more than 254 deep");
    shape.push_back(zend_hash_num_elements(Z_ARRVAL_P(values)));
    values = zend_hash_index_find_deref(Z_ARRVAL_P(values), 0);
  }
  return shape;
}

/// Copies nested lists into elements of the type T.
template <class T>
class Reader {
 public:
  Reader(const Shape& shape, DataType dtype, const std::string& what, std::span<T> elements)
      : shape_(shape), dtype_(dtype), what_(what), next_(elements.data()) {}

  void read(zval* value) {
    ZVAL_DEREF(value);
    if (place_.size() < shape_.size()) return read_list(value);
    if (!take(value)) reject(std::string("is of type ") + zend_zval_type_name(value) + ", which " + wish());
  }

 private:
  void read_list(zval* value) {
    const int64_t size = shape_[place_.size()];
    if (Z_TYPE_P(value) != IS_ARRAY || zend_hash_num_elements(Z_ARRVAL_P(value)) != size)
      reject("must be a list of " + std::to_string(size) + ", like the first at its depth");
    if (!zend_array_is_list(Z_ARRVAL_P(value))) reject("has keys other than 0, 1, 2...; use array_values()");
    place_.push_back(0);
    const bool holds_elements = place_.size() == shape_.size();
    zval* element = nullptr;
    ZEND_HASH_FOREACH_VAL(Z_ARRVAL_P(value), element) {
      if (!holds_elements || !take(element)) read(element);
      ++place_.back();
    }
    ZEND_HASH_FOREACH_END();
    place_.pop_back();
  }

  bool take(const zval* value) {
    const int type = Z_TYPE_P(value);
    if constexpr (std::is_same_v<T, std::string>) {
      if (type != IS_STRING) return false;
      *next_++ = view(Z_STR_P(value));
    } else if constexpr (std::is_same_v<T, bool>) {
      if (type != IS_TRUE && type != IS_FALSE) return false;
      *next_++ = type == IS_TRUE;
    } else if (std::is_floating_point_v<T> && type == IS_DOUBLE) {
      *next_++ = static_cast<T>(Z_DVAL_P(value));
    } else {
      if (type != IS_LONG) return false;
      *next_++ = static_cast<T>(Z_LVAL_P(value));
    }
    return true;
  }

  std::string wish() const { return "a tensor of " + to_string(dtype_) + " does not take"; }

  [[noreturn]] void reject(const std::string& fact) const {
    std::string place = what_;
    for (const int64_t index : place_) place += "[" + std::to_string(index) + "]";
    throw BadArgument(place + " " + fact);
  }

  const Shape& shape_;
  const DataType dtype_;
  const std::string& what_;
  T* next_;
  Shape place_;
};

template <class T>
Tensor read_as(zval* values, DataType dtype, const std::string& what) {
  const Shape shape = apparent_shape(values, what);
  expect_room(shape, sizeof(T));
  if constexpr (std::is_same_v<T, std::string>) {
    Tensor tensor(dtype, shape);
    Reader<T>(shape, dtype, what, tensor.strings()).read(values);
    return tensor;
  } else {
    Tensor tensor(data_type_of<T>, shape);
    Reader<T>(shape, dtype, what, tensor.values<T>()).read(values);
    return tensor;
  }
}

Tensor narrowed(const Tensor& wide, DataType dtype, const std::string& what) {
  Tensor narrow = wide.converted(dtype);
  const Tensor back = narrow.converted(DataType::Int64);
  const std::span<const int64_t> given = wide.values<const int64_t>(), kept = back.values<const int64_t>();
  for (size_t i = 0; i < given.size(); ++i) {
    if (given[i] != kept[i] || (dtype == DataType::UInt64 && given[i] < 0))
      throw BadArgument(what + " holds " + std::to_string(given[i]) + ", which does not fit " + to_string(dtype));
  }
  return narrow;
}

Tensor paired(const Tensor& parts, DataType complex, const std::string& what) {
  Shape shape = parts.shape();
  if (shape.empty() || shape.back() != 2) throw BadArgument(what + " must hold each complex number as a list of 2");
  shape.pop_back();
  return {complex, shape, parts.buffer()};
}

void write_element(zval* target, float value) { ZVAL_DOUBLE(target, value); }
void write_element(zval* target, double value) { ZVAL_DOUBLE(target, value); }
void write_element(zval* target, int64_t value) { ZVAL_LONG(target, value); }
void write_element(zval* target, uint8_t truth) { ZVAL_BOOL(target, truth != 0); }
void write_element(zval* target, const std::string& text) { ZVAL_STRINGL_FAST(target, text.data(), text.size()); }

template <class T>
void write_nested(zval* target, std::span<const int64_t> shape, const T*& next) {
  if (shape.empty()) return write_element(target, *next++);
  array_init_size(target, shape[0]);
  zend_hash_real_init_packed(Z_ARRVAL_P(target));
  ZEND_HASH_FILL_PACKED(Z_ARRVAL_P(target)) {
    for (int64_t i = 0; i < shape[0]; ++i) {
      zval element;
      shape.size() == 1 ? write_element(&element, *next++) : write_nested(&element, shape.subspan(1), next);
      ZEND_HASH_FILL_ADD(&element);
    }
  }
  ZEND_HASH_FILL_END();
}

/// The least that nested lists take of PHP's heap, which rounds the room in each up to a power of two.
double bytes_as_lists(const Shape& shape) {
  double lists = 1, bytes = 0;
  for (const uint64_t size : shape) {
    bytes += lists * (sizeof(HashTable) + sizeof(zval) * std::bit_ceil(std::max<uint64_t>(size, HT_MIN_SIZE)));
    lists *= size;
  }
  return bytes;
}

template <class T>
void write_as(zval* target, const Tensor& tensor) {
  const T* next = reinterpret_cast<const T*>(tensor.buffer().data());
  double bytes = bytes_as_lists(tensor.shape());
  if constexpr (std::is_same_v<T, std::string>) {
    next = tensor.strings().data();
    for (const std::string& text : tensor.strings()) bytes += text.size();
  }
  expect_heap_room(bytes);
  allocating([&] { write_nested(target, tensor.shape(), next); });
}

}  // namespace

void expect_room(const Shape& shape, size_t bytes_each) {
  if (shape.size() > kMostAxes) throw BadArgument("a tensor has at most 254 axes");
  const int64_t count = element_count(shape);
  if (PG(memory_limit) > 0 && static_cast<size_t>(count) > PG(memory_limit) / bytes_each)
    throw Failure(TF_RESOURCE_EXHAUSTED, "a tensor of the shape " + to_string(shape) + " is larger than memory_limit");
}

void expect_heap_room(double bytes) {
  if (PG(memory_limit) > 0 && bytes + zend_memory_usage(false) > PG(memory_limit))
    throw Failure(TF_RESOURCE_EXHAUSTED, "a copy of the tensor does not fit in memory_limit");
}

Tensor from_array(zval* values, DataType dtype, const std::string& what) {
  if (is_complex(dtype)) return paired(from_array(values, part_of(dtype), what), dtype, what);
  if (dtype == DataType::String) return read_as<std::string>(values, dtype, what);
  if (dtype == DataType::Bool) return read_as<bool>(values, dtype, what);
  if (dtype == DataType::Float32) return read_as<float>(values, dtype, what);
  if (is_float(dtype)) return read_as<double>(values, dtype, what).converted(dtype);
  if (element_size(dtype) == 0) throw BadArgument("a tensor of " + to_string(dtype) + " cannot be made of " + what);
  return narrowed(read_as<int64_t>(values, dtype, what), dtype, what);
}

void to_array(zval* target, const Tensor& tensor) {
  const DataType dtype = tensor.dtype();
  Shape shape = tensor.shape();
  if (shape.size() > kMostAxes || std::ranges::any_of(shape, [](int64_t size) { return size >= HT_MAX_SIZE; }))
    throw Failure(TF_RESOURCE_EXHAUSTED, "no PHP array has the shape " + to_string(shape) + "; use toBytes()");
  if (is_complex(dtype)) {
    shape.push_back(2);
    return to_array(target, {part_of(dtype), shape, tensor.buffer()});
  }
  if (dtype == DataType::String) return write_as<std::string>(target, tensor);
  if (dtype == DataType::Bool) return write_as<uint8_t>(target, tensor);
  if (dtype == DataType::Float32) return write_as<float>(target, tensor);
  if (is_float(dtype)) return write_as<double>(target, tensor.converted(DataType::Float64));
  if (element_size(dtype) == 0)
    throw Failure(TF_INVALID_ARGUMENT, "a tensor of " + to_string(dtype) + " has no values");
  const Tensor stored = Tensor(dtype, shape, tensor.buffer()).converted(DataType::Int64);
  if (dtype == DataType::UInt64 && std::ranges::any_of(stored.values<int64_t>(), [](int64_t x) { return x < 0; }))
    throw Failure(TF_OUT_OF_RANGE, "the tensor holds a number above PHP_INT_MAX; use toBytes()");
  write_as<int64_t>(target, stored);
}

}  // namespace nnferry::php
