// Statuses, buffers and the version.
#include <cstdlib>
#include <memory>
#include <new>

#include "boundary.h"

namespace nnferry::tensorflow {

void report_exception(TF_Status& status) noexcept {
  try {
    throw;
  } catch (const Failure& failure) {
    TF_SetStatus(&status, static_cast<TF_Code>(failure.code()), failure.what());
  } catch (const Unsupported& refusal) {
    TF_SetStatus(&status, TF_UNIMPLEMENTED, refusal.what());
  } catch (const Error& error) {
    TF_SetStatus(&status, TF_INVALID_ARGUMENT, error.what());
  } catch (const std::bad_alloc&) {
    TF_SetStatus(&status, TF_RESOURCE_EXHAUSTED, "out of memory");
  } catch (const std::exception& error) {
    TF_SetStatus(&status, TF_INTERNAL, error.what());
  }
}

void fill(TF_Buffer* buffer, std::string_view bytes) {
  if (buffer->data != nullptr) throw Error("the output buffer is not empty; pass one from TF_NewBuffer");
  void* copy = std::malloc(bytes.size() + 1);
  if (copy == nullptr) throw std::bad_alloc();
  bytes.copy(static_cast<char*>(copy), bytes.size());
  *buffer = {copy, bytes.size(), [](void* data, size_t /*length*/) { std::free(data); }};
}

TF_Buffer* new_buffer(std::string_view bytes) {
  auto buffer = std::make_unique<TF_Buffer>();
  fill(buffer.get(), bytes);
  return buffer.release();
}

}  // namespace nnferry::tensorflow

using namespace nnferry::tensorflow;

const char* TF_Version() { return TENSORFLOW_VERSION; }

TF_Status* TF_NewStatus() { return new (std::nothrow) TF_Status; }
void TF_DeleteStatus(TF_Status* status) { delete status; }
TF_Code TF_GetCode(const TF_Status* status) { return status->code; }
const char* TF_Message(const TF_Status* status) { return status->message.c_str(); }

void TF_SetStatus(TF_Status* status, TF_Code code, const char* message) {
  status->code = static_cast<unsigned>(code) <= TF_UNAUTHENTICATED ? code : TF_UNKNOWN;
  try {
    status->message = code == TF_OK || message == nullptr ? "" : message;
  } catch (const std::bad_alloc&) {
    status->message.clear();
  }
}

TF_Buffer* TF_NewBuffer() { return new (std::nothrow) TF_Buffer{}; }
TF_Buffer TF_GetBuffer(TF_Buffer* buffer) { return *buffer; }

TF_Buffer* TF_NewBufferFromString(const void* bytes, size_t length) {
  return unreported([&] { return new_buffer(bytes_of(bytes, length)); });
}

void TF_DeleteBuffer(TF_Buffer* buffer) {
  if (buffer != nullptr && buffer->data_deallocator != nullptr) {
    buffer->data_deallocator(const_cast<void*>(buffer->data), buffer->length);
  }
  delete buffer;
}
