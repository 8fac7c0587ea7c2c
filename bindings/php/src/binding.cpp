#include "binding.h"

#include <zend_exceptions.h>
#include <ext/spl/spl_exceptions.h>

#include <cstddef>
#include <exception>
#include <new>

#include "nnferry/error.h"

namespace nnferry::php {
namespace {

struct Instance {
  Native* native;
  zend_object object;  ///< Last, since the properties of a subclass follow it.
};

/// PHP is giving up the request.
struct Bailout {};

void free_instance(zend_object* object) {
  delete std::exchange(native_slot(object), nullptr);
  zend_object_std_dtor(object);
}

/// PHP's own comparison sees only properties, and would call all tensors equal.
int compare_instances(zval* left, zval* right) {
  ZEND_COMPARE_OBJECTS_FALLBACK(left, right);
  const Native *a = native_slot(Z_OBJ_P(left)), *b = native_slot(Z_OBJ_P(right));
  return a != nullptr && b != nullptr && a->identity() == b->identity() ? 0 : ZEND_UNCOMPARABLE;
}

zend_object* create_instance(zend_class_entry* entry) {
  static const zend_object_handlers handlers = [] {
    zend_object_handlers own = std_object_handlers;
    own.offset = offsetof(Instance, object);
    own.free_obj = free_instance;
    own.clone_obj = nullptr;
    own.compare = compare_instances;
    return own;
  }();
  auto* instance = static_cast<Instance*>(zend_object_alloc(sizeof(Instance), entry));
  instance->native = nullptr;
  zend_object_std_init(&instance->object, entry);
  object_properties_init(&instance->object, entry);
  instance->object.handlers = &handlers;
  return &instance->object;
}

/// False if PHP bailed out of `work`.
bool completes(const std::function<void()>& work, std::exception_ptr& thrown) {
  volatile bool completed = false;
  zend_try {
    try {
      work();
    } catch (...) {
      thrown = std::current_exception();
    }
    completed = true;
  }
  zend_end_try();
  return completed;
}

}  // namespace

zend_class_entry* with_natives(zend_class_entry* entry) {
  entry->create_object = create_instance;
  return entry;
}

Native*& native_slot(zend_object* object) {
  return reinterpret_cast<Instance*>(reinterpret_cast<char*>(object) - offsetof(Instance, object))->native;
}

void fail_unconstructed(const zend_object* object) {
  throw Failure(TF_FAILED_PRECONDITION, "this " + std::string(ZSTR_VAL(object->ce->name)) +
                                            " is empty: its constructor has not run, or failed");
}

void allocating(const std::function<void()>& work) {
  std::exception_ptr thrown;
  if (!completes(work, thrown)) throw Bailout();
  if (thrown) std::rethrow_exception(thrown);
}

void Call::guard(void (*body)(Call)) const {
  bool bails_out = false;
  try {
    body(*this);
  } catch (const Thrown&) {
    return;
  } catch (const Bailout&) {
    bails_out = true;
  } catch (const BadArgument& error) {
    zend_throw_exception(spl_ce_InvalidArgumentException, error.what(), 0);
  } catch (const Failure& error) {
    zend_throw_exception(class_of<Failure>, error.what(), error.code);
  } catch (const Unsupported& error) {
    zend_throw_exception(class_of<Failure>, error.what(), TF_UNIMPLEMENTED);
  } catch (const Error& error) {
    zend_throw_exception(class_of<Failure>, error.what(), TF_INVALID_ARGUMENT);
  } catch (const std::bad_alloc&) {
    zend_throw_exception(class_of<Failure>, "out of memory", TF_RESOURCE_EXHAUSTED);
  } catch (const std::exception& error) {
    zend_throw_exception(class_of<Failure>, error.what(), TF_INTERNAL);
  }
  if (bails_out) zend_bailout();
}

}  // namespace nnferry::php
