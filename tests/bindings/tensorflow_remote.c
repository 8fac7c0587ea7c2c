// Sessions on a cluster of two servers, whose ports and processes are in PORT0, PORT1, PID0 and PID1.
// The tests run in order, and the last ones end the servers.
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#include "tensorflow_c/suite.h"

static const char *const kFirst = "/job:worker/task:0", *const kSecond = "/job:worker/task:1";
// A ConfigProto with an operation_timeout_in_ms of 3000, and RunOptions with such a timeout_in_ms.
static const char kConfig[] = "\x58\xb8\x17", kRunOptions[] = "\x10\xb8\x17";

static TF_Session* session_at(const char* start, const char* port, const char* config) {
  char target[64];
  snprintf(target, sizeof(target), "%s%s", start, port);
  TF_SessionOptions* options = TF_NewSessionOptions();
  TF_SetTarget(options, target);
  TF_SetConfig(options, config, strlen(config), status);
  TF_Session* session = TF_NewSession(graph, options, status);
  TF_DeleteSessionOptions(options);
  return session;
}

static TF_Session* remote_session(const char* config) { return session_at("127.0.0.1:", getenv("PORT0"), config); }

static TF_Output on(const char* device, TF_OperationDescription* description) {
  TF_SetDevice(description, device);
  return finish(description);
}

// Waits for ever.
static TF_Output dequeue_on(const char* device) {
  TF_OperationDescription* description = TF_NewOperation(graph, "FIFOQueueV2", "queue");
  TF_SetAttrTypeList(description, "component_types", (TF_DataType[]){TF_FLOAT}, 1);
  description = describe(graph, "QueueDequeueV2", "dequeue", on(device, description), kNone);
  TF_SetAttrTypeList(description, "component_types", (TF_DataType[]){TF_FLOAT}, 1);
  return on(device, description);
}

static bool grpc_is_loaded(void) {
  char line[1024];
  bool found = false;
  FILE* maps = fopen("/proc/self/maps", "r");
  while (fgets(line, sizeof(line), maps)) found = found || strstr(line, "/libgrpc");
  fclose(maps);
  return found;
}

TEST(grpc_is_loaded_only_for_a_remote_target) {
  CHECK(holds(fetch(open_session(), constant(graph, "one", scalar(1)), kNone, NULL), FLOATS(1)));
  const char* malformed[] = {"127.0.0.1", "127.0.0.1:0", "127.0.0.1:65536", "grpc://", ":1", "http://127.0.0.1:1"};
  for (int i = 0; i < 6; ++i) CHECK_FAILS(session_at(malformed[i], "", ""), TF_NOT_FOUND, "factory registered");
  CHECK(!grpc_is_loaded());
  TF_DeleteSession(remote_session(""), status);
  CHECK(grpc_is_loaded());
}

TEST(each_form_of_target_reaches_both_workers) {
  const TF_Output x = placeholder(graph, "x", TF_FLOAT, DIMS(2));
  const TF_Output minus = on(kFirst, describe(graph, "Neg", "minus", x, kNone));
  const TF_Output product = on(kSecond, describe(graph, "Mul", "product", minus, x));
  const char* starts[] = {"127.0.0.1:", "localhost:", "grpc://localhost:"};
  for (int i = 0; i < 3; ++i) {
    TF_Session* session = session_at(starts[i], getenv(i % 2 ? "PORT1" : "PORT0"), "");
    CHECK(holds(fetch(session, product, x, floats(DIMS(2), FLOATS(2, 3))), FLOATS(-4, -9)));
    CHECK_OK(TF_CloseSession(session, status));
    CHECK_FAILS(fetch(session, product, kNone, NULL), TF_CANCELLED, "has been closed");
    TF_DeleteSession(session, status);
  }
}

