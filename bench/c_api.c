// Times a model through TensorFlow's C API, on whichever libtensorflow the loader finds.
// usage: c_api [MODEL RESULTS FETCH... -- FEED...], where a FEED is: NAME TYPE FILE RANK SIZE...
// Without a model, it times a graph of one operator. The float results of the first run go to the file RESULTS.
// Prints the monotonic clock at the first result, the peak memory until then in KiB, and the seconds of a warm run.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "tensorflow/c/c_api.h"

enum { kRoom = 64, kFewestBatches = 9, kMostBatches = 10000 };
// A batch is one run, unless reading the clock would show in its time.
static const double kBatchSeconds = 1e-5, kWarmSeconds = 0.1;

static TF_Status* status;
static TF_Graph* graph;
static TF_Session* session;
static TF_Output feeds[kRoom], fetches[kRoom];
static TF_Tensor *values[kRoom], *results[kRoom];
static int feed_count, fetch_count;

static void require(bool holds, const char* complaint) {
  if (holds) return;
  fprintf(stderr, "%s\n", complaint);
  exit(1);
}

static void check(void) { require(TF_GetCode(status) == TF_OK, TF_Message(status)); }

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

// getrusage would count the parent's memory before exec too.
static long peak_kibibytes(void) {
  char line[256];
  long peak = 0;
  FILE* file = fopen("/proc/self/status", "r");
  while (fgets(line, sizeof(line), file)) sscanf(line, "VmHWM: %ld", &peak);
  fclose(file);
  return peak;
}

static TF_Buffer contents(const char* path) {
  struct stat facts;
  FILE* file = fopen(path, "rb");
  require(file && stat(path, &facts) == 0, "a file is missing");
  void* bytes = malloc(facts.st_size);
  const TF_Buffer buffer = {bytes, fread(bytes, 1, facts.st_size, file), NULL};
  fclose(file);
  return buffer;
}

// Takes "operation:index".
static TF_Output named(char* name) {
  char* colon = strrchr(name, ':');
  *colon = 0;
  const TF_Output output = {TF_GraphOperationByName(graph, name), atoi(colon + 1)};
  require(output.oper, "the graph lacks an input or an output");
  return output;
}

static void load(const char* path, const TF_SessionOptions* options) {
  struct stat facts;
  if (stat(path, &facts) == 0 && S_ISDIR(facts.st_mode)) {
    session = TF_LoadSessionFromSavedModel(options, NULL, path, (const char*[]){"serve"}, 1, graph, NULL, status);
  } else {
    const TF_Buffer file = contents(path);
    TF_GraphImportGraphDef(graph, &file, TF_NewImportGraphDefOptions(), status);
    check();
    free((void*)file.data);
    session = TF_NewSession(graph, options, status);
  }
  check();
}

// Returns the arguments that are left. A string tensor has one element.
static char** add_feed(char** arguments) {
  const TF_DataType type = atoi(arguments[1]);
  const TF_Buffer file = contents(arguments[2]);
  const int rank = atoi(arguments[3]);
  int64_t sizes[kRoom];
  for (int i = 0; i < rank; ++i) sizes[i] = atoll(arguments[4 + i]);
  TF_Tensor* value = TF_AllocateTensor(type, sizes, rank, type == TF_STRING ? sizeof(TF_TString) : file.length);
  require(value, "an input is too short");
  if (type == TF_STRING) {
    TF_StringInit(TF_TensorData(value));
    TF_StringCopy(TF_TensorData(value), file.data, file.length);
  } else {
    memcpy(TF_TensorData(value), file.data, file.length);
  }
  free((void*)file.data);
  feeds[feed_count] = named(arguments[0]);
  values[feed_count++] = value;
  return arguments + 4 + rank;
}

static void build_one_operator(const TF_SessionOptions* options) {
  TF_OperationDescription* description = TF_NewOperation(graph, "Placeholder", "x");
  TF_SetAttrType(description, "dtype", TF_FLOAT);
  feeds[0] = (TF_Output){TF_FinishOperation(description, status), 0};
  check();
  description = TF_NewOperation(graph, "Neg", "y");
  TF_AddInput(description, feeds[0]);
  fetches[fetch_count++] = (TF_Output){TF_FinishOperation(description, status), 0};
  check();
  values[feed_count++] = TF_AllocateTensor(TF_FLOAT, (int64_t[]){1}, 1, sizeof(float));
  *(float*)TF_TensorData(values[0]) = 1;
  session = TF_NewSession(graph, options, status);
  check();
}

static void run(void) {
  for (int i = 0; i < fetch_count; ++i) TF_DeleteTensor(results[i]);
  TF_SessionRun(session, NULL, feeds, values, feed_count, fetches, results, fetch_count, NULL, 0, NULL, status);
  check();
}

static void save_results(const char* path) {
  FILE* file = fopen(path, "wb");
  for (int i = 0; i < fetch_count; ++i) {
    if (TF_TensorType(results[i]) == TF_FLOAT)
      fwrite(TF_TensorData(results[i]), 1, TF_TensorByteSize(results[i]), file);
  }
  fclose(file);
}

static double seconds_per_run(long runs) {
  const double start = now();
  for (long i = 0; i < runs; ++i) run();
  return (now() - start) / (double)runs;
}

static int ascending(const void* a, const void* b) {
  return (*(const double*)a > *(const double*)b) - (*(const double*)a < *(const double*)b);
}

static double warm_seconds(void) {
  long runs = 1;
  while (seconds_per_run(runs) * (double)runs < kBatchSeconds) runs *= 2;
  static double times[kMostBatches];
  int count = 0;
  const double end = now() + kWarmSeconds;
  while (count < kFewestBatches || (count < kMostBatches && now() < end)) times[count++] = seconds_per_run(runs);
  qsort(times, count, sizeof(double), ascending);
  return times[count / 2];
}

int main(int argc, char** argv) {
  status = TF_NewStatus();
  graph = TF_NewGraph();
  const TF_SessionOptions* options = TF_NewSessionOptions();
  if (argc == 1) {
    build_one_operator(options);
  } else {
    load(argv[1], options);
    char** rest = argv + 3;
    while (strcmp(*rest, "--") != 0 && fetch_count < kRoom) fetches[fetch_count++] = named(*rest++);
    require(strcmp(*rest++, "--") == 0, "too many outputs");
    while (*rest && feed_count < kRoom) rest = add_feed(rest);
    require(!*rest, "too many inputs");
  }
  run();
  const double first_result = now();
  const long peak = peak_kibibytes();
  if (argc > 1) save_results(argv[2]);
  printf("%.9f %ld %.12f %s\n", first_result, peak, warm_seconds(), TF_Version());
}
