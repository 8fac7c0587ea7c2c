// Building graphs, asking about them, and importing them.
#include "suite.h"

static int count_operations(void) {
  int count = 0;
  for (size_t cursor = 0; TF_GraphNextOperation(graph, &cursor);) ++count;
  return count;
}

TEST(operations_know_their_neighbours) {
  const TF_Output x = placeholder(graph, "x", TF_FLOAT, DIMS(2)), y = constant(graph, "y", scalar(1));
  TF_OperationDescription* description = describe(graph, "AddV2", "sum", x, x);
  TF_SetDevice(description, "/device:CPU:0");
  TF_AddControlInput(description, y.oper);
  TF_Operation *sum = finish(description).oper, *found[2];
  CHECK(strcmp(TF_OperationName(sum), "sum") == 0 && strcmp(TF_OperationOpType(sum), "AddV2") == 0);
  CHECK(strcmp(TF_OperationDevice(sum), "/device:CPU:0") == 0);
  CHECK(TF_OperationNumInputs(sum) == 2 && TF_OperationInput((TF_Input){sum, 1}).oper == x.oper);
  CHECK(TF_OperationInputType((TF_Input){sum, 1}) == TF_FLOAT && TF_OperationOutputType(named("sum")) == TF_FLOAT);
  TF_Input consumers[2];
  CHECK(TF_OperationOutputNumConsumers(x) == 2 && TF_OperationOutputConsumers(x, consumers, 2) == 2);
  CHECK(consumers[0].oper == sum && consumers[0].index + consumers[1].index == 1);
  CHECK(TF_OperationGetControlInputs(sum, found, 2) == 1 && found[0] == y.oper);
  CHECK(TF_OperationGetControlOutputs(y.oper, found, 2) == 1 && found[0] == sum);
  CHECK(TF_OperationNumControlInputs(x.oper) == 0 && TF_OperationNumControlOutputs(sum) == 0);
  size_t cursor = 0;
  CHECK(TF_GraphNextOperation(graph, &cursor) == x.oper && TF_GraphNextOperation(graph, &cursor) == y.oper);
  CHECK(count_operations() == 3 && named("x:0").oper == NULL);
}

TEST(mistakes_show_when_an_operation_is_finished) {
  const TF_Output x = placeholder(graph, "x", TF_FLOAT, DIMS(2)), y = placeholder(graph, "y", TF_FLOAT, DIMS(3));
  const TF_Output n = constant(graph, "n", integer(1));
  CHECK_FAILS(apply(graph, "Nonsense", "a", x, kNone), TF_INVALID_ARGUMENT, "Op type not registered 'Nonsense'");
  CHECK_FAILS(apply(graph, "Placeholder", "a", kNone, kNone), TF_INVALID_ARGUMENT, "missing attr 'dtype'");
  CHECK_FAILS(apply(graph, "Neg", "x", y, kNone), TF_INVALID_ARGUMENT, "Duplicate node name");
  CHECK_FAILS(apply(graph, "AddV2", "a", x, n), TF_INVALID_ARGUMENT, "Inconsistent values for attr");
  CHECK_FAILS(apply(graph, "AddV2", "a", x, y), TF_INVALID_ARGUMENT, "Dimensions must be equal");
  const TF_Output wide = placeholder(graph, "wide", TF_FLOAT, DIMS(2, 3));
  CHECK_FAILS(apply(graph, "MatMul", "a", wide, wide), TF_INVALID_ARGUMENT, "Dimensions must be equal");
  CHECK_FAILS(apply(graph, "AddV2", "a", x, kNone), TF_INVALID_ARGUMENT, "inputs");
  CHECK_FAILS(apply(graph, "AddN", "a", x, kNone), TF_INVALID_ARGUMENT, "list");
  CHECK_FAILS(apply(graph, "LogicalNot", "a", x, kNone), TF_INVALID_ARGUMENT, "bool");
  CHECK_FAILS(apply(graph, "Neg", "a", (TF_Output){x.oper, 1}, kNone), TF_INVALID_ARGUMENT, "");
  TF_OperationDescription* description = describe(graph, "LeakyRelu", "a", x, kNone);
  TF_SetAttrInt(description, "alpha", 1);
  CHECK_FAILS(finish(description), TF_INVALID_ARGUMENT, "expected");
  CHECK(count_operations() == 4 && TF_OperationOutputNumConsumers(x) == 0);
}