TEST(the_devices_are_those_of_the_cluster) {
  TF_Session* session = remote_session("");
  TF_DeviceList* devices = TF_SessionListDevices(session, status);
  CHECK(TF_DeviceListCount(devices) == 2);
  CHECK(strcmp(TF_DeviceListName(devices, 0, status), TF_DeviceListName(devices, 1, status)) != 0);
  for (int i = 0; i < 2; ++i) {
    CHECK(strstr(TF_DeviceListName(devices, i, status), "/job:worker/replica:0/task:"));
    CHECK(strcmp(TF_DeviceListType(devices, i, status), "CPU") == 0);
    CHECK(TF_DeviceListMemoryBytes(devices, i, status) == 256 << 20 && TF_DeviceListIncarnation(devices, i, status));
  }
  TF_DeleteDeviceList(devices);
  const TF_Output lost =
      on("/job:worker/task:2", describe(graph, "Neg", "lost", constant(graph, "c", scalar(1)), kNone));
  CHECK_FAILS(fetch(session, lost, kNone, NULL), TF_INVALID_ARGUMENT, "Cannot assign a device");
  TF_DeleteSession(session, status);
}

TEST(a_graph_grows_and_fetches_keep_their_order) {
  TF_Session* session = remote_session("");
  const TF_Output x = placeholder(graph, "x", TF_FLOAT, DIMS()), a = apply(graph, "Neg", "a", x, kNone);
  TF_Tensor *value = scalar(3), *results[3];
  CHECK(holds(fetch(session, a, x, value), FLOATS(-3)));
  CHECK_FAILS(fetch(session, a, kNone, NULL), TF_INVALID_ARGUMENT, "must feed a value for placeholder");
  const TF_Output b = on(kSecond, describe(graph, "Square", "b", a, kNone));
  CHECK_OK(TF_SessionRun(session, NULL, &x, &value, 1, (TF_Output[]){b, a, b}, results, 3, NULL, 0, NULL, status));
  CHECK(holds(kept(results[0]), FLOATS(9)) && holds(kept(results[1]), FLOATS(-3)) &&
        holds(kept(results[2]), FLOATS(9)));
  TF_DeleteSession(session, status);
}

// The last tensors are larger than the 4 MB that gRPC takes by default.
TEST(tensors_of_each_type_come_back_unchanged) {
  static char bytes[16 << 19];
  for (size_t i = 0; i < sizeof(bytes); ++i) bytes[i] = (char)(i % 3 == 0);
  const TF_DataType types[] = {TF_FLOAT,  TF_DOUBLE, TF_HALF,  TF_BFLOAT16, TF_INT8,
                               TF_QUINT8, TF_UINT16, TF_INT64, TF_BOOL,     TF_COMPLEX64};
  TF_Session* session = remote_session("");
  for (int i = 0; i < 10; ++i) {
    const TF_Output x = placeholder(graph, (char[]){'x', 'a' + i, 0}, types[i], UNKNOWN_RANK);
    const TF_Output y = on(kSecond, describe(graph, "Identity", (char[]){'y', 'a' + i, 0}, x, kNone));
    for (int64_t size = 0; size < 1 << 20; size = size * 800 + 1) {
      TF_Tensor *sent = tensor_of(types[i], DIMS(1, size), bytes), *back = fetch(session, y, x, sent);
      CHECK(back && TF_TensorType(back) == types[i] && TF_NumDims(back) == 2 && TF_Dim(back, 1) == size &&
            memcmp(TF_TensorData(back), bytes, TF_TensorByteSize(sent)) == 0);
    }
  }
  const TF_Output text = placeholder(graph, "text", TF_STRING, DIMS());
  const TF_Output echo = on(kSecond, describe(graph, "Identity", "echo", text, kNone));
  CHECK(holds_text(fetch(session, echo, text, string("no UTF-8: \xff")), "no UTF-8: \xff"));
  TF_DeleteSession(session, status);
}

