// Running graphs.
#include <pthread.h>

#include "suite.h"

static TF_Output variable(const char* op, const char* name, const int64_t* dims, int rank) {
  TF_OperationDescription* description = TF_NewOperation(graph, op, name);
  TF_SetAttrType(description, "dtype", TF_FLOAT);
  TF_SetAttrShape(description, "shape", dims, rank);
  TF_SetAttrString(description, "shared_name", name, strlen(name));
  return finish(description);
}

static TF_Output read_after(const char* name, TF_Output handle, TF_Output awaited) {
  TF_OperationDescription* description = describe(graph, "ReadVariableOp", name, handle, kNone);
  TF_SetAttrType(description, "dtype", TF_FLOAT);
  if (awaited.oper) TF_AddControlInput(description, awaited.oper);
  return finish(description);
}

TEST(any_tensor_is_fed_and_fetched) {
  TF_Session* session = open_session();
  const TF_Output x = placeholder(graph, "x", TF_FLOAT, DIMS(2)), minus = apply(graph, "Neg", "minus", x, kNone);
  const TF_Output square = apply(graph, "Square", "square", minus, kNone);
  CHECK(holds(fetch(session, square, x, floats(DIMS(2), FLOATS(2, 3))), FLOATS(4, 9)));
  CHECK(holds(fetch(session, square, minus, floats(DIMS(2), FLOATS(4, 5))), FLOATS(16, 25)));
  CHECK(holds(fetch(session, minus, x, floats(DIMS(1, 3), FLOATS(1, 2, 3))), FLOATS(-1, -2, -3)));
  CHECK(holds(fetch(session, minus, x, floats(DIMS(3), FLOATS(4, 5, 6))), FLOATS(-4, -5, -6)));
  const TF_Output later = apply(graph, "AddV2", "later", square, x);
  TF_Tensor *value = floats(DIMS(2), FLOATS(1, 2)), *results[3];
  CHECK_OK(TF_SessionRun(session, NULL, &x, &value, 1, (TF_Output[]){later, minus, later}, results, 3, NULL, 0, NULL,
                         status));
  CHECK(holds(kept(results[0]), FLOATS(2, 6)) && holds(kept(results[1]), FLOATS(-1, -2)) &&
        holds(kept(results[2]), FLOATS(2, 6)));
}

TEST(bad_runs_have_their_codes) {
  const TF_Output x = placeholder(graph, "x", TF_FLOAT, DIMS()), y = apply(graph, "Neg", "y", x, kNone);
  TF_Session* session = open_session();
  CHECK_FAILS(CHECK(!fetch(session, y, kNone, NULL)), TF_INVALID_ARGUMENT, "must feed a value for placeholder");
  CHECK_FAILS(fetch(session, y, x, integer(1)), TF_INVALID_ARGUMENT, "Expects arg[0] to be float");
  CHECK_FAILS(fetch(session, x, x, scalar(1)), TF_INVALID_ARGUMENT, "both fed and fetched");
  CHECK_FAILS(fetch(session, (TF_Output){y.oper, 1}, x, scalar(1)), TF_OUT_OF_RANGE, "does not have output");
  CHECK_FAILS(TF_SessionRun(session, NULL, NULL, NULL, 0, NULL, NULL, 0, NULL, 0, NULL, status), TF_INVALID_ARGUMENT,
              "at least one target");
  CHECK_OK(execute(session, y, x, scalar(1)));
  CHECK_OK(TF_CloseSession(session, status));
  CHECK_OK(TF_CloseSession(session, status));
  CHECK_FAILS(fetch(session, y, x, scalar(1)), TF_CANCELLED, "has been closed");
  CHECK_OK(apply(graph, "Neg", "with a space", x, kNone));
  CHECK_FAILS(fetch(open_session(), y, x, scalar(1)), TF_INVALID_ARGUMENT, "invalid characters");
}

TEST(an_unknown_attribute_is_ignored) {
  TF_OperationDescription* description = describe(graph, "Neg", "y", constant(graph, "x", scalar(2)), kNone);
  TF_SetAttrInt(description, "unheard_of", 1);
  CHECK(holds(fetch(open_session(), finish(description), kNone, NULL), FLOATS(-2)));
}

