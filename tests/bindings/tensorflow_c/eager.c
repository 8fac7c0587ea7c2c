// Eager execution, as cppflow uses it.
#include "suite.h"

static TFE_Context* context;
static TFE_TensorHandle* handles[64];
static int handle_count;

static void begin(void) {
  TFE_ContextOptions* options = TFE_NewContextOptions();
  context = TFE_NewContext(options, status);
  TFE_DeleteContextOptions(options);
}

static void end(void) {
  while (handle_count > 0) TFE_DeleteTensorHandle(handles[--handle_count]);
  TFE_DeleteContext(context);
}

static TFE_TensorHandle* handle(TF_Tensor* tensor) {
  return handles[handle_count++] = TFE_NewTensorHandle(tensor, status);
}
static TF_Tensor* resolved(TFE_TensorHandle* value) {
  return value ? kept(TFE_TensorHandleResolve(value, status)) : NULL;
}

static TFE_Op* op_on(const char* name, TFE_TensorHandle* a, TFE_TensorHandle* b) {
  TFE_Op* op = TFE_NewOp(context, name, status);
  if (a) TFE_OpAddInput(op, a, status);
  if (b) TFE_OpAddInput(op, b, status);
  return op;
}

// Deletes the op. NULL if there is no result.
static TFE_TensorHandle* result_of(TFE_Op* op) {
  TFE_TensorHandle* results[2] = {NULL, NULL};
  int count = 2;
  TFE_Execute(op, results, &count, status);
  CHECK(TF_GetCode(status) != TF_OK || count == (results[0] != NULL));
  TFE_DeleteOp(op);
  return handles[handle_count++] = results[0];
}

TEST(handles_share_memory) {
  begin();
  TF_Tensor* tensor = floats(DIMS(1, 2), FLOATS(1, 2));
  TFE_TensorHandle *x = handle(tensor), *copy = handles[handle_count++] = TFE_TensorHandleCopySharingTensor(x, status);
  CHECK(TF_TensorData(resolved(copy)) == TF_TensorData(tensor) && TFE_TensorHandleDataType(x) == TF_FLOAT);
  CHECK(TFE_TensorHandleNumDims(x, status) == 2 && TFE_TensorHandleDim(x, 1, status) == 2 &&
        TFE_TensorHandleNumElements(x, status) == 2);
  TF_DeviceList* devices = TFE_ContextListDevices(context, status);
  const char* cpu = TF_DeviceListName(devices, 0, status);
  CHECK(strcmp(TFE_TensorHandleDeviceName(x, status), cpu) == 0 &&
        strcmp(TFE_TensorHandleBackingDeviceName(x, status), cpu) == 0);
  CHECK(holds(resolved(handles[handle_count++] = TFE_TensorHandleCopyToDevice(x, context, cpu, status)), FLOATS(1, 2)));
  CHECK_FAILS(TFE_TensorHandleCopyToDevice(x, context, "/device:GPU:0", status), TF_INVALID_ARGUMENT, "unknown device");
  TF_DeleteDeviceList(devices);
  end();
}

TEST(operators_run_one_by_one) {
  begin();
  TFE_TensorHandle* x = handle(floats(DIMS(2, 2), FLOATS(1, 2, 3, 4)));
  CHECK_FAILS(TFE_NewOp(context, "Nonsense", status), TF_NOT_FOUND, "neither a type of a primitive operation");
  CHECK(holds(resolved(result_of(op_on("Div", result_of(op_on("Add", x, x)), handle(scalar(4))))),
              FLOATS(0.5, 1, 1.5, 2)));
  CHECK_FAILS(result_of(op_on("Add", x, handle(floats(DIMS(3), FLOATS(1, 2, 3))))), TF_INVALID_ARGUMENT, "");
  CHECK_FAILS(result_of(op_on("Add", x, handle(integer(1)))), TF_INVALID_ARGUMENT, "");
  CHECK(holds(resolved(result_of(op_on("Sum", x, handle(integer(0))))), FLOATS(4, 6)));
  TFE_ContextClearCaches(context);
  CHECK(holds(resolved(result_of(op_on("Sum", x, handle(integer(1))))), FLOATS(3, 7)));
  TFE_Op* op = op_on("Shape", result_of(op_on("ExpandDims", x, handle(integer(0)))), NULL);
  TFE_OpSetAttrType(op, "out_type", TF_INT64);
  CHECK(strcmp(TFE_OpGetName(op, status), "Shape") == 0 && TFE_OpGetContext(op, status) == context);
  TFE_TensorHandle* shape = result_of(op);
  CHECK(memcmp(TF_TensorData(resolved(shape)), (int64_t[]){1, 2, 2}, 24) == 0);
  op = op_on("Fill", shape, handle(scalar(7)));
  TFE_OpSetAttrType(op, "index_type", TF_INT32);  // as cppflow does
  CHECK(holds(resolved(result_of(op)), FLOATS(7, 7, 7, 7)));
  op = op_on("Cast", result_of(op_on("ArgMax", x, handle(integer(1)))), NULL);
  TFE_OpSetAttrType(op, "DstT", TF_FLOAT);
  TFE_OpSetAttrBool(op, "Truncate", 0);
  CHECK(holds(resolved(result_of(op)), FLOATS(1, 1)));
  op = op_on("ConcatV2", NULL, NULL);
  TFE_OpAddInputList(op, (TFE_TensorHandle*[]){x, x}, 2, status);
  TFE_OpAddInput(op, handle(integer(1)), status);
  CHECK(holds(resolved(result_of(op)), FLOATS(1, 2, 1, 2, 3, 4, 3, 4)));
  end();
}