TEST(shapes_are_inferred) {
  const TF_Output x = placeholder(graph, "x", TF_FLOAT, DIMS(-1, 3)),
                  any = placeholder(graph, "any", TF_FLOAT, UNKNOWN_RANK);
  const TF_Output weights = constant(graph, "w", floats(DIMS(3, 2), FLOATS(1, 2, 3, 4, 5, 6)));
  CHECK(has_shape(apply(graph, "MatMul", "product", x, weights), DIMS(-1, 2)));
  CHECK(has_shape(apply(graph, "MatMul", "of_any", any, weights), DIMS(-1, 2)));
  CHECK(has_shape(apply(graph, "Relu", "relu", any, kNone), UNKNOWN_RANK));
  CHECK(has_shape(apply(graph, "Sum", "sum", x, constant(graph, "axis", integer(0))), DIMS(3)));
  const TF_Output shape = apply(graph, "Shape", "shape", x, kNone);
  CHECK(has_shape(shape, DIMS(2)) && has_shape(apply(graph, "Reshape", "like_x", any, shape), DIMS(-1, 3)));
  int64_t dims[3];
  CHECK_FAILS(TF_GraphGetTensorShape(graph, x, dims, 3, status), TF_INVALID_ARGUMENT, "Expected rank is");
  CHECK_FAILS(TF_GraphSetTensorShape(graph, x, DIMS(5, 4), status), TF_INVALID_ARGUMENT, "");
  CHECK_OK(TF_GraphSetTensorShape(graph, x, DIMS(5, -1), status));
  CHECK(has_shape(apply(graph, "Neg", "later", x, kNone), DIMS(5, 3)));
}

TEST(lists_of_tensors_set_their_lengths) {
  const TF_Output x = placeholder(graph, "x", TF_FLOAT, DIMS(2));
  TF_OperationDescription* description = TF_NewOperation(graph, "Pack", "pack");
  TF_AddInputList(description, (TF_Output[]){x, x, x}, 3);
  const TF_Output pack = finish(description);
  CHECK(has_shape(pack, DIMS(3, 2)) && TF_OperationInputListLength(pack.oper, "values", status) == 3);
  description = describe(graph, "Unpack", "unpack", pack, kNone);
  TF_SetAttrInt(description, "num", 3);
  TF_Operation* unpack = finish(description).oper;
  CHECK(TF_OperationNumOutputs(unpack) == 3 && TF_OperationOutputListLength(unpack, "output", status) == 3);
  CHECK_FAILS(TF_OperationOutputListLength(unpack, "other", status), TF_INVALID_ARGUMENT, "other");
}

static bool has_metadata(TF_Operation* operation, const char* name, TF_AttrType type, int64_t count, int64_t total) {
  const TF_AttrMetadata found = TF_OperationGetAttrMetadata(operation, name, status);
  return found.type == type && found.is_list == (count >= 0) && found.list_size == count && found.total_size == total;
}

TEST(attributes_have_defaults_and_types) {
  TF_OperationDescription* description =
      describe(graph, "MaxPool", "pool", placeholder(graph, "x", TF_FLOAT, DIMS(1, 4, 4, 1)), kNone);
  TF_SetAttrIntList(description, "ksize", DIMS(1, 2, 2, 1));
  TF_SetAttrIntList(description, "strides", DIMS(1, 2, 2, 1));
  TF_SetAttrString(description, "padding", "VALID", 5);
  TF_Operation* pool = finish(description).oper;
  CHECK(has_shape(named("pool"), DIMS(1, 2, 2, 1)));
  CHECK(has_metadata(pool, "ksize", TF_ATTR_INT, 4, -1) && has_metadata(pool, "explicit_paddings", TF_ATTR_INT, 0, -1));
  CHECK(has_metadata(pool, "data_format", TF_ATTR_STRING, -1, 4) &&
        has_metadata(named("x").oper, "shape", TF_ATTR_SHAPE, -1, 4));
  char text[5] = "";
  TF_DataType dtype;
  int64_t numbers[4] = {0};
  TF_OperationGetAttrString(pool, "data_format", text, 4, status);
  TF_OperationGetAttrType(pool, "T", &dtype, status);
  TF_OperationGetAttrIntList(pool, "ksize", numbers, 2, status);
  CHECK(strcmp(text, "NHWC") == 0 && dtype == TF_FLOAT && numbers[1] == 2 && numbers[2] == 0);
  CHECK_FAILS(TF_OperationGetAttrInt(pool, "absent", numbers, status), TF_NOT_FOUND, "attr named");
  CHECK_FAILS(TF_OperationGetAttrInt(pool, "padding", numbers, status), TF_INVALID_ARGUMENT, "expected");
  CHECK_FAILS(TF_OperationGetAttrMetadata(pool, "absent", status), TF_INVALID_ARGUMENT, "attr named");
}

