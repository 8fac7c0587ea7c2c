#include "session.h"

#include <dlfcn.h>

#include "graph.h"
#include "grpc/module.h"
#include "tensor.h"

using namespace nnferry;
using namespace nnferry::tensorflow;

struct TF_SessionOptions {
  SessionConfig config;
  DeferredFailure failure;
};

struct TF_Session {
  std::unique_ptr<GraphSession> session;
};

namespace {

constexpr const char* kGrpcModule = "libnnferry_grpc.so";

/// gRPC is large, so it is loaded only now. It has threads of its own, and so stays loaded.
std::unique_ptr<Channel> load_channel(const std::string& address) {
  void* module = dlopen(kGrpcModule, RTLD_NOW | RTLD_LOCAL);
  void* entry = module != nullptr ? dlsym(module, "nnferry_grpc_channel") : nullptr;
  if (entry == nullptr) {
    throw Unsupported(std::string("a remote session needs gRPC and its module beside libtensorflow: ") + dlerror());
  }
  return std::unique_ptr<Channel>(reinterpret_cast<decltype(&nnferry_grpc_channel)>(entry)(address.c_str()));
}

const SessionConfig& config_of(const TF_SessionOptions* options) {
  options->failure.raise();
  return options->config;
}

const Device& device_at(const TF_DeviceList* list, int index) {
  if (list == nullptr || index < 0 || index >= std::ssize(list->devices)) throw Error("the list has no such device");
  return list->devices[index];
}

std::vector<Tensor> values_of(TF_Tensor* const* tensors, int count) {
  std::vector<Tensor> values;
  values.reserve(std::max(count, 0));
  for (const TF_Tensor* tensor : listed(tensors, count)) {
    if (tensor == nullptr) throw Error("an input value is NULL");
    values.push_back(tensor->value());
  }
  return values;
}

}  // namespace

TF_SessionOptions* TF_NewSessionOptions() { return new (std::nothrow) TF_SessionOptions; }
void TF_DeleteSessionOptions(TF_SessionOptions* options) { delete options; }

void TF_SetTarget(TF_SessionOptions* options, const char* target) {
  options->failure.attempt([&] { options->config.target = target; });
  options->config.connect = load_channel;
}

void TF_SetConfig(TF_SessionOptions* options, const void* proto, size_t length, TF_Status* status) {
  guarded(status, [&] { options->config.set_message(bytes_of(proto, length)); });
}

TF_Session* TF_NewSession(TF_Graph* graph, const TF_SessionOptions* options, TF_Status* status) {
  return guarded(status,
                 [&] { return new TF_Session{std::make_unique<GraphSession>(graph->graph, config_of(options))}; });
}

TF_Session* TF_LoadSessionFromSavedModel(const TF_SessionOptions* options, const TF_Buffer* /*run_options*/,
                                         const char* folder, const char* const* tags, int num_tags, TF_Graph* graph,
                                         TF_Buffer* meta_graph_def, TF_Status* status) {
  return guarded(status, [&] {
    if (graph->graph.extent().operations > 0) throw Error("Graph passed to TF_LoadSessionFromSavedModel is not empty");
    const std::span wanted = listed(tags, num_tags);
    std::string meta;
    auto session = GraphSession::load(graph->graph, config_of(options), folder, {wanted.begin(), wanted.end()},
                                      meta_graph_def != nullptr ? &meta : nullptr);
    if (meta_graph_def != nullptr) fill(meta_graph_def, meta);
    return new TF_Session{std::move(session)};
  });
}

void TF_CloseSession(TF_Session* session, TF_Status* status) {
  guarded(status, [&] { session->session->close(); });
}

void TF_DeleteSession(TF_Session* session, TF_Status* status) {
  guarded(status, [&] { delete session; });
}

void TF_SessionRun(TF_Session* session, const TF_Buffer* run_options, const TF_Output* inputs,
                   TF_Tensor* const* input_values, int num_inputs, const TF_Output* outputs, TF_Tensor** output_values,
                   int num_outputs, const TF_Operation* const* targets, int num_targets, TF_Buffer* /*run_metadata*/,
                   TF_Status* status) {
  std::ranges::fill(listed(output_values, num_outputs), nullptr);
  guarded(status, [&] {
    const std::vector<Tensor> results =
        session->session->run({unwrap_all(inputs, num_inputs), values_of(input_values, num_inputs),
                               unwrap_all(outputs, num_outputs), unwrap_all(targets, num_targets),
                               run_options != nullptr ? bytes_of(run_options->data, run_options->length) : ""});
    copy_out(results, output_values, num_outputs,
             [](const Tensor& result) { return new TF_Tensor(TF_Tensor::of(result)); });
  });
  if (status->code == TF_OK) return;
  for (TF_Tensor*& value : listed(output_values, num_outputs)) delete std::exchange(value, nullptr);
}

TF_DeviceList* TF_SessionListDevices(TF_Session* session, TF_Status* status) {
  return guarded(status, [&] { return new TF_DeviceList{session->session->devices()}; });
}

void TF_DeleteDeviceList(TF_DeviceList* list) { delete list; }
int TF_DeviceListCount(const TF_DeviceList* list) { return static_cast<int>(list->devices.size()); }

const char* TF_DeviceListName(const TF_DeviceList* list, int index, TF_Status* status) {
  return guarded(status, [&] { return device_at(list, index).name.c_str(); });
}

const char* TF_DeviceListType(const TF_DeviceList* list, int index, TF_Status* status) {
  return guarded(status, [&] { return device_at(list, index).type.c_str(); });
}

int64_t TF_DeviceListMemoryBytes(const TF_DeviceList* list, int index, TF_Status* status) {
  return guarded_count(status, [&] { return device_at(list, index).memory_bytes; });
}

uint64_t TF_DeviceListIncarnation(const TF_DeviceList* list, int index, TF_Status* status) {
  return guarded(status, [&] { return device_at(list, index).incarnation; });
}
