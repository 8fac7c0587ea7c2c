#ifndef TENSORFLOW_CORE_PLATFORM_CTSTRING_H_
#define TENSORFLOW_CORE_PLATFORM_CTSTRING_H_

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

// NOLINTBEGIN(modernize-use-nullptr): this is C

typedef enum TF_TString_Type {
  TF_TSTR_SMALL = 0,   // The text lies in the cell.
  TF_TSTR_LARGE = 1,   // It lies in a block from malloc, which the cell owns.
  TF_TSTR_OFFSET = 2,  // It lies at a distance from the cell.
  TF_TSTR_VIEW = 3,    // It lies in memory that the cell does not own.
  TF_TSTR_TYPE_MASK = 3,
} TF_TString_Type;

enum { TF_TString_SmallCapacity = 22 };

// A string of any bytes, in a cell of 24. Each `size` is four times the length plus the type, in little-endian order.
// All zeros are the empty string.
typedef struct TF_TString {
  union {
    struct {
      uint8_t size;
      char str[TF_TString_SmallCapacity + 1];
    } smll;
    struct {
      size_t size;
      size_t cap;
      char* ptr;
    } large;
    struct {
      uint32_t size;
      uint32_t offset;
      uint32_t count;
    } offset;
    struct {
      size_t size;
      const char* ptr;
    } view;
  } u;
} TF_TString;

static inline void TF_TString_Init(TF_TString* cell) { memset(cell, 0, sizeof(*cell)); }

static inline TF_TString_Type TF_TString_GetType(const TF_TString* cell) {
  return (TF_TString_Type)(cell->u.smll.size & TF_TSTR_TYPE_MASK);
}

static inline void TF_TString_Dealloc(TF_TString* cell) {
  if (TF_TString_GetType(cell) == TF_TSTR_LARGE) free(cell->u.large.ptr);
  TF_TString_Init(cell);
}

static inline size_t TF_TString_GetSize(const TF_TString* cell) {
  const TF_TString_Type type = TF_TString_GetType(cell);
  if (type == TF_TSTR_SMALL) return cell->u.smll.size / 4;
  return type == TF_TSTR_OFFSET ? cell->u.offset.size / 4 : cell->u.large.size / 4;
}

// 0 for a cell that does not own its text.
static inline size_t TF_TString_GetCapacity(const TF_TString* cell) {
  if (TF_TString_GetType(cell) == TF_TSTR_SMALL) return TF_TString_SmallCapacity;
  return TF_TString_GetType(cell) == TF_TSTR_LARGE ? cell->u.large.cap : 0;
}

static inline const char* TF_TString_GetDataPointer(const TF_TString* cell) {
  const TF_TString_Type type = TF_TString_GetType(cell);
  if (type == TF_TSTR_SMALL) return cell->u.smll.str;
  if (type == TF_TSTR_LARGE) return cell->u.large.ptr;
  return type == TF_TSTR_VIEW ? cell->u.view.ptr : (const char*)cell + cell->u.offset.offset;
}

// Makes the cell own `size` bytes and a NUL behind them. They start with its text so far. Aborts without memory.
static inline char* TF_TString_ResizeUninitialized(TF_TString* cell, size_t size) {
  const size_t old_size = TF_TString_GetSize(cell), kept = old_size < size ? old_size : size;
  const int is_large = size > TF_TString_SmallCapacity;
  TF_TString next;
  char* text = next.u.smll.str;
  TF_TString_Init(&next);
  next.u.smll.size = (uint8_t)(size * 4);
  if (is_large) {
    next.u.large.size = size * 4 + TF_TSTR_LARGE;
    next.u.large.cap = size | 15;
    text = next.u.large.ptr = (char*)malloc(next.u.large.cap + 1);
    if (text == NULL) abort();
  }
  if (kept > 0) memcpy(text, TF_TString_GetDataPointer(cell), kept);
  text[size] = 0;
  TF_TString_Dealloc(cell);
  *cell = next;
  return is_large ? cell->u.large.ptr : cell->u.smll.str;
}

static inline char* TF_TString_Resize(TF_TString* cell, size_t size, char filler) {
  const size_t old_size = TF_TString_GetSize(cell);
  char* text = TF_TString_ResizeUninitialized(cell, size);
  if (size > old_size) memset(text + old_size, filler, size - old_size);
  return text;
}

static inline char* TF_TString_GetMutableDataPointer(TF_TString* cell) {
  if (TF_TString_GetCapacity(cell) == 0) return TF_TString_ResizeUninitialized(cell, TF_TString_GetSize(cell));
  return TF_TString_GetType(cell) == TF_TSTR_LARGE ? cell->u.large.ptr : cell->u.smll.str;
}

static inline void TF_TString_AssignView(TF_TString* cell, const char* text, size_t size) {
  TF_TString_Dealloc(cell);
  cell->u.view.size = size * 4 + TF_TSTR_VIEW;
  cell->u.view.ptr = text;
}

static inline void TF_TString_Copy(TF_TString* cell, const char* text, size_t size) {
  TF_TString copy;
  TF_TString_Init(&copy);
  TF_TString_AssignView(&copy, text, size);
  TF_TString_ResizeUninitialized(&copy, size);
  TF_TString_Dealloc(cell);
  *cell = copy;
}

static inline void TF_TString_AppendN(TF_TString* cell, const char* text, size_t size) {
  const size_t old_size = TF_TString_GetSize(cell);
  if (size > 0) memcpy(TF_TString_ResizeUninitialized(cell, old_size + size) + old_size, text, size);
}

static inline void TF_TString_Append(TF_TString* cell, const TF_TString* other) {
  TF_TString_AppendN(cell, TF_TString_GetDataPointer(other), TF_TString_GetSize(other));
}

static inline void TF_TString_Assign(TF_TString* cell, const TF_TString* other) {
  TF_TString_Copy(cell, TF_TString_GetDataPointer(other), TF_TString_GetSize(other));
}

// NOLINTEND(modernize-use-nullptr)

#ifdef __cplusplus
}
#endif

#endif