TEST(eager_variables_last) {
  begin();
  TFE_Op* op = op_on("VarHandleOp", NULL, NULL);
  TFE_OpSetAttrType(op, "dtype", TF_FLOAT);
  TFE_OpSetAttrShape(op, "shape", DIMS(), status);
  TFE_OpSetAttrString(op, "shared_name", "v", 1);
  TFE_TensorHandle *v = result_of(op), *two = handle(scalar(2));
  CHECK_OK(result_of(op_on("AssignVariableOp", v, two)));
  CHECK_OK(result_of(op_on("AssignAddVariableOp", v, two)));
  op = op_on("ReadVariableOp", v, NULL);
  TFE_OpSetAttrType(op, "dtype", TF_FLOAT);
  CHECK(holds(resolved(result_of(op)), FLOATS(4)));
  end();
}

static bool prints_as(TF_Tensor* tensor, const char* text) {
  TFE_Op* op = op_on("StringFormat", NULL, NULL);
  TFE_OpAddInputList(op, (TFE_TensorHandle*[]){handle(tensor)}, 1, status);
  TFE_OpSetAttrString(op, "template", "<%s>", 4);
  TFE_OpSetAttrInt(op, "summarize", 2);
  return holds_text(resolved(result_of(op)), text);
}

TEST(tensors_are_printed) {
  begin();
  CHECK(prints_as(scalar(0.1f), "<0.1>") && prints_as(integer(-3), "<-3>"));
  CHECK(prints_as(floats(DIMS(5), FLOATS(1 / 3.f, 1e10f, 0, 4, 5)), "<[0.333333343 1e+10 ... 4 5]>"));
  CHECK(prints_as(floats(DIMS(2, 1, 2), FLOATS(1, 2, 3, 4)), "<[[[1 2]]\n\n [[3 4]]]>"));
  CHECK(prints_as(floats(DIMS(5, 1), FLOATS(1, 2, 3, 4, 5)), "<[[1]\n [2]\n ...\n [4]\n [5]]>"));
  CHECK(prints_as(string("a\n\1"), "<\"a\\n\\001\">"));
  CHECK(prints_as(tensor_of(TF_BOOL, DIMS(2), (bool[]){true, false}), "<[1 0]>"));
  end();
}

TEST(pictures_are_read) {
  begin();
  CHECK_FAILS(result_of(op_on("ReadFile", handle(string(path_of("nowhere"))), NULL)), TF_NOT_FOUND, "nowhere");
  for (int i = 0; i < 2; ++i) {
    TFE_TensorHandle* file =
        result_of(op_on("ReadFile", handle(string(path_of(i == 0 ? "orange.png" : "orange.jpg"))), NULL));
    const TF_Tensor* picture = resolved(result_of(op_on(i == 0 ? "DecodePng" : "DecodeJpeg", file, NULL)));
    CHECK(picture && TF_Dim(picture, 0) == 8 && TF_Dim(picture, 1) == 16 && TF_Dim(picture, 2) == 3);
    CHECK(picture && memcmp(TF_TensorData(picture), (uint8_t[]){200, 100, 50}, 3) == 0);
  }
  end();
}