TEST(a_variable_lives_on_its_worker) {
  TF_OperationDescription* description = TF_NewOperation(graph, "VariableV2", "v");
  TF_SetAttrType(description, "dtype", TF_FLOAT);
  TF_SetAttrShape(description, "shape", DIMS());
  const TF_Output v = on(kSecond, description), set = apply(graph, "Assign", "set", v, constant(graph, "c", scalar(7)));
  TF_Session *writer = remote_session(""), *reader = session_at("127.0.0.1:", getenv("PORT1"), "");
  CHECK_FAILS(fetch(reader, v, kNone, NULL), TF_FAILED_PRECONDITION, "uninitialized");
  CHECK_OK(execute(writer, set, kNone, NULL));
  TF_DeleteSession(writer, status);
  CHECK(holds(fetch(reader, v, kNone, NULL), FLOATS(7)));
  TF_DeleteSession(reader, status);
}

TEST(a_long_run_lasts_until_its_timeout) {
  const TF_Output never = dequeue_on(kFirst);
  TF_Session* session = remote_session("");
  TF_Tensor* result = NULL;
  const TF_Buffer options = {kRunOptions, strlen(kRunOptions), NULL};
  CHECK_FAILS(TF_SessionRun(session, &options, NULL, NULL, 0, &never, &result, 1, NULL, 0, NULL, status),
              TF_DEADLINE_EXCEEDED, "");
  TF_DeleteSession(session, status);
}

TEST(a_master_that_hangs_is_unavailable) {
  const TF_Output one = constant(graph, "one", scalar(1));
  TF_Session* session = remote_session("");
  CHECK(holds(fetch(session, one, kNone, NULL), FLOATS(1)));
  kill(atoi(getenv("PID0")), SIGSTOP);
  sleep(1);
  CHECK_FAILS(fetch(session, one, kNone, NULL), TF_UNAVAILABLE, "does not answer");
  kill(atoi(getenv("PID0")), SIGCONT);
  CHECK(holds(fetch(session, one, kNone, NULL), FLOATS(1)));
  TF_DeleteSession(session, status);
}

static void* kill_soon(void* variable) {
  sleep(1);
  kill(atoi(getenv(variable)), SIGKILL);
  return NULL;
}

static void expect_death_in_a_run(TF_Session* session, TF_Output never, char* victim) {
  pthread_t killer;
  pthread_create(&killer, NULL, kill_soon, victim);
  CHECK_FAILS(fetch(session, never, kNone, NULL), TF_UNAVAILABLE, "");
  pthread_join(killer, NULL);
}

TEST(servers_that_die_are_unavailable) {
  const TF_Output x = placeholder(graph, "x", TF_FLOAT, DIMS()), never = dequeue_on(kSecond);
  const TF_Output first = on(kFirst, describe(graph, "Neg", "first", x, kNone));
  const TF_Output second = on(kSecond, describe(graph, "Neg", "second", x, kNone));
  TF_Session *session = remote_session(""), *late = remote_session(kConfig);
  CHECK(holds(fetch(session, second, x, scalar(1)), FLOATS(-1)));

  expect_death_in_a_run(session, never, "PID1");
  CHECK_FAILS(fetch(session, second, x, scalar(1)), TF_UNAVAILABLE, "");
  CHECK(holds(fetch(session, first, x, scalar(2)), FLOATS(-2)));
  CHECK_FAILS(fetch(late, first, x, scalar(1)), TF_UNAVAILABLE, "all workers");

  kill_soon("PID0");
  sleep(1);
  CHECK_FAILS(fetch(session, first, x, scalar(1)), TF_UNAVAILABLE, getenv("PORT0"));
  CHECK_FAILS(TF_SessionListDevices(late, status), TF_UNAVAILABLE, "");
  CHECK_FAILS(TF_CloseSession(session, status), TF_UNAVAILABLE, "");
  CHECK_OK(TF_DeleteSession(session, status));
  CHECK_OK(TF_DeleteSession(late, status));
}