TEST(an_unsupported_operator_fails_only_the_runs_that_need_it) {
  const TF_Output x = constant(graph, "x", floats(DIMS(1, 1), FLOATS(4))),
                  root = apply(graph, "MatrixSquareRoot", "root", x, kNone);
  const TF_Output y = apply(graph, "Neg", "y", root, kNone);
  const TF_Output writer = apply(graph, "WriteFile", "writer", constant(graph, "path", string(path_of("written"))),
                                 constant(graph, "text", string("")));
  TF_Session* session = open_session();
  CHECK(TF_OperationOutputType(root) == TF_FLOAT && holds(fetch(session, x, kNone, NULL), FLOATS(4)));
  CHECK(holds(fetch(session, y, root, floats(DIMS(1, 1), FLOATS(3))), FLOATS(-3)));
  if (!is_nnferry) return;
  CHECK_FAILS(fetch(session, y, kNone, NULL), TF_UNIMPLEMENTED, "MatrixSquareRoot");
  CHECK_FAILS(execute(session, writer, kNone, NULL), TF_UNIMPLEMENTED, "WriteFile");
}

TEST(an_axis_may_be_fed) {
  const TF_Output axis = placeholder(graph, "axis", TF_INT32, DIMS());
  const TF_Output sum = apply(graph, "Sum", "sum", constant(graph, "x", floats(DIMS(2, 2), FLOATS(1, 2, 3, 4))), axis);
  TF_Session* session = open_session();
  TF_Tensor* value = integer(0);
  CHECK(holds(fetch(session, sum, axis, value), FLOATS(4, 6)));
  *(int32_t*)TF_TensorData(value) = 1;
  CHECK(holds(fetch(session, sum, axis, value), FLOATS(3, 7)));
}

TEST(strings_go_through) {
  const char* text = "a text that is too long for a cell";
  const TF_Output x = placeholder(graph, "x", TF_STRING, DIMS());
  CHECK(holds_text(fetch(open_session(), apply(graph, "Identity", "y", x, kNone), x, string(text)), text));
}

TEST(an_assertion_is_a_target) {
  const TF_Output x = placeholder(graph, "x", TF_BOOL, DIMS());
  TF_OperationDescription* description = describe(graph, "Assert", "assertion", x, kNone);
  TF_AddInputList(description, &x, 1);
  const TF_Output assertion = finish(description);
  TF_Session* session = open_session();
  CHECK_OK(execute(session, assertion, x, tensor_of(TF_BOOL, DIMS(), &(bool){true})));
  CHECK_FAILS(execute(session, assertion, x, tensor_of(TF_BOOL, DIMS(), &(bool){false})), TF_INVALID_ARGUMENT,
              "assertion");
}

TEST(resource_variables_last_in_their_session) {
  const TF_Output v = variable("VarHandleOp", "v", DIMS(-1)), x = placeholder(graph, "x", TF_FLOAT, DIMS(-1));
  const TF_Output set = apply(graph, "AssignVariableOp", "set", v, x),
                  add = apply(graph, "AssignAddVariableOp", "add", v, x);
  const TF_Output value = read_after("value", v, kNone), next = read_after("next", v, add);
  const TF_Output is_set = apply(graph, "VarIsInitializedOp", "is_set", v, kNone);
  TF_Session* session = open_session();
  CHECK(has_shape(value, DIMS(-1)) && !*(bool*)TF_TensorData(fetch(session, is_set, kNone, NULL)));
  CHECK_FAILS(fetch(session, value, kNone, NULL), TF_FAILED_PRECONDITION, "v");
  TF_Tensor* step = floats(DIMS(2), FLOATS(1, 2));
  CHECK_OK(execute(session, set, x, step));
  CHECK(*(bool*)TF_TensorData(fetch(session, is_set, kNone, NULL)));
  for (int i = 1; i < 10; i += 2) {
    CHECK(holds(fetch(session, value, kNone, NULL), FLOATS(i, 2 * i)));
    CHECK_OK(execute(session, add, x, step));
    CHECK(holds(fetch(session, next, x, step), FLOATS(i + 2, 2 * i + 4)));
  }
  CHECK_OK(execute(session, set, x, floats(DIMS(3), FLOATS(7, 8, 9))));
  CHECK_FAILS(execute(session, add, x, step), TF_INVALID_ARGUMENT, "");
  CHECK(holds(fetch(session, value, kNone, NULL), FLOATS(7, 8, 9)));
  CHECK_FAILS(fetch(open_session(), value, kNone, NULL), TF_FAILED_PRECONDITION, "v");
}

