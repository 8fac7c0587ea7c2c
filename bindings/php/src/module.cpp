// What PHP loads: the classes, the setting, and the start and end of the process and of requests.
#include "binding.h"
#include "cache.h"

// These need php.h before them.
#include <zend_interfaces.h>
#include <ext/spl/spl_exceptions.h>
#include <ext/standard/info.h>

namespace nnferry::php {

struct BufferObject;
struct DescriptionObject;
struct GraphObject;
struct ModelObject;
struct OperationObject;
struct OptionsObject;
struct SessionObject;
struct StatusObject;
struct TensorObject;

// Inside the namespace, where the methods that it declares are defined.
#include <tensorflow_arginfo.h>

namespace {

ZEND_BEGIN_MODULE_GLOBALS(tensorflow)
zend_long cache_limit;
ZEND_END_MODULE_GLOBALS(tensorflow)

ZEND_DECLARE_MODULE_GLOBALS(tensorflow)

PHP_INI_BEGIN()
STD_PHP_INI_ENTRY("tensorflow.cache_limit", "256M", PHP_INI_SYSTEM, OnUpdateLongGEZero, cache_limit,
                  zend_tensorflow_globals, tensorflow_globals)
PHP_INI_END()

zend_result start_module([[maybe_unused]] int type, int module_number) {
  REGISTER_INI_ENTRIES();
  register_tensorflow_symbols(module_number);
  class_of<Failure> = register_class_TensorFlow_Exception(spl_ce_RuntimeException);
  class_of<BufferObject> = with_natives(register_class_TensorFlow_Buffer(zend_ce_stringable));
  class_of<DescriptionObject> = with_natives(register_class_TensorFlow_OperationDescription());
  class_of<GraphObject> = with_natives(register_class_TensorFlow_Graph());
  class_of<ModelObject> = with_natives(register_class_TensorFlow_Model());
  class_of<OperationObject> = with_natives(register_class_TensorFlow_Operation());
  class_of<OptionsObject> = with_natives(register_class_TensorFlow_SessionOptions());
  class_of<SessionObject> = with_natives(register_class_TensorFlow_Session());
  class_of<StatusObject> = with_natives(register_class_TensorFlow_Status());
  class_of<TensorObject> = with_natives(register_class_TensorFlow_Tensor());
  return SUCCESS;
}

zend_result stop_module([[maybe_unused]] int type, int module_number) {
  ModelCache::instance().clear();
  UNREGISTER_INI_ENTRIES();
  return SUCCESS;
}

/// All objects of the request are gone by now.
zend_result after_request() {
  ModelCache::instance().trim(cache_limit());
  return SUCCESS;
}

void describe_module(zend_module_entry* zend_module) {
  php_info_print_table_start();
  php_info_print_table_row(2, "TensorFlow Support", "enabled");
  php_info_print_table_row(2, "TensorFlow Module Version", zend_module->version);
  php_info_print_table_row(2, "TensorFlow Library", TF_Version());
  php_info_print_table_row(2, "Instruction Set", instruction_set().c_str());
  php_info_print_table_end();
  DISPLAY_INI_ENTRIES();
}

const zend_module_dep kDependencies[] = {ZEND_MOD_REQUIRED("spl") ZEND_MOD_END};
const std::string kVersion = version();

zend_module_entry tensorflow_module_entry = {
    STANDARD_MODULE_HEADER_EX,
    nullptr,  // settings, which start_module registers
    kDependencies,
    "tensorflow",
    nullptr,  // functions
    start_module,
    stop_module,
    nullptr,  // at the start of a request
    nullptr,  // at its end
    describe_module,
    kVersion.c_str(),
    ZEND_MODULE_GLOBALS(tensorflow),
    nullptr,  // to construct the globals
    nullptr,  // to destroy them
    after_request,
    STANDARD_MODULE_PROPERTIES_EX,
};

}  // namespace

size_t cache_limit() { return ZEND_MODULE_GLOBALS_ACCESSOR(tensorflow, cache_limit); }

ZEND_GET_MODULE(tensorflow)

}  // namespace nnferry::php
