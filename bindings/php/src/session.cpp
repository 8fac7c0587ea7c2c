// TensorFlow\SessionOptions and TensorFlow\Session.
#include <algorithm>
#include <vector>

#include "files.h"
#include "graph.h"
#include "status.h"
#include "tensor.h"
#include "values.h"

namespace nnferry::php {

struct OptionsObject : Native {
  const Handle<TF_SessionOptions> options{TF_NewSessionOptions()};
};

struct SessionObject : Native {
  SessionObject(GraphPointer owner, Handle<TF_Session> opened) : graph(std::move(owner)), session(std::move(opened)) {}
  const GraphPointer graph;
  const Handle<TF_Session> session;
};

namespace {

/// The script's options, or the defaults.
const TF_SessionOptions* options_in(zval* object) {
  static const OptionsObject defaults;
  return (object != nullptr ? native<OptionsObject>(Z_OBJ_P(object)) : defaults).options.get();
}

/// Reference types, which variables of TensorFlow 1 have, are numbered 100 higher.
DataType value_type(TF_Output output) { return static_cast<DataType>(TF_OperationOutputType(output) % 100); }

/// TensorFlow runs whatever is fed. A tensor that contradicts the graph is far more often a mistake.
void check_shape(TF_Graph* graph, TF_Output output, const std::string& name, const Shape& given) {
  const Outcome outcome;
  const int rank = TF_GraphGetTensorNumDims(graph, output, outcome.get());
  if (rank < 0) return;
  Shape stated(rank, kOpen);
  TF_GraphGetTensorShape(graph, output, stated.data(), rank, outcome.get());
  if (std::ranges::equal(stated, given, [](int64_t a, int64_t b) { return a == kOpen || a == b; })) return;
  throw Failure(TF_INVALID_ARGUMENT,
                '"' + name + "\" has the shape " + to_string(stated) + ", but was fed " + to_string(given));
}

/// An array with the keys of `fetches`.
void write_results(zval* target, HashTable* fetches, std::vector<Tensor>& results) {
  array_init_size(target, results.size());
  auto next = results.begin();
  zend_ulong index = 0;
  zend_string* key = nullptr;
  ZEND_HASH_FOREACH_KEY(fetches, index, key) {
    zval object;
    make_object<TensorObject>(&object, std::move(*next++));
    key != nullptr ? zend_hash_update(Z_ARRVAL_P(target), key, &object)
                   : zend_hash_index_update(Z_ARRVAL_P(target), index, &object);
  }
  ZEND_HASH_FOREACH_END();
}

}  // namespace

METHOD(SessionOptions, __construct) {
  call.parse("");
  call.construct<OptionsObject>();
}

METHOD(SessionOptions, setTarget) {
  zend_string* target = nullptr;
  call.parse("P", &target);
  TF_SetTarget(call.self<OptionsObject>().options.get(), ZSTR_VAL(target));
}

METHOD(SessionOptions, setConfig) {
  zend_string* config = nullptr;
  call.parse("S", &config);
  const Outcome outcome;
  TF_SetConfig(call.self<OptionsObject>().options.get(), ZSTR_VAL(config), ZSTR_LEN(config), outcome.get());
  outcome.check();
}

METHOD(Session, __construct) {
  zval *graph = nullptr, *options = nullptr, *status = nullptr;
  call.parse("O|O!O!", &graph, class_of<GraphObject>, &options, class_of<OptionsObject>, &status,
             class_of<StatusObject>);
  reporting_to(status, [&] {
    const GraphPointer& shared = native<GraphObject>(Z_OBJ_P(graph)).graph;
    const Outcome outcome;
    Handle<TF_Session> session(TF_NewSession(shared.get(), options_in(options), outcome.get()));
    outcome.check();
    call.construct<SessionObject>(shared, std::move(session));
  });
}

METHOD(Session, fromSavedModel) {
  zend_string* path = nullptr;
  HashTable* given_tags = nullptr;
  zval* options = nullptr;
  call.parse("P|hO!", &path, &given_tags, &options, class_of<OptionsObject>);
  const std::filesystem::path folder = script_path(ZSTR_VAL(path));
  const auto tags = given_tags != nullptr ? names(given_tags, "tags") : std::vector<std::string>{"serve"};
  std::vector<const char*> tag_texts;
  for (const std::string& tag : tags) tag_texts.push_back(tag.c_str());
  const GraphPointer graph = new_graph();
  Handle<TF_Session> session;
  obeying_basedir([&] {
    const Outcome outcome;
    session.reset(TF_LoadSessionFromSavedModel(options_in(options), nullptr, folder.c_str(), tag_texts.data(),
                                               tag_texts.size(), graph.get(), nullptr, outcome.get()));
    outcome.check();
  });
  allocating([&] { make_object<SessionObject>(call.return_value, graph, std::move(session)); });
}

METHOD(Session, getGraph) {
  call.parse("");
  make_object<GraphObject>(call.return_value, call.self<SessionObject>().graph);
}

METHOD(Session, run) {
  HashTable *feeds = nullptr, *fetches = nullptr, *given_targets = nullptr;
  call.parse("hh|h", &feeds, &fetches, &given_targets);
  const auto& self = call.self<SessionObject>();
  TF_Graph* graph = self.graph.get();

  std::vector<TF_Output> inputs;
  std::vector<Handle<TF_Tensor>> owned;
  std::vector<TF_Tensor*> fed;
  for_each_entry(feeds, [&](const std::string& name, zval* value) {
    const TF_Output input = inputs.emplace_back(find_output(graph, name));
    const Tensor tensor = fed_tensor(value, value_type(input), name);
    check_shape(graph, input, name, tensor.shape());
    fed.push_back(owned.emplace_back(to_c(tensor)).get());
  });
  const std::vector<TF_Output> outputs = map_values(fetches, [&](zval* value) { return find_output(graph, value); });
  std::vector<TF_Operation*> targets;
  if (given_targets != nullptr)
    targets = map_values(given_targets, [&](zval* value) { return find_operation(graph, value); });

  std::vector<TF_Tensor*> fetched(outputs.size());
  obeying_basedir([&] {
    const Outcome outcome;
    TF_SessionRun(self.session.get(), nullptr, inputs.data(), fed.data(), inputs.size(), outputs.data(), fetched.data(),
                  outputs.size(), targets.data(), targets.size(), nullptr, outcome.get());
    outcome.check();
  });
  std::vector<Handle<TF_Tensor>> handles(fetched.begin(), fetched.end());
  std::vector<Tensor> results;
  for (Handle<TF_Tensor>& handle : handles) results.push_back(from_c(std::move(handle)));
  allocating([&] { write_results(call.return_value, fetches, results); });
}

METHOD(Session, close) {
  zval* status = nullptr;
  call.parse("|O!", &status, class_of<StatusObject>);
  reporting_to(status, [&] {
    const Outcome outcome;
    TF_CloseSession(call.self<SessionObject>().session.get(), outcome.get());
    outcome.check();
  });
}

}  // namespace nnferry::php
