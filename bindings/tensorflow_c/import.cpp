#include "graph.h"

using namespace nnferry;
using namespace nnferry::tensorflow;

struct TF_ImportGraphDefOptions : ImportOptions {
  DeferredFailure failure;
};

struct TF_ImportGraphDefResults {
  explicit TF_ImportGraphDefResults(ImportResults results) : unused(std::move(results.unused_mappings)) {
    std::ranges::transform(results.outputs, std::back_inserter(outputs), kWrap);
    std::ranges::transform(results.operations, std::back_inserter(operations), kWrap);
    for (const auto& [name, index] : unused) {
      unused_names.push_back(name.c_str());
      unused_indices.push_back(index);
    }
  }

  const std::vector<ImportOptions::Name> unused;
  std::vector<TF_Output> outputs;
  std::vector<TF_Operation*> operations;
  std::vector<const char*> unused_names;
  std::vector<int> unused_indices;
};

namespace {

ImportResults import_into(TF_Graph* graph, const TF_Buffer* graph_def, const TF_ImportGraphDefOptions* options) {
  options->failure.raise();
  return graph->graph.import(bytes_of(graph_def->data, graph_def->length), *options);
}

template <class T>
void lend(std::vector<T>& entries, int* count, T** first) {
  *count = static_cast<int>(entries.size());
  *first = entries.data();
}

}  // namespace

TF_ImportGraphDefOptions* TF_NewImportGraphDefOptions() { return new (std::nothrow) TF_ImportGraphDefOptions; }
void TF_DeleteImportGraphDefOptions(TF_ImportGraphDefOptions* options) { delete options; }

void TF_ImportGraphDefOptionsSetPrefix(TF_ImportGraphDefOptions* options, const char* prefix) {
  options->failure.attempt([&] { options->prefix = prefix; });
}

void TF_ImportGraphDefOptionsSetDefaultDevice(TF_ImportGraphDefOptions* options, const char* device) {
  options->failure.attempt([&] { options->default_device = device; });
}

void TF_ImportGraphDefOptionsSetUniquifyNames(TF_ImportGraphDefOptions* options, unsigned char uniquify) {
  options->uniquify_names = uniquify != 0;
}

void TF_ImportGraphDefOptionsSetUniquifyPrefix(TF_ImportGraphDefOptions* options, unsigned char uniquify) {
  options->uniquify_prefix = uniquify != 0;
}

void TF_ImportGraphDefOptionsAddInputMapping(TF_ImportGraphDefOptions* options, const char* name, int index,
                                             TF_Output existing) {
  options->failure.attempt([&] { options->input_map[{name, index}] = unwrap(existing); });
}

void TF_ImportGraphDefOptionsRemapControlDependency(TF_ImportGraphDefOptions* options, const char* name,
                                                    TF_Operation* existing) {
  TF_ImportGraphDefOptionsAddInputMapping(options, name, ImportOptions::kControl, {existing, ImportOptions::kControl});
}

void TF_ImportGraphDefOptionsAddControlDependency(TF_ImportGraphDefOptions* options, TF_Operation* existing) {
  options->failure.attempt([&] { options->control_dependencies.push_back(unwrap(existing)); });
}

void TF_ImportGraphDefOptionsAddReturnOutput(TF_ImportGraphDefOptions* options, const char* name, int index) {
  options->failure.attempt([&] { options->return_outputs.emplace_back(name, index); });
}

void TF_ImportGraphDefOptionsAddReturnOperation(TF_ImportGraphDefOptions* options, const char* name) {
  options->failure.attempt([&] { options->return_operations.emplace_back(name); });
}

int TF_ImportGraphDefOptionsNumReturnOutputs(const TF_ImportGraphDefOptions* options) {
  return static_cast<int>(options->return_outputs.size());
}

int TF_ImportGraphDefOptionsNumReturnOperations(const TF_ImportGraphDefOptions* options) {
  return static_cast<int>(options->return_operations.size());
}

void TF_GraphImportGraphDef(TF_Graph* graph, const TF_Buffer* graph_def, const TF_ImportGraphDefOptions* options,
                            TF_Status* status) {
  guarded(status, [&] { import_into(graph, graph_def, options); });
}

void TF_GraphImportGraphDefWithReturnOutputs(TF_Graph* graph, const TF_Buffer* graph_def,
                                             const TF_ImportGraphDefOptions* options, TF_Output* outputs, int count,
                                             TF_Status* status) {
  guarded(status, [&] {
    if (count != std::ssize(options->return_outputs)) throw Error("the options ask for another number of outputs");
    copy_out(import_into(graph, graph_def, options).outputs, outputs, count, kWrap);
  });
}

TF_ImportGraphDefResults* TF_GraphImportGraphDefWithResults(TF_Graph* graph, const TF_Buffer* graph_def,
                                                            const TF_ImportGraphDefOptions* options,
                                                            TF_Status* status) {
  return guarded(status, [&] { return new TF_ImportGraphDefResults(import_into(graph, graph_def, options)); });
}

void TF_ImportGraphDefResultsReturnOutputs(TF_ImportGraphDefResults* results, int* count, TF_Output** outputs) {
  lend(results->outputs, count, outputs);
}

void TF_ImportGraphDefResultsReturnOperations(TF_ImportGraphDefResults* results, int* count,
                                              TF_Operation*** operations) {
  lend(results->operations, count, operations);
}

void TF_ImportGraphDefResultsMissingUnusedInputMappings(TF_ImportGraphDefResults* results, int* count,
                                                        const char*** names, int** indices) {
  lend(results->unused_names, count, names);
  lend(results->unused_indices, count, indices);
}

void TF_DeleteImportGraphDefResults(TF_ImportGraphDefResults* results) { delete results; }