TEST(attributes_of_every_kind_are_kept) {
  TF_OperationDescription* description = TF_NewOperation(graph, "NoOp", "holder");
  TF_SetAttrFloat(description, "_f", 0.5f);
  TF_SetAttrFloatList(description, "_fs", FLOATS(1, 2));
  TF_SetAttrBool(description, "_b", 1);
  TF_SetAttrBoolList(description, "_bs", (unsigned char[]){0, 1}, 2);
  TF_SetAttrTypeList(description, "_types", (TF_DataType[]){TF_INT8, TF_HALF}, 2);
  TF_SetAttrStringList(description, "_texts", (const void*[]){"ab", "cde"}, (size_t[]){2, 3}, 2);
  TF_SetAttrShapeList(description, "_shapes", (const int64_t*[]){(int64_t[]){2, -1}, NULL}, (int[]){2, -1}, 2);
  TF_SetAttrTensorList(description, "_tensors", (TF_Tensor*[]){scalar(3), string("four")}, 2, status);
  TF_SetAttrTensorShapeProto(description, "_shape", "\x12\x02\x08\x07", 4, status);
  TF_SetAttrValueProto(description, "_i", "\x18\x09", 2, status);
  CHECK_FAILS(TF_SetAttrValueProto(description, "_bad", "\xff", 1, status), TF_INVALID_ARGUMENT, "Unparseable");
  TF_Operation* holder = finish(description).oper;
  float reals[3];
  unsigned char truths[3];
  TF_DataType types[2];
  TF_OperationGetAttrFloat(holder, "_f", reals, status);
  TF_OperationGetAttrFloatList(holder, "_fs", reals + 1, 2, status);
  TF_OperationGetAttrBool(holder, "_b", truths, status);
  TF_OperationGetAttrBoolList(holder, "_bs", truths + 1, 2, status);
  TF_OperationGetAttrTypeList(holder, "_types", types, 2, status);
  CHECK(reals[0] == 0.5f && reals[2] == 2 && truths[0] && !truths[1] && truths[2] && types[1] == TF_HALF);
  char storage[5];
  void* texts[2];
  size_t lengths[2];
  CHECK_FAILS(TF_OperationGetAttrStringList(holder, "_texts", texts, lengths, 2, storage, 4, status),
              TF_INVALID_ARGUMENT, "storage");
  CHECK_OK(TF_OperationGetAttrStringList(holder, "_texts", texts, lengths, 2, storage, 5, status));
  CHECK(has_metadata(holder, "_texts", TF_ATTR_STRING, 2, 5) && lengths[1] == 3 && memcmp(texts[1], "cde", 3) == 0);
  int64_t sizes[2], *dims[2], number;
  int ranks[2];
  TF_OperationGetAttrShapeList(holder, "_shapes", dims, ranks, 2, sizes, 2, status);
  CHECK(ranks[0] == 2 && ranks[1] == -1 && dims[0][1] == -1);
  TF_OperationGetAttrShape(holder, "_shape", sizes, 1, status);
  TF_OperationGetAttrInt(holder, "_i", &number, status);
  CHECK(sizes[0] == 7 && number == 9);
  TF_Tensor* tensors[2];
  CHECK_OK(TF_OperationGetAttrTensorList(holder, "_tensors", tensors, 2, status));
  CHECK(holds(kept(tensors[0]), FLOATS(3)) && holds_text(kept(tensors[1]), "four"));
  TF_OperationGetAttrTensor(constant(graph, "c", floats(DIMS(2), FLOATS(5, 6))).oper, "value", tensors, status);
  CHECK(holds(kept(tensors[0]), FLOATS(5, 6)));
  TF_Buffer *shape = TF_NewBuffer(), *value = TF_NewBuffer();
  TF_OperationGetAttrTensorShapeProto(holder, "_shape", shape, status);
  TF_OperationGetAttrValueProto(holder, "_i", value, status);
  CHECK(shape->length == 4 && value->length == 2 && memcmp(value->data, "\x18\x09", 2) == 0);
  TF_DeleteBuffer(shape);
  TF_DeleteBuffer(value);
}

// Gives "double" = "x" * "two", and leaves the graph empty.
static TF_Buffer* doubling_graph(void) {
  TF_Graph* own = TF_NewGraph();
  apply(own, "Mul", "double", placeholder(own, "x", TF_FLOAT, DIMS(-1)),
        constant(own, "two", floats(DIMS(2), FLOATS(2, 2))));
  TF_Buffer* bytes = TF_NewBuffer();
  CHECK_OK(TF_GraphToGraphDef(own, bytes, status));
  TF_DeleteGraph(own);
  return bytes;
}