// Each run is planned for the value of the axis, and so for those of the integers beside it.
TEST(a_variable_beside_a_fed_axis_stays_current) {
  TF_OperationDescription* description = TF_NewOperation(graph, "VariableV2", "v");
  TF_SetAttrType(description, "dtype", TF_INT32);
  TF_SetAttrShape(description, "shape", DIMS());
  const TF_Output v = finish(description), axis = placeholder(graph, "axis", TF_INT32, DIMS());
  const TF_Output row = constant(graph, "row", tensor_of(TF_INT32, DIMS(2), (int32_t[]){1, 2}));
  const TF_Output add = apply(graph, "AssignAdd", "add", v, apply(graph, "Sum", "sum", row, axis));
  const TF_Output set = apply(graph, "Assign", "set", v, constant(graph, "ten", integer(10)));
  TF_Session* session = open_session();
  for (int i = 0; i < 4; ++i) {
    if (i % 2 == 0) execute(session, set, kNone, NULL);
    const TF_Tensor* total = fetch(session, add, axis, integer(0));
    CHECK(total && *(int32_t*)TF_TensorData(total) == 13 + 3 * (i % 2));
  }
}

TEST(random_numbers_are_new_in_each_run) {
  TF_OperationDescription* description = describe(
      graph, "RandomUniform", "random", constant(graph, "shape", tensor_of(TF_INT32, DIMS(1), &(int32_t){4})), kNone);
  TF_SetAttrType(description, "dtype", TF_FLOAT);
  const TF_Output random = finish(description);
  TF_Session* session = open_session();
  const float* first = TF_TensorData(fetch(session, random, kNone, NULL));
  CHECK(!holds(fetch(session, random, kNone, NULL), first, 4) &&
        !holds(fetch(open_session(), random, kNone, NULL), first, 4));
}

TEST(a_list_is_not_fetched) {
  if (!is_nnferry) return;
  const TF_Output shape = constant(graph, "shape", tensor_of(TF_INT32, DIMS(1), &(int32_t){1}));
  const TF_Output list =
      apply(graph, "TensorListFromTensor", "list", constant(graph, "x", floats(DIMS(2, 1), FLOATS(1, 2))), shape);
  CHECK_FAILS(fetch(open_session(), list, kNone, NULL), TF_UNIMPLEMENTED, "list");
}

TEST(reference_variables_last_too) {
  const TF_Output v = variable("VariableV2", "v", DIMS()), three = constant(graph, "three", scalar(3));
  const TF_Output set = apply(graph, "Assign", "set", v, three), add = apply(graph, "AssignAdd", "add", v, three);
  const TF_Output square = apply(graph, "Square", "square", v, kNone);
  TF_Session* session = open_session();
  CHECK(TF_OperationOutputType(v) == 100 + TF_FLOAT && TF_OperationOutputType(square) == TF_FLOAT);
  CHECK_FAILS(fetch(session, square, kNone, NULL), TF_FAILED_PRECONDITION, "uninitialized value v");
  CHECK_OK(execute(session, set, kNone, NULL));
  CHECK(holds(fetch(session, square, kNone, NULL), FLOATS(9)) && holds(fetch(session, add, kNone, NULL), FLOATS(6)));
  CHECK(holds(fetch(session, square, kNone, NULL), FLOATS(36)) &&
        holds(fetch(session, square, v, scalar(2)), FLOATS(4)));
  CHECK(holds(fetch(session, set, kNone, NULL), FLOATS(3)) && holds(fetch(session, v, kNone, NULL), FLOATS(3)));
}

