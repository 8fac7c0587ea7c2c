// libFuzzer's entry points. `--target=NAME` picks the target; all other arguments are libFuzzer's.
#include <google/protobuf/stubs/logging.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <map>
#include <span>
#include <utility>

#include "mutations.h"
#include "nnferry/cancel.h"
#include "nnferry/error.h"
#include "nnferry/limits.h"
#include "second_opinion.h"
#include "targets.h"

namespace nnferry::fuzz {
namespace {

void (*target)(const Buffer&) = nullptr;

/// Ends a job that is slow, but that can be cancelled. libFuzzer's timeout finds those that cannot.
struct Cancelled {};

void choose_target(std::span<char*> arguments) {
  const std::map<std::string_view, decltype(target)> targets{
      {"--target=tflite", model_file},   {"--target=onnx", model_file},   {"--target=graphdef", graph_def},
      {"--target=samediff", model_file}, {"--target=ascend", model_file}, {"--target=saved_model", saved_model},
      {"--target=nbg", nbg_file},        {"--target=data", data_file}};
  for (const char* argument : arguments) {
    if (targets.contains(argument)) target = targets.at(argument);
  }
  if (target != nullptr) return;
  std::cerr << "Give one of:\n";
  for (const auto& [flag, function] : targets) std::cerr << "  " << flag << '\n';
  std::exit(2);
}

/// Keeps the first file for each set of operators, for a person to judge.
void keep(const Disagreement& found, std::string_view bytes) {
  const std::string name = "disagreement-" + std::to_string(std::hash<std::string>()(found.what));
  if (std::filesystem::exists(name)) return;
  std::ofstream(name) << bytes;
  std::cerr << name << ": " << found.what << found.how << '\n';
}

/// Of a SavedModel, the graph is the message.
std::string mutated(std::string bytes, std::minstd_rand& random) {
  const size_t end = std::min(bytes.find(kSeparator), bytes.size());
  if (std::string message = bytes.substr(0, end); mutate_message(message, random))
    return bytes.replace(0, end, message);
  mutate_word(bytes, random);
  return bytes;
}

}  // namespace
}  // namespace nnferry::fuzz

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t capacity);

int LLVMFuzzerInitialize(const int* count, char*** arguments) {
  nnferry::fuzz::choose_target({*arguments, static_cast<size_t>(*count)});
  google::protobuf::SetLogHandler(nullptr);
  // Low limits keep the runs short. An allocation far past them has escaped them.
  nnferry::set_limits("memory=1M,work=16M,nodes=16K,archive=1M,pixels=256K,folding=4K");
  return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace nnferry;
  // The first input pays for starting up, and is the only one when a finding is replayed.
  static std::chrono::milliseconds patience = std::chrono::seconds(5);
  const CancelWatch watch([] { throw fuzz::Cancelled(); }, std::exchange(patience, std::chrono::milliseconds(20)));
  const UntrustedInputs distrust;
  const Buffer bytes = Buffer::copy_of(data, size);
  try {
    fuzz::target(bytes);
  } catch (const fuzz::Disagreement& found) {
    fuzz::keep(found, bytes.text());
  } catch (const Error&) {
    return 0;
  } catch (const fuzz::Cancelled&) {
    return 0;
  }
  return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t capacity, unsigned seed) {
  std::minstd_rand random(seed);
  if (random() % 4 == 0) return LLVMFuzzerMutate(data, size, capacity);
  return nnferry::fuzz::mutated({data, data + size}, random).copy(reinterpret_cast<char*>(data), capacity);
}
}
// NOLINTEND(readability-identifier-naming)
