#include <algorithm>

#include "boundary.h"

using namespace nnferry;
using namespace nnferry::tensorflow;

void TF_StringInit(TF_TString* cell) { TF_TString_Init(cell); }
void TF_StringCopy(TF_TString* cell, const char* text, size_t size) { TF_TString_Copy(cell, text, size); }
void TF_StringAssignView(TF_TString* cell, const char* text, size_t size) { TF_TString_AssignView(cell, text, size); }
const char* TF_StringGetDataPointer(const TF_TString* cell) { return TF_TString_GetDataPointer(cell); }
TF_TString_Type TF_StringGetType(const TF_TString* cell) { return TF_TString_GetType(cell); }
size_t TF_StringGetSize(const TF_TString* cell) { return TF_TString_GetSize(cell); }
size_t TF_StringGetCapacity(const TF_TString* cell) { return TF_TString_GetCapacity(cell); }
void TF_StringDealloc(TF_TString* cell) { TF_TString_Dealloc(cell); }

size_t TF_StringEncodedSize(size_t size) {
  size_t total = size + 1;
  while ((size >>= 7) > 0) ++total;
  return total;
}

size_t TF_StringEncode(const char* text, size_t size, char* encoded, size_t room, TF_Status* status) {
  return guarded(status, [&] {
    const size_t total = TF_StringEncodedSize(size);
    if (total < size || total > room)
      throw Error("the encoded string does not fit; TF_StringEncodedSize tells its size");
    size_t rest = size;
    for (; rest > 127; rest >>= 7) *encoded++ = static_cast<char>(rest | 128);
    *encoded++ = static_cast<char>(rest);
    std::copy_n(text, size, encoded);
    return total;
  });
}

size_t TF_StringDecode(const char* encoded, size_t available, const char** text, size_t* size, TF_Status* status) {
  return guarded(status, [&] {
    size_t length = 0, read = 0;
    for (bool more = true; more; ++read) {
      if (read == std::min<size_t>(available, 9)) throw Error("the length of the encoded string is damaged");
      length |= static_cast<size_t>(encoded[read] & 127) << 7 * read;
      more = (encoded[read] & 128) != 0;
    }
    if (length > available - read) throw Error("the encoded string is truncated");
    *text = encoded + read;
    *size = length;
    return read + length;
  });
}