enum { kThreads = 4, kRuns = 200 };

// Counts its runs in the variable, and checks a product of its own size in between.
static void* keep_running(void* session) {
  TF_Status* own = TF_NewStatus();
  const TF_Output x = named("x"), y = named("y");
  const TF_Operation* count = named("count").oper;
  bool is_right = true;
  for (int i = 0; i < kRuns; ++i) {
    const int64_t size = 1 + i % 12;
    TF_Tensor *value = TF_AllocateTensor(TF_FLOAT, &size, 1, size * sizeof(float)), *result = NULL;
    for (int k = 0; k < size; ++k) ((float*)TF_TensorData(value))[k] = i;
    TF_SessionRun(session, NULL, &x, &value, 1, &y, &result, 1, NULL, 0, NULL, own);
    is_right &= result && TF_Dim(result, 0) == size && ((float*)TF_TensorData(result))[size - 1] == i * i;
    TF_SessionRun(session, NULL, NULL, NULL, 0, NULL, NULL, 0, &count, 1, NULL, own);
    TF_DeleteTensor(value);
    TF_DeleteTensor(result);
  }
  TF_DeleteStatus(own);
  return is_right ? session : NULL;
}

TEST(threads_share_a_session) {
  apply(graph, "Square", "y", placeholder(graph, "x", TF_FLOAT, DIMS(-1)), kNone);
  const TF_Output v = variable("VarHandleOp", "v", DIMS()), one = constant(graph, "one", scalar(1));
  apply(graph, "AssignAddVariableOp", "count", v, one);
  TF_Session* session = open_session();
  execute(session, apply(graph, "AssignVariableOp", "set", v, one), kNone, NULL);
  pthread_t threads[kThreads];
  for (int i = 0; i < kThreads; ++i) pthread_create(&threads[i], NULL, keep_running, session);
  const TF_Output value = read_after("value", v, kNone);
  for (int i = 0; i < kThreads; ++i) {
    void* result;
    pthread_join(threads[i], &result);
    CHECK(result == session);
  }
  CHECK(holds(fetch(session, value, kNone, NULL), FLOATS(1 + kThreads * kRuns)));
}

TEST(a_session_outlives_its_graph) {
  const TF_Output y = apply(graph, "Neg", "y", constant(graph, "x", scalar(2)), kNone);
  TF_Session* session = open_session();
  TF_DeleteGraph(graph);
  graph = NULL;
  CHECK(holds(fetch(session, y, kNone, NULL), FLOATS(-2)));
}

TEST(options_and_devices) {
  TF_SessionOptions* options = TF_NewSessionOptions();
  CHECK_FAILS(TF_SetConfig(options, "\xff", 1, status), TF_INVALID_ARGUMENT, "Unparseable ConfigProto");
  CHECK_OK(TF_SetConfig(options, "\x10\x01\x28\x01", 4, status));
  if (is_nnferry) TF_SetTarget(options, "local");
  TF_Session* session = TF_NewSession(graph, options, status);
  TF_DeviceList* devices = TF_SessionListDevices(session, status);
  CHECK(TF_DeviceListCount(devices) == 1 && strcmp(TF_DeviceListType(devices, 0, status), "CPU") == 0);
  CHECK(strcmp(TF_DeviceListName(devices, 0, status), "/job:localhost/replica:0/task:0/device:CPU:0") == 0);
  CHECK(TF_DeviceListMemoryBytes(devices, 0, status) == 256 << 20 && TF_DeviceListIncarnation(devices, 0, status) != 0);
  CHECK_FAILS(TF_DeviceListName(devices, 1, status), TF_INVALID_ARGUMENT, "");
  TF_DeleteDeviceList(devices);
  TF_DeleteSession(session, status);
  TF_DeleteSessionOptions(options);
}

TEST(gradients_are_declined) {
  TF_Output x = placeholder(graph, "x", TF_FLOAT, DIMS()), dx;
  if (is_nnferry) CHECK_FAILS(TF_AddGradients(graph, &x, 1, &x, 1, NULL, status, &dx), TF_UNIMPLEMENTED, "gradients");
}
