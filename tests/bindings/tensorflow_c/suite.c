// usage: suite FOLDER [TEST]
#include "suite.h"

#include <math.h>

enum { kRoom = 256 };

TF_Status* status;
TF_Graph* graph;
bool is_nnferry;

static struct {
  const char* name;
  void (*run)(void);
} tests[kRoom];
static TF_Tensor* tensors[kRoom];
static TF_Session* sessions[kRoom];
static int test_count, tensor_count, session_count, failures;
static const char* folder;

void add_test(const char* name, void (*test)(void)) {
  tests[test_count].name = name;
  tests[test_count++].run = test;
}

void check(bool holds, const char* what, const char* file, int line) {
  if (holds) return;
  printf("%s:%d: failed: %s\n  the status is %d: %s\n", file, line, what, TF_GetCode(status), TF_Message(status));
  ++failures;
}

TF_Tensor* kept(TF_Tensor* tensor) {
  if (tensor_count == kRoom) abort();
  return tensors[tensor_count++] = tensor;
}

TF_Tensor* tensor_of(TF_DataType dtype, const int64_t* dims, int rank, const void* elements) {
  size_t bytes = dtype == TF_STRING ? sizeof(TF_TString) : TF_DataTypeSize(dtype);
  for (int i = 0; i < rank; ++i) bytes *= dims[i];
  TF_Tensor* tensor = TF_AllocateTensor(dtype, dims, rank, bytes);
  memcpy(TF_TensorData(tensor), elements, bytes);
  return kept(tensor);
}

TF_Tensor* floats(const int64_t* dims, int rank, const float* values, int count) {
  TF_Tensor* tensor = tensor_of(TF_FLOAT, dims, rank, values);
  CHECK(TF_TensorElementCount(tensor) == count);
  return tensor;
}

TF_Tensor* scalar(float value) { return tensor_of(TF_FLOAT, DIMS(), &value); }
TF_Tensor* integer(int32_t value) { return tensor_of(TF_INT32, DIMS(), &value); }

TF_Tensor* string(const char* text) {
  TF_TString cell;
  TF_StringInit(&cell);
  TF_StringAssignView(&cell, text, strlen(text));
  return tensor_of(TF_STRING, DIMS(), &cell);
}

bool holds(const TF_Tensor* tensor, const float* values, int count) {
  if (!tensor || TF_TensorType(tensor) != TF_FLOAT || TF_TensorElementCount(tensor) != count) return false;
  for (int i = 0; i < count; ++i) {
    if (!(fabsf(((const float*)TF_TensorData(tensor))[i] - values[i]) <= 1e-5f)) return false;
  }
  return true;
}

bool holds_text(const TF_Tensor* tensor, const char* text) {
  if (!tensor || TF_TensorType(tensor) != TF_STRING) return false;
  const TF_TString* cell = TF_TensorData(tensor);
  const size_t size = TF_TString_GetSize(cell);
  return size == strlen(text) && memcmp(TF_TString_GetDataPointer(cell), text, size) == 0;
}

TF_Output finish(TF_OperationDescription* description) {
  return (TF_Output){TF_FinishOperation(description, status), 0};
}
TF_Output named(const char* name) { return (TF_Output){TF_GraphOperationByName(graph, name), 0}; }

TF_Output placeholder(TF_Graph* in, const char* name, TF_DataType dtype, const int64_t* dims, int rank) {
  TF_OperationDescription* description = TF_NewOperation(in, "Placeholder", name);
  TF_SetAttrType(description, "dtype", dtype);
  TF_SetAttrShape(description, "shape", dims, rank);
  return finish(description);
}

TF_Output constant(TF_Graph* in, const char* name, TF_Tensor* value) {
  TF_OperationDescription* description = TF_NewOperation(in, "Const", name);
  TF_SetAttrType(description, "dtype", TF_TensorType(value));
  TF_SetAttrTensor(description, "value", value, status);
  return finish(description);
}

TF_OperationDescription* describe(TF_Graph* in, const char* op, const char* name, TF_Output a, TF_Output b) {
  TF_OperationDescription* description = TF_NewOperation(in, op, name);
  if (a.oper) TF_AddInput(description, a);
  if (b.oper) TF_AddInput(description, b);
  return description;
}

TF_Output apply(TF_Graph* in, const char* op, const char* name, TF_Output a, TF_Output b) {
  return finish(describe(in, op, name, a, b));
}

bool has_shape(TF_Output output, const int64_t* dims, int rank) {
  int64_t found[8];
  if (!output.oper || TF_GraphGetTensorNumDims(graph, output, status) != rank) return false;
  if (rank <= 0) return true;
  TF_GraphGetTensorShape(graph, output, found, rank, status);
  return memcmp(found, dims, rank * sizeof(int64_t)) == 0;
}

TF_Session* open_session(void) {
  TF_SessionOptions* options = TF_NewSessionOptions();
  TF_Session* session = sessions[session_count++] = TF_NewSession(graph, options, status);
  TF_DeleteSessionOptions(options);
  return session;
}

TF_Tensor* fetch(TF_Session* session, TF_Output output, TF_Output input, TF_Tensor* value) {
  TF_Tensor* result = NULL;
  TF_SessionRun(session, NULL, &input, &value, value != NULL, &output, &result, 1, NULL, 0, NULL, status);
  return kept(result);
}

void execute(TF_Session* session, TF_Output target, TF_Output input, TF_Tensor* value) {
  const TF_Operation* operation = target.oper;
  TF_SessionRun(session, NULL, &input, &value, value != NULL, NULL, NULL, 0, &operation, 1, NULL, status);
}

const char* path_of(const char* file) {
  static char path[4096];
  snprintf(path, sizeof(path), "%s/%s", folder, file);
  return path;
}

void import_bytes(TF_Buffer* bytes, const char* prefix) {
  TF_ImportGraphDefOptions* options = TF_NewImportGraphDefOptions();
  TF_ImportGraphDefOptionsSetPrefix(options, prefix);
  TF_GraphImportGraphDef(graph, bytes, options, status);
  TF_DeleteImportGraphDefOptions(options);
}

void import_file(const char* file) {
  static char bytes[1 << 20];
  FILE* stream = fopen(path_of(file), "rb");
  import_bytes(&(TF_Buffer){bytes, fread(bytes, 1, sizeof(bytes), stream), NULL}, "");
  fclose(stream);
  memset(bytes, 0xee, sizeof(bytes));
}

int main(int argc, char** argv) {
  setvbuf(stdout, NULL, _IOLBF, 0);
  folder = argv[1];
  is_nnferry = strstr(TF_Version(), "nnferry") != NULL;
  for (int i = 0; i < test_count; ++i) {
    if (argc > 2 && strcmp(argv[2], tests[i].name) != 0) continue;
    printf("%s\n", tests[i].name);
    status = TF_NewStatus();
    graph = TF_NewGraph();
    tests[i].run();
    TF_DeleteGraph(graph);
    while (session_count > 0) TF_DeleteSession(sessions[--session_count], status);
    while (tensor_count > 0) TF_DeleteTensor(tensors[--tensor_count]);
    TF_DeleteStatus(status);
  }
  printf("%d tests and %d failures on %s\n", test_count, failures, TF_Version());
  return failures > 0;
}
