#include "values.h"

namespace nnferry::php {

void for_each_entry(HashTable* array, const std::function<void(const std::string&, zval*)>& visit) {
  zend_ulong index = 0;
  zend_string* key = nullptr;
  zval* value = nullptr;
  ZEND_HASH_FOREACH_KEY_VAL(array, index, key, value) {
    ZVAL_DEREF(value);
    visit(key != nullptr ? std::string(view(key)) : std::to_string(static_cast<zend_long>(index)), value);
  }
  ZEND_HASH_FOREACH_END();
}

void expect_element(bool holds, const std::string& what, const char* kind) {
  if (!holds) throw BadArgument(what + " must be array of " + kind);
}

void expect_no_nul(std::string_view text, const std::string& what) {
  if (text.find('\0') != std::string_view::npos) throw BadArgument(what + " must not contain any null bytes");
}

std::vector<int64_t> integers(HashTable* array, const std::string& what) {
  return map_values(array, [&](zval* element) -> int64_t {
    expect_element(Z_TYPE_P(element) == IS_LONG, what, "integer");
    return Z_LVAL_P(element);
  });
}

std::vector<std::string> strings(HashTable* array, const std::string& what) {
  return map_values(array, [&](zval* element) {
    expect_element(Z_TYPE_P(element) == IS_STRING, what, "string");
    return std::string(view(Z_STR_P(element)));
  });
}

std::vector<std::string> names(HashTable* array, const std::string& what) {
  std::vector<std::string> texts = strings(array, what);
  for (const std::string& text : texts) expect_no_nul(text, what);
  return texts;
}

std::vector<float> numbers(HashTable* array, const std::string& what) {
  return map_values(array, [&](zval* element) {
    expect_element(Z_TYPE_P(element) == IS_LONG || Z_TYPE_P(element) == IS_DOUBLE, what, "float");
    return static_cast<float>(zval_get_double(element));
  });
}

Shape open_shape(HashTable* array, const std::string& what) {
  return map_values(array, [&](zval* element) -> int64_t {
    if (Z_TYPE_P(element) == IS_NULL) return kOpen;
    expect_element(Z_TYPE_P(element) == IS_LONG && Z_LVAL_P(element) >= kOpen, what,
                   "sizes, with null or -1 for an open one");
    return Z_LVAL_P(element);
  });
}

DataType checked_dtype(zend_long number, const char* what) {
  if (number < TF_FLOAT || number > TF_RESOURCE) throw BadArgument(std::string(what) + " must be from 1 to 20");
  return static_cast<DataType>(number);
}

void write_shape(zval* target, const std::optional<Shape>& shape) {
  ZVAL_NULL(target);
  if (!shape) return;
  array_init(target);
  for (const int64_t size : *shape) size == kOpen ? add_next_index_null(target) : add_next_index_long(target, size);
}

void write_strings(zval* target, const std::vector<std::string>& texts) {
  array_init(target);
  for (const std::string& text : texts) add_next_index_stringl(target, text.data(), text.size());
}

}  // namespace nnferry::php