TEST(an_exported_graph_is_imported) {
  TF_Buffer* bytes = doubling_graph();
  CHECK_OK(import_bytes(&(TF_Buffer){"", 0, NULL}, ""));
  CHECK_FAILS(import_bytes(&(TF_Buffer){"nonsense", 8, NULL}, ""), TF_INVALID_ARGUMENT, "Invalid GraphDef");
  CHECK_OK(import_bytes(bytes, ""));
  CHECK_FAILS(import_bytes(bytes, ""), TF_INVALID_ARGUMENT, "already exists");
  CHECK_OK(import_bytes(bytes, "again"));
  CHECK(count_operations() == 6 && has_shape(named("again/double"), DIMS(2)));
  CHECK(holds(fetch(open_session(), named("again/double"), named("again/x"), floats(DIMS(2), FLOATS(1, 4))),
              FLOATS(2, 8)));
  TF_DeleteBuffer(bytes);
}

TEST(an_import_maps_renames_and_returns) {
  TF_Buffer* bytes = doubling_graph();
  const TF_Output x = constant(graph, "x", floats(DIMS(2), FLOATS(3, 5))),
                  first = apply(graph, "NoOp", "first", kNone, kNone);
  TF_ImportGraphDefOptions* options = TF_NewImportGraphDefOptions();
  TF_ImportGraphDefOptionsSetUniquifyNames(options, 1);
  TF_ImportGraphDefOptionsSetDefaultDevice(options, "/device:CPU:0");
  TF_ImportGraphDefOptionsAddInputMapping(options, "x", 0, x);
  TF_ImportGraphDefOptionsAddInputMapping(options, "absent", 3, x);
  TF_ImportGraphDefOptionsAddControlDependency(options, first.oper);
  TF_ImportGraphDefOptionsAddReturnOutput(options, "double", 0);
  TF_ImportGraphDefOptionsAddReturnOutput(options, "x", 0);
  TF_ImportGraphDefOptionsAddReturnOperation(options, "x");
  CHECK(TF_ImportGraphDefOptionsNumReturnOutputs(options) == 2 &&
        TF_ImportGraphDefOptionsNumReturnOperations(options) == 1);
  TF_ImportGraphDefResults* results = TF_GraphImportGraphDefWithResults(graph, bytes, options, status);
  int count, *indices;
  TF_Output* outputs;
  TF_Operation** operations;
  const char** names;
  TF_ImportGraphDefResultsReturnOutputs(results, &count, &outputs);
  CHECK(count == 2 && outputs[1].oper == x.oper &&
        holds(fetch(open_session(), outputs[0], kNone, NULL), FLOATS(6, 10)));
  TF_ImportGraphDefResultsReturnOperations(results, &count, &operations);
  CHECK(count == 1 && operations[0] == named("x_1").oper &&
        strcmp(TF_OperationDevice(operations[0]), "/device:CPU:0") == 0);
  TF_ImportGraphDefResultsMissingUnusedInputMappings(results, &count, &names, &indices);
  CHECK(count == 1 && strcmp(names[0], "absent") == 0 && indices[0] == 3);
  CHECK(TF_OperationNumControlInputs(named("two").oper) == 1 && TF_OperationNumControlInputs(outputs[0].oper) == 0);
  TF_DeleteImportGraphDefResults(results);
  TF_ImportGraphDefOptionsAddReturnOperation(options, "nowhere");
  CHECK_FAILS(TF_GraphImportGraphDef(graph, bytes, options, status), TF_INVALID_ARGUMENT, "nowhere");
  CHECK(count_operations() == 5);
  TF_DeleteImportGraphDefOptions(options);
  TF_DeleteBuffer(bytes);
}

TEST(constants_are_evaluated) {
  const TF_Output two = constant(graph, "two", scalar(2)), x = placeholder(graph, "x", TF_FLOAT, DIMS());
  TF_Tensor* value = NULL;
  CHECK(TF_TryEvaluateConstant(graph, apply(graph, "Mul", "four", two, two), &value, status) &&
        holds(kept(value), FLOATS(4)));
  CHECK_OK(CHECK(!TF_TryEvaluateConstant(graph, apply(graph, "Mul", "open", two, x), &value, status)));
}

// For TensorFlow to run afterwards.
static void export_as(const char* file) {
  TF_Buffer* bytes = TF_NewBuffer();
  TF_GraphToGraphDef(graph, bytes, status);
  FILE* stream = fopen(path_of(file), "wb");
  CHECK(fwrite(bytes->data, 1, bytes->length, stream) == bytes->length);
  fclose(stream);
  TF_DeleteBuffer(bytes);
}

