// PHP's lists and maps as arguments and results. Elements are checked strictly: an int is no float.
#pragma once

#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include "binding.h"
#include "nnferry/tensor.h"

namespace nnferry::php {

/// The results of `convert` on each element, in order.
template <class Convert>
auto map_values(HashTable* array, Convert convert) {
  std::vector<std::invoke_result_t<Convert, zval*>> results;
  results.reserve(zend_hash_num_elements(array));
  zval* element = nullptr;
  ZEND_HASH_FOREACH_VAL(array, element) {
    ZVAL_DEREF(element);
    results.push_back(convert(element));
  }
  ZEND_HASH_FOREACH_END();
  return results;
}

/// Calls visit(key, value). PHP turns a key such as "12" into a number, and here it is text again.
void for_each_entry(HashTable* array, const std::function<void(const std::string&, zval*)>& visit);

// `what` is the name of the argument, for messages.
std::vector<int64_t> integers(HashTable* array, const std::string& what);
std::vector<std::string> strings(HashTable* array, const std::string& what);
/// Strings without NULs.
std::vector<std::string> names(HashTable* array, const std::string& what);
/// Integers and floats alike.
std::vector<float> numbers(HashTable* array, const std::string& what);
/// Sizes, of which null and -1 are open.
Shape open_shape(HashTable* array, const std::string& what);

/// The type of an element, or a BadArgument that says "`what` must be array of `kind`".
void expect_element(bool holds, const std::string& what, const char* kind);
void expect_no_nul(std::string_view text, const std::string& what);
DataType checked_dtype(zend_long number, const char* what = "dtype");

/// A list with null for each open size, or null for no shape.
void write_shape(zval* target, const std::optional<Shape>& shape);
void write_strings(zval* target, const std::vector<std::string>& texts);

}  // namespace nnferry::php
