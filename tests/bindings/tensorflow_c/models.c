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
