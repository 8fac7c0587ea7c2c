// One suite for both libraries: TensorFlow's own says what is right.
#pragma once

#include <stdio.h>
#include <string.h>

#include "tensorflow/c/eager/c_api.h"

// Each test gets a status and an empty graph.
extern TF_Status* status;
extern TF_Graph* graph;
// False on TensorFlow's library. What only nnferry does is checked under it.
extern bool is_nnferry;

void add_test(const char* name, void (*test)(void));
void check(bool holds, const char* what, const char* file, int line);

#define TEST(name)                                                                     \
  static void name(void);                                                              \
  __attribute__((constructor)) static void add_##name(void) { add_test(#name, name); } \
  static void name(void)
#define CHECK(condition) check(condition, #condition, __FILE__, __LINE__)
#define CHECK_OK(call) ((void)(call), CHECK(TF_GetCode(status) == TF_OK))
// Some of TensorFlow's calls leave an earlier error in place, so this clears it.
#define CHECK_FAILS(call, code, words)                                                     \
  ((void)(call), CHECK(TF_GetCode(status) == (code) && strstr(TF_Message(status), words)), \
   TF_SetStatus(status, TF_OK, ""))
#define COUNT(...) ((int)(sizeof((double[]){0, ##__VA_ARGS__}) / sizeof(double)) - 1)

// Lists, as a pointer and a count.
#define DIMS(...) (int64_t[]){0, ##__VA_ARGS__} + 1, COUNT(__VA_ARGS__)
#define FLOATS(...) (float[]){__VA_ARGS__}, COUNT(__VA_ARGS__)
#define UNKNOWN_RANK NULL, -1

// The tensors live until the test ends.
TF_Tensor* kept(TF_Tensor* tensor);
TF_Tensor* tensor_of(TF_DataType dtype, const int64_t* dims, int rank, const void* elements);
TF_Tensor* floats(const int64_t* dims, int rank, const float* values, int count);
TF_Tensor* scalar(float value);
TF_Tensor* integer(int32_t value);
TF_Tensor* string(const char* text);
bool holds(const TF_Tensor* tensor, const float* values, int count);
bool holds_text(const TF_Tensor* tensor, const char* text);

TF_Output finish(TF_OperationDescription* description);
TF_Output named(const char* name);
TF_Output placeholder(TF_Graph* in, const char* name, TF_DataType dtype, const int64_t* dims, int rank);
TF_Output constant(TF_Graph* in, const char* name, TF_Tensor* value);
// With one input or two. The operation is NULL after a failure.
TF_OperationDescription* describe(TF_Graph* in, const char* op, const char* name, TF_Output a, TF_Output b);
TF_Output apply(TF_Graph* in, const char* op, const char* name, TF_Output a, TF_Output b);
static const TF_Output kNone = {NULL, 0};
bool has_shape(TF_Output output, const int64_t* dims, int rank);

// It lives until the test ends.
TF_Session* open_session(void);
// With at most one feed. NULL after a failure.
TF_Tensor* fetch(TF_Session* session, TF_Output output, TF_Output input, TF_Tensor* value);
void execute(TF_Session* session, TF_Output target, TF_Output input, TF_Tensor* value);

// In the folder that the program was given. The text is valid until the next call.
const char* path_of(const char* file);
void import_bytes(TF_Buffer* bytes, const char* prefix);
void import_file(const char* file);
