// What every class needs: C++ objects inside PHP's, arguments, and exceptions in both directions.
#pragma once

// Some of the functions of a thread-safe PHP are declared without this.
extern "C" {
#include <php.h>
}
#include <tensorflow/c/c_api.h>

#include <functional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

namespace nnferry::php {

/// Becomes a TensorFlow\Exception.
struct Failure : std::runtime_error {
  Failure(TF_Code status, const std::string& text) : runtime_error(text), code(status) {}
  TF_Code code;
};

/// Becomes an InvalidArgumentException.
struct BadArgument : std::runtime_error {
  using runtime_error::runtime_error;
};

/// PHP has an exception pending already.
struct Thrown {};

/// The C++ side of an object. None refers to a PHP value, so PHP may free objects in any order.
struct Native {
  virtual ~Native() = default;
  /// Objects of the same identity are ==.
  virtual const void* identity() const { return this; }
};

template <class T>
inline zend_class_entry* class_of = nullptr;

/// Gives a class's objects room for a Native, and forbids cloning them.
zend_class_entry* with_natives(zend_class_entry* entry);
/// Null until a constructor has succeeded.
Native*& native_slot(zend_object* object);
[[noreturn]] void fail_unconstructed(const zend_object* object);

template <class T>
T& native(zend_object* object) {
  Native* held = native_slot(object);
  if (held == nullptr) fail_unconstructed(object);
  return static_cast<T&>(*held);
}

/// Null if the value is of another class.
template <class T>
T* native_if(const zval* value) {
  if (Z_TYPE_P(value) != IS_OBJECT || !instanceof_function(Z_OBJCE_P(value), class_of<T>)) return nullptr;
  return &native<T>(Z_OBJ_P(value));
}

template <class T, class... Parts>
void make_object(zval* target, Parts&&... parts) {
  object_init_ex(target, class_of<T>);
  native_slot(Z_OBJ_P(target)) = new T(std::forward<Parts>(parts)...);
}

/// Past memory_limit, PHP leaves by longjmp, which would leak the C++ objects of a worker that lives on. This turns
/// that into unwinding for the callers of `work`, which itself must own nothing.
void allocating(const std::function<void()>& work);

inline std::string_view view(const zend_string* text) { return {ZSTR_VAL(text), ZSTR_LEN(text)}; }

/// A call from PHP to a method. The names of the members are those that PHP's macros expect.
struct Call {
  zend_execute_data* execute_data;
  zval* return_value;

  /// With the letters of zend_parse_parameters. "P" is a string without NULs, which can go to C.
  template <class... Targets>
  void parse(const char* letters, Targets... targets) const {
    if (zend_parse_parameters(ZEND_NUM_ARGS(), letters, targets...) == FAILURE) throw Thrown();
  }

  /// An argument of the type T|string, counted from 1.
  template <class T>
  void expect_string_or(zval* value, uint32_t place) const {
    zend_string* text = nullptr;
    if (native_if<T>(value) != nullptr || zend_parse_arg_str(value, &text, false, place)) return;
    if (EG(exception) == nullptr) {
      zend_argument_type_error(place, "must be of type %s|string, %s given", ZSTR_VAL(class_of<T>->name),
                               zend_zval_type_name(value));
    }
    throw Thrown();
  }

  template <class T>
  T& self() const {
    return native<T>(Z_OBJ_P(ZEND_THIS));
  }

  template <class T, class... Parts>
  void construct(Parts&&... parts) const {
    Native*& slot = native_slot(Z_OBJ_P(ZEND_THIS));
    if (slot != nullptr) throw Failure(TF_FAILED_PRECONDITION, "the object is constructed already; make a new one");
    slot = new T(std::forward<Parts>(parts)...);
  }

  void give(std::string_view text) const {
    allocating([&] { RETVAL_STRINGL_FAST(text.data(), text.size()); });
  }
  void give(zend_long number) const { RETVAL_LONG(number); }

  /// Runs the body of a method. No C++ exception gets past it.
  void guard(void (*body)(Call)) const;
};

/// Defines a method that the stub declares. Its body sees the Call as `call`.
#define METHOD(Class, name)                                                                         \
  static void Class##_##name(Call call);                                                            \
  ZEND_METHOD(TensorFlow_##Class, name) { Call{execute_data, return_value}.guard(Class##_##name); } \
  static void Class##_##name(Call call)

}  // namespace nnferry::php