// Gives x * x + 1.
static TF_Function* polynomial(void) {
  TF_Graph* body = TF_NewGraph();
  const TF_Output x = placeholder(body, "X", TF_FLOAT, UNKNOWN_RANK);
  const TF_Output y = apply(body, "AddV2", "y", apply(body, "Mul", "square", x, x), constant(body, "one", scalar(1)));
  TF_Function* function = TF_GraphToFunction(body, "polynomial", 0, -1, NULL, 1, &x, 1, &y, NULL, NULL, "", status);
  CHECK_FAILS(
      TF_GraphToFunction(body, "partial", 0, 1, (const TF_Operation*[]){y.oper}, 1, &x, 1, &y, NULL, NULL, "", status),
      TF_INVALID_ARGUMENT, "square");
  TF_DeleteGraph(body);
  return function;
}

TEST(a_function_serves_as_an_operator) {
  TF_Function *made = polynomial(), *listed[2];
  TF_Buffer *bytes = TF_NewBuffer(), *value = TF_NewBuffer();
  CHECK_OK(TF_FunctionSetAttrValueProto(made, "_note", "\x18\x09", 2, status));
  TF_FunctionToFunctionDef(made, bytes, status);
  TF_Function* function = TF_FunctionImportFunctionDef(bytes->data, bytes->length, status);
  CHECK_FAILS(TF_FunctionGetAttrValueProto(function, "absent", value, status), TF_INVALID_ARGUMENT, "absent");
  CHECK_OK(TF_FunctionGetAttrValueProto(function, "_note", value, status));
  CHECK_OK(TF_GraphCopyFunction(graph, function, NULL, status));
  CHECK_OK(TF_GraphCopyFunction(graph, function, NULL, status));
  CHECK(TF_GraphNumFunctions(graph) == 1 && TF_GraphGetFunctions(graph, listed, 2, status) == 1);
  CHECK(strcmp(TF_FunctionName(listed[0]), "polynomial") == 0 && value->length == 2);
  const TF_Output x = placeholder(graph, "x", TF_FLOAT, DIMS());
  const TF_Output twice = apply(graph, "polynomial", "twice", apply(graph, "polynomial", "once", x, kNone), kNone);
  CHECK(holds(fetch(open_session(), twice, x, scalar(2)), FLOATS(26)));
  export_as("function.pb");
  TF_DeleteFunction(made);
  TF_DeleteFunction(function);
  TF_DeleteFunction(listed[0]);
  TF_DeleteBuffer(bytes);
  TF_DeleteBuffer(value);
}

TEST(a_loop_is_built) {
  TF_Output first[] = {placeholder(graph, "x", TF_FLOAT, DIMS()), constant(graph, "limit", scalar(100))}, last[2];
  TF_WhileParams dropped = TF_NewWhile(graph, first, 2, status);
  TF_AbortWhile(&dropped);
  TF_WhileParams loop = TF_NewWhile(graph, first, 2, status);
  loop.name = "doubling";
  loop.cond_output = apply(loop.cond_graph, "Less", "less", loop.cond_inputs[0], loop.cond_inputs[1]);
  loop.body_outputs[0] = apply(loop.body_graph, "AddV2", "sum", loop.body_inputs[0], loop.body_inputs[0]);
  loop.body_outputs[1] = loop.body_inputs[1];
  CHECK_OK(TF_FinishWhile(&loop, status, last));
  if (!is_nnferry) return;  // TensorFlow 2.19.1 builds it, but fails the run with "Retval[0] does not have value"
  CHECK(holds(fetch(open_session(), last[0], first[0], scalar(3)), FLOATS(192)));
  export_as("loop.pb");
}

TEST(operators_are_described) {
  TF_Buffer *all = TF_GetAllOpList(), *one = TF_NewBuffer(), *versions = TF_NewBuffer();
  CHECK_FAILS(TF_GraphGetOpDef(graph, "Nonsense", one, status), TF_NOT_FOUND, "not registered");
  CHECK_OK(TF_GraphGetOpDef(graph, "Relu", one, status));
  CHECK(memcmp(one->data, "\n\4Relu", 6) == 0 && all->length > 50000);
  CHECK_OK(TF_GraphVersions(graph, versions, status));
  CHECK(memcmp(versions->data, "\x08\xd1\x10", 3) == 0);  // 2129
  TF_DeleteBuffer(all);
  TF_DeleteBuffer(one);
  TF_DeleteBuffer(versions);
}
