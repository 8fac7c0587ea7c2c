// The files that test_tensorflow_c.py writes.
#include "suite.h"

static TF_Session* load(const char* folder, const char* tag, TF_Buffer* meta_graph) {
  TF_SessionOptions* options = TF_NewSessionOptions();
  TF_Session* session = TF_LoadSessionFromSavedModel(options, &(TF_Buffer){"", 0, NULL}, path_of(folder), &tag, 1,
                                                     graph, meta_graph, status);
  TF_DeleteSessionOptions(options);
  return session;
}

// The call that reads a placeholder of a signature.
static TF_Output call_of(TF_Output input) {
  TF_Input consumer = {NULL, 0};
  TF_OperationOutputConsumers(input, &consumer, 1);
  return (TF_Output){consumer.oper, 0};
}

TEST(a_saved_model_is_looked_for) {
  CHECK_FAILS(load("nowhere", "serve", NULL), TF_NOT_FOUND, "Could not find SavedModel");
  CHECK_FAILS(load("saved", "train", NULL), TF_NOT_FOUND, "Could not find meta graph def");
}

TEST(signatures_share_variables_and_tables) {
  TF_Buffer* meta_graph = TF_NewBuffer();
  TF_Session* session = load("saved", "serve", meta_graph);
  CHECK(session && memmem(meta_graph->data, meta_graph->length, "serving_default_x:0", 19));
  TF_DeleteBuffer(meta_graph);
  if (!session) return;
  const TF_Output x = named("serving_default_x"), factor = named("scale_factor"), word = named("look_up_word");
  CHECK(has_shape(x, DIMS(-1, 2)) && has_shape(call_of(x), DIMS(-1, 2)));
  TF_Tensor* row = floats(DIMS(1, 2), FLOATS(1, 1));
  for (int scale = 1; scale < 32; scale *= 2) {
    CHECK(holds(fetch(session, call_of(x), x, row), FLOATS(4 * scale, 6 * scale)));
    CHECK_OK(execute(session, call_of(factor), factor, scalar(2)));
  }
  CHECK(holds(fetch(session, call_of(word), word, string("two")), FLOATS(2)));
  TF_DeleteSession(session, status);
}

TEST(a_graph_of_tensorflow_1_is_initialised_by_targets) {
  CHECK_OK(import_file("old.pb"));
  TF_Session* session = open_session();
  CHECK(has_shape(named("total"), DIMS()));
  CHECK_OK(execute(session, named("init"), kNone, NULL));
  CHECK_OK(execute(session, named("init_all_tables"), kNone, NULL));
  CHECK(holds(fetch(session, named("total"), named("n"), integer(3)), FLOATS(4)));
  CHECK(holds(fetch(session, named("total"), named("n"), integer(2)), FLOATS(6)));
  CHECK(holds(fetch(session, named("number"), named("word"), string("one")), FLOATS(1)));
}

TEST(other_formats_are_imported) {
  if (!is_nnferry) return;
  for (int i = 0; i < 2; ++i) {
    TF_DeleteGraph(graph);
    graph = TF_NewGraph();
    CHECK_OK(import_file(i == 0 ? "dense.tflite" : "dense.onnx"));
    CHECK(has_shape(named("x"), DIMS(-1, 2)) && has_shape(named("y"), DIMS(-1, 2)));
    const TF_Output minus = apply(graph, "Neg", "minus", named("y"), kNone);
    CHECK(holds(fetch(open_session(), minus, named("x"), floats(DIMS(2, 2), FLOATS(1, 1, 0, 1))),
                FLOATS(-4, -6, -3, -4)));
  }
}

TEST(an_imported_model_keeps_its_state_by_session) {
  if (!is_nnferry) return;
  CHECK_OK(import_file("counter.tflite"));
  TF_Session* session = open_session();
  CHECK(holds(fetch(session, named("y"), named("x"), scalar(2)), FLOATS(2)));
  CHECK(holds(fetch(session, named("y"), named("x"), scalar(3)), FLOATS(5)));
  CHECK(holds(fetch(open_session(), named("y"), named("x"), scalar(3)), FLOATS(3)));
}

// Whatever is imported is also asked about, exported and run.
TEST(damaged_graphs_crash_nothing) {
  if (!is_nnferry) return;
  TF_Buffer* whole = TF_NewBuffer();
  import_file("old.pb");
  TF_GraphToGraphDef(graph, whole, status);
  TF_SessionOptions* options = TF_NewSessionOptions();
  TF_SetConfig(options, "\x58\x14", 2, status);  // loops end after 20 ms
  int imported = 0;
  srand(1);
  for (int trial = 0; trial < 1500; ++trial) {
    TF_Buffer *damaged = TF_NewBufferFromString(whole->data, whole->length), *exported = TF_NewBuffer();
    ((char*)damaged->data)[rand() % damaged->length] ^= 1 << rand() % 7;
    TF_DeleteGraph(graph);
    graph = TF_NewGraph();
    import_bytes(damaged, "");
    imported += TF_GetCode(status) == TF_OK;
    TF_GraphToGraphDef(graph, exported, status);
    TF_Session* session = TF_NewSession(graph, options, status);
    TF_Output n = named("n");
    TF_Tensor* count = TF_AllocateTensor(TF_INT32, DIMS(), 4);
    *(int32_t*)TF_TensorData(count) = 2;
    TF_Operation* operation;
    for (size_t cursor = 0; (operation = TF_GraphNextOperation(graph, &cursor));) {
      TF_GraphGetTensorNumDims(graph, (TF_Output){operation, 0}, status);
      if (trial % 8 == 0 || operation == named("init").oper) execute(session, (TF_Output){operation, 0}, n, count);
      CHECK(TF_GetCode(status) != TF_INTERNAL);
    }
    execute(session, named("total"), n, count);
    TF_DeleteTensor(count);
    TF_DeleteSession(session, status);
    TF_DeleteBuffer(damaged);
    TF_DeleteBuffer(exported);
  }
  CHECK(imported > 100 && imported < 1400);
  TF_DeleteSessionOptions(options);
  TF_DeleteBuffer(whole);
}
