// What programs need in order to link, and nnferry does not do.
#include "boundary.h"

namespace {

constexpr const char* kGradients = "nnferry computes no gradients; build them in TensorFlow, and import that graph";
constexpr const char* kPartialRuns = "nnferry has no partial runs; use TF_SessionRun";
constexpr const char* kOldSessions = "nnferry does not have the deprecated sessions; use TF_NewSession";
constexpr const char* kPlugins = "nnferry loads no libraries of operators or devices";
constexpr const char* kRegistries = "nnferry has no registry of kernels or of their documentation; see TF_GetAllOpList";

std::nullptr_t decline(TF_Status* status, const char* reason) {
  TF_SetStatus(status, TF_UNIMPLEMENTED, reason);
  return nullptr;
}

}  // namespace

void TF_AddGradients(TF_Graph* /*graph*/, TF_Output* /*y*/, int /*ny*/, TF_Output* /*x*/, int /*nx*/, TF_Output* /*dx*/,
                     TF_Status* status, TF_Output* /*dy*/) {
  decline(status, kGradients);
}

void TF_AddGradientsWithPrefix(TF_Graph* /*graph*/, const char* /*prefix*/, TF_Output* /*y*/, int /*ny*/,
                               TF_Output* /*x*/, int /*nx*/, TF_Output* /*dx*/, TF_Status* status, TF_Output* /*dy*/) {
  decline(status, kGradients);
}

void TF_SessionPRunSetup(TF_Session* /*session*/, const TF_Output* /*inputs*/, int /*num_inputs*/,
                         const TF_Output* /*outputs*/, int /*num_outputs*/, const TF_Operation* const* /*targets*/,
                         int /*num_targets*/, const char** /*handle*/, TF_Status* status) {
  decline(status, kPartialRuns);
}

void TF_SessionPRun(TF_Session* /*session*/, const char* /*handle*/, const TF_Output* /*inputs*/,
                    TF_Tensor* const* /*input_values*/, int /*num_inputs*/, const TF_Output* /*outputs*/,
                    TF_Tensor** /*output_values*/, int /*num_outputs*/, const TF_Operation* const* /*targets*/,
                    int /*num_targets*/, TF_Status* status) {
  decline(status, kPartialRuns);
}

void TF_DeletePRunHandle(const char* /*handle*/) {}

TF_DeprecatedSession* TF_NewDeprecatedSession(const TF_SessionOptions* /*options*/, TF_Status* status) {
  return decline(status, kOldSessions);
}

void TF_CloseDeprecatedSession(TF_DeprecatedSession* /*session*/, TF_Status* status) { decline(status, kOldSessions); }

void TF_DeleteDeprecatedSession(TF_DeprecatedSession* /*session*/, TF_Status* status) { decline(status, kOldSessions); }

TF_DeviceList* TF_DeprecatedSessionListDevices(TF_DeprecatedSession* /*session*/, TF_Status* status) {
  return decline(status, kOldSessions);
}

void TF_Reset(const TF_SessionOptions* /*options*/, const char** /*containers*/, int /*count*/, TF_Status* status) {
  decline(status, kOldSessions);
}

void TF_ExtendGraph(TF_DeprecatedSession* /*session*/, const void* /*proto*/, size_t /*length*/, TF_Status* status) {
  decline(status, kOldSessions);
}

void TF_Run(TF_DeprecatedSession* /*session*/, const TF_Buffer* /*run_options*/, const char** /*input_names*/,
            TF_Tensor** /*inputs*/, int /*num_inputs*/, const char** /*output_names*/, TF_Tensor** /*outputs*/,
            int /*num_outputs*/, const char** /*targets*/, int /*num_targets*/, TF_Buffer* /*run_metadata*/,
            TF_Status* status) {
  decline(status, kOldSessions);
}

void TF_PRunSetup(TF_DeprecatedSession* /*session*/, const char** /*input_names*/, int /*num_inputs*/,
                  const char** /*output_names*/, int /*num_outputs*/, const char** /*targets*/, int /*num_targets*/,
                  const char** /*handle*/, TF_Status* status) {
  decline(status, kOldSessions);
}

void TF_PRun(TF_DeprecatedSession* /*session*/, const char* /*handle*/, const char** /*input_names*/,
             TF_Tensor** /*inputs*/, int /*num_inputs*/, const char** /*output_names*/, TF_Tensor** /*outputs*/,
             int /*num_outputs*/, const char** /*targets*/, int /*num_targets*/, TF_Status* status) {
  decline(status, kOldSessions);
}

TF_Library* TF_LoadLibrary(const char* /*file*/, TF_Status* status) { return decline(status, kPlugins); }

TF_Library* TF_LoadPluggableDeviceLibrary(const char* /*file*/, TF_Status* status) { return decline(status, kPlugins); }

TF_Buffer TF_GetOpList(TF_Library* /*library*/) { return {}; }

void TF_DeleteLibraryHandle(TF_Library* /*library*/) {}

void TF_DeletePluggableDeviceLibraryHandle(TF_Library* /*library*/) {}

TF_Buffer* TF_GetAllRegisteredKernels(TF_Status* status) { return decline(status, kRegistries); }

TF_Buffer* TF_GetRegisteredKernelsForOp(const char* /*op_type*/, TF_Status* status) {
  return decline(status, kRegistries);
}

TF_ApiDefMap* TF_NewApiDefMap(TF_Buffer* /*op_list*/, TF_Status* status) { return decline(status, kRegistries); }

void TF_DeleteApiDefMap(TF_ApiDefMap* /*map*/) {}

void TF_ApiDefMapPut(TF_ApiDefMap* /*map*/, const char* /*text*/, size_t /*length*/, TF_Status* status) {
  decline(status, kRegistries);
}

TF_Buffer* TF_ApiDefMapGet(TF_ApiDefMap* /*map*/, const char* /*name*/, size_t /*length*/, TF_Status* status) {
  return decline(status, kRegistries);
}
