#include "formats/tflite/metadata.h"

#include <algorithm>
#include <cmath>

#include "tflite_metadata_generated.h"

namespace nnferry::tflite {
namespace {

using flatbuffers::VectorLength;

/// One finite number, or one per channel of a picture. Else none.
std::vector<float> channel_numbers(const flatbuffers::Vector<float>* stored, const Type& picture) {
  constexpr uint32_t kMostChannels = 4;
  const uint32_t count = VectorLength(stored);
  if (count == 0 || count > kMostChannels || (count > 1 && std::ranges::count(picture.dims, Dim(count)) == 0))
    return {};
  const std::vector<float> numbers(stored->begin(), stored->end());
  return std::ranges::all_of(numbers, [](float x) { return std::isfinite(x); }) ? numbers : std::vector<float>();
}

void read_normalization(const metadata::Tensor& tensor, const Type& type, UsageHints& hints) {
  std::vector<const metadata::Normalization*> steps;
  for (uint32_t i = 0; i < VectorLength(tensor.process_units()); ++i) {
    if (const auto* step = tensor.process_units()->Get(i)->processing_as_Normalization()) steps.push_back(step);
  }
  if (steps.size() != 1) return;
  const auto mean = channel_numbers(steps[0]->mean(), type), deviation = channel_numbers(steps[0]->deviation(), type);
  if (mean.empty() || deviation.empty() || std::ranges::count(deviation, 0.f) > 0) return;
  hints.mean = mean;
  hints.deviation = deviation;
}

/// The first list of labels. Further ones are translations.
Buffer find_labels(const metadata::Tensor& tensor, const ModelFile& file) {
  constexpr uint32_t kLongestName = 4096;
  for (uint32_t i = 0; i < VectorLength(tensor.files()); ++i) {
    const metadata::AttachedFile& attached = *tensor.files()->Get(i);
    if (attached.kind() != metadata::FileKind::AxisLabels || VectorLength(attached.name()) > kLongestName) continue;
    const auto found = file.attachments.find(flatbuffers::GetString(attached.name()));
    if (found != file.attachments.end()) return found->second;
  }
  return {};
}

}  // namespace

std::map<std::string, UsageHints> read_hints(const ModelFile& file, uint32_t subgraph) {
  const auto entry = file.metadata.find("TFLITE_METADATA");
  if (entry == file.metadata.end() || entry->second.size() >= FLATBUFFERS_MAX_BUFFER_SIZE) return {};
  const Buffer aligned = Buffer::copy_of(entry->second.data(), entry->second.size());
  flatbuffers::Verifier verifier(reinterpret_cast<const uint8_t*>(aligned.data()), aligned.size());
  if (!metadata::VerifyModelBuffer(verifier)) return {};
  const auto* subgraphs = metadata::GetModel(aligned.data())->subgraphs();
  if (subgraph >= VectorLength(subgraphs)) return {};

  const Graph& graph = file.graph;
  const auto *inputs = subgraphs->Get(subgraph)->inputs(), *outputs = subgraphs->Get(subgraph)->outputs();
  std::map<std::string, UsageHints> hints;
  for (uint32_t i = 0; VectorLength(inputs) == graph.inputs.size() && i < graph.inputs.size(); ++i) {
    UsageHints& own = hints[graph.inputs[i].name];
    read_normalization(*inputs->Get(i), graph.type(graph.inputs[i].value), own);
    const auto* content = inputs->Get(i)->content();
    if (const auto* audio = content != nullptr ? content->properties_as_Audio() : nullptr) {
      own.sample_rate = std::max(static_cast<int>(audio->sample_rate()), 0);
    }
  }
  for (uint32_t i = 0; VectorLength(outputs) == graph.outputs.size() && i < graph.outputs.size(); ++i) {
    hints[graph.outputs[i].name].labels = find_labels(*outputs->Get(i), file);
  }
  return hints;
}

}  // namespace nnferry::tflite
