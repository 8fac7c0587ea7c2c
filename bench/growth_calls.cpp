// Jobs of a given size for the bindings in C and C++. growth.py measures the whole process.
// Usage: growth_calls build NODES | import MODEL.pb SIZE... | nbg FILE | buffer BYTES
#include <graph/buffer.h>
#include <nbg_parser.h>
#include <tensorflow/c/c_api.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

namespace {

void expect(bool holds, const char* fault) {
  if (!holds) throw std::runtime_error(fault);
}

std::string contents(const std::string& path) {
  std::string bytes(std::filesystem::file_size(path), '\0');
  std::ifstream(path, std::ios::binary).read(bytes.data(), std::ssize(bytes));
  return bytes;
}

/// Its objects last until the process ends.
class Client {
 public:
  void import(const std::string& bytes) {
    const TF_Buffer file{bytes.data(), bytes.size(), nullptr};
    TF_GraphImportGraphDef(graph_, &file, TF_NewImportGraphDefOptions(), status_);
    check();
  }

  /// Tanh and Add by turns, from "x" to "y".
  void build(int64_t nodes) {
    TF_OperationDescription* next = TF_NewOperation(graph_, "Placeholder", "x");
    const std::vector<int64_t> shape{1, 4};
    TF_SetAttrType(next, "dtype", TF_FLOAT);
    TF_SetAttrShape(next, "shape", shape.data(), 2);
    const TF_Output x = finish(next);
    TF_Output last = x;
    for (int64_t i = 1; i <= nodes; ++i) {
      next = TF_NewOperation(graph_, i % 2 == 0 ? "AddV2" : "Tanh", i == nodes ? "y" : std::to_string(i).c_str());
      TF_AddInput(next, last);
      if (i % 2 == 0) TF_AddInput(next, x);
      last = finish(next);
    }
    run(shape);
  }

  void run(const std::vector<int64_t>& shape) {
    size_t count = 1;
    for (const int64_t size : shape) count *= size;
    TF_Tensor* input = TF_AllocateTensor(TF_FLOAT, shape.data(), static_cast<int>(shape.size()), count * sizeof(float));
    std::fill_n(static_cast<float*>(TF_TensorData(input)), count, 0.5f);
    const TF_Output x{TF_GraphOperationByName(graph_, "x"), 0}, y{TF_GraphOperationByName(graph_, "y"), 0};
    TF_SessionOptions* options = TF_NewSessionOptions();
    const std::string one_thread = "\x10\x01";
    TF_SetConfig(options, one_thread.data(), one_thread.size(), status_);
    TF_Session* session = TF_NewSession(graph_, options, status_);
    check();
    TF_Tensor* output = nullptr;
    TF_SessionRun(session, nullptr, &x, &input, 1, &y, &output, 1, nullptr, 0, nullptr, status_);
    check();
  }

 private:
  void check() const { expect(TF_GetCode(status_) == TF_OK, TF_Message(status_)); }

  TF_Output finish(TF_OperationDescription* description) {
    TF_Operation* operation = TF_FinishOperation(description, status_);
    check();
    return {operation, 0};
  }

  TF_Graph* graph_ = TF_NewGraph();
  TF_Status* status_ = TF_NewStatus();
};

void query_all_inputs(std::string bytes) {
  nbg_parser_data nbg = nullptr;
  nbg_uint32_t count = 0, rank = 0;
  expect(nbg_parser_init(bytes.data(), bytes.size(), &nbg) == NBG_SUCCESS, "the NBG is refused");
  nbg_parser_query_network(nbg, NBG_PARSER_NETWORK_INPUT_COUNT, &count, sizeof count);
  for (nbg_uint32_t i = 0; i < count; ++i)
    nbg_parser_query_input(nbg, i, NBG_PARSER_BUFFER_PROP_NUM_OF_DIMENSION, &rank, sizeof rank);
  expect(rank > 0, "the NBG has no input");
  nbg_parser_destroy(nbg);
}

void copy_and_share(size_t bytes) {
  const ge::Buffer filled(bytes, 1);
  const std::vector<ge::Buffer> handles(1000, ge::Buffer::CopyFrom(filled.GetData(), filled.GetSize()));
  expect(handles.back()[bytes - 1] == 1, "the copy differs");
}

}  // namespace

int main(int count, char** words) try {
  const std::vector<std::string> arguments(words + 1, words + count);
  const std::string &job = arguments.at(0), &operand = arguments.at(1);
  if (job == "build") Client().build(std::stoll(operand));
  if (job == "nbg") query_all_inputs(contents(operand));
  if (job == "buffer") copy_and_share(std::stoull(operand));
  if (job != "import") return 0;
  std::vector<int64_t> shape;
  for (const std::string& size : std::span(arguments).subspan(2)) shape.push_back(std::stoll(size));
  Client client;
  client.import(contents(operand));
  client.run(shape);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
