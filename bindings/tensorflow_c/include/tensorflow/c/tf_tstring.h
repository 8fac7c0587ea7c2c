#ifndef TENSORFLOW_C_TF_TSTRING_H_
#define TENSORFLOW_C_TF_TSTRING_H_

#include "tensorflow/c/c_api_macros.h"
#include "tensorflow/c/tf_tensor.h"
#include "tensorflow/core/platform/ctstring.h"

#ifdef __cplusplus
extern "C" {
#endif

// The inline functions of ctstring.h, for languages that cannot include it.
TF_CAPI_EXPORT void TF_StringInit(TF_TString* cell);
TF_CAPI_EXPORT void TF_StringCopy(TF_TString* cell, const char* text, size_t size);
TF_CAPI_EXPORT void TF_StringAssignView(TF_TString* cell, const char* text, size_t size);
TF_CAPI_EXPORT const char* TF_StringGetDataPointer(const TF_TString* cell);
TF_CAPI_EXPORT TF_TString_Type TF_StringGetType(const TF_TString* cell);
TF_CAPI_EXPORT size_t TF_StringGetSize(const TF_TString* cell);
TF_CAPI_EXPORT size_t TF_StringGetCapacity(const TF_TString* cell);
TF_CAPI_EXPORT void TF_StringDealloc(TF_TString* cell);

// TensorFlow 1's encoding of one string: its length as a varint, and its bytes. No tensor here has that layout.
TF_CAPI_EXPORT size_t TF_StringEncodedSize(size_t size);
// These two return how many encoded bytes they wrote or read.
TF_CAPI_EXPORT size_t TF_StringEncode(const char* text, size_t size, char* encoded, size_t room, TF_Status* status);
TF_CAPI_EXPORT size_t TF_StringDecode(const char* encoded, size_t available, const char** text, size_t* size,
                                      TF_Status* status);

#ifdef __cplusplus
}
#endif

#endif
