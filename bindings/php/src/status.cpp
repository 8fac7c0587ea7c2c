// TensorFlow\Status and TensorFlow\Buffer.
#include "status.h"

namespace nnferry::php {

void reporting_to(zval* status, const std::function<void()>& work) {
  if (status == nullptr) return work();
  auto& report = native<StatusObject>(Z_OBJ_P(status));
  try {
    work();
    report = {};
  } catch (const Failure& failure) {
    report.code = failure.code;
    report.message = failure.what();
  }
}

METHOD(Status, __construct) {
  call.parse("");
  call.construct<StatusObject>();
}

// Of every class that has one. Scripts can call it, so it frees nothing.
METHOD(Status, __destruct) { call.parse(""); }

METHOD(Status, setCode) {
  zend_long code = 0;
  zend_string* message = ZSTR_EMPTY_ALLOC();
  call.parse("l|S", &code, &message);
  auto& status = call.self<StatusObject>();
  status.code = code;
  status.message = view(message);
}

METHOD(Status, getCode) {
  call.parse("");
  call.give(call.self<StatusObject>().code);
}

METHOD(Status, getMessage) {
  call.parse("");
  call.give(call.self<StatusObject>().message);
}

METHOD(Buffer, __construct) {
  zend_string* bytes = nullptr;
  call.parse("|S!", &bytes);
  call.construct<BufferObject>(
      Handle<TF_Buffer>(bytes != nullptr ? TF_NewBufferFromString(ZSTR_VAL(bytes), ZSTR_LEN(bytes)) : TF_NewBuffer()));
}

METHOD(Buffer, __toString) {
  call.parse("");
  const TF_Buffer& buffer = *call.self<BufferObject>().buffer;
  call.give({static_cast<const char*>(buffer.data), buffer.length});
}

}  // namespace nnferry::php
