#include "formats/ascend/container.h"

#include <map>

#include "graph/message.h"

namespace nnferry::ascend {
namespace {

// Offsets in the header.
constexpr size_t kVersion = 8, kLength = 76, kEncrypted = 80, kModelType = 82, kName = 84, kModelCount = 156,
                 kWideLength = 184, kHeaderSize = 256;
constexpr uint32_t kVersion1 = 0x10000000, kVersion2 = 0x20000000, kKernelMagic = 0x5D776EFD;
constexpr uint32_t kModelPartition = 0, kWeightsPartition = 1, kKernelsPartition = 3;
constexpr uint32_t kUncompiledKirinModel = 3;

/// The names of numbers, which differ between the two families.
struct Vocabulary {
  std::map<uint32_t, const char*> model_types, partitions;
};

const Vocabulary& vocabulary(bool kirin) {
  static const Vocabulary kAscend{{{0, "compiled"}, {1, "standard"}, {2, "tiny"}, {3, "flow"}, {4, "lite"}},
                                  {{0, "graph"},
                                   {1, "weights"},
                                   {2, "tasks"},
                                   {3, "kernels"},
                                   {4, "custom kernels"},
                                   {5, "shared libraries"},
                                   {6, "flow model, or inputs and outputs"},
                                   {7, "flow submodel"},
                                   {8, "inputs and outputs"},
                                   {9, "static tasks"},
                                   {10, "dynamic tasks"},
                                   {11, "task parameters"},
                                   {12, "tiling data"}}};
  static const Vocabulary kKirin{
      {{0, "compiled"}, {2, "tiny"}, {3, "uncompiled"}, {4, "compiled in partitions"}, {5, "ISP"}, {6, "third party"}},
      {{0, "graph"},
       {1, "weights"},
       {2, "tasks"},
       {3, "task graph"},
       {4, "signature"},
       {5, "configuration"},
       {6, "image preprocessing"},
       {7, "encryption"}}};
  return kirin ? kKirin : kAscend;
}

std::string name_in(const std::map<uint32_t, const char*>& names, uint32_t number) {
  return names.contains(number) ? names.at(number) : message("unknown ({})", number);
}

std::string_view part(std::string_view bytes, uint64_t offset, uint64_t size) {
  require(offset <= bytes.size() && size <= bytes.size() - offset,
          "the .om file is truncated or damaged; fetch or compile it again");
  return bytes.substr(offset, size);
}

template <class T>
T number_at(std::string_view bytes, uint64_t offset) {
  T value{};
  part(bytes, offset, sizeof(T)).copy(reinterpret_cast<char*>(&value), sizeof(T));
  return value;
}

std::string_view text_at(std::string_view bytes, uint64_t offset, uint64_t room) {
  const std::string_view field = part(bytes, offset, room);
  return field.substr(0, field.find('\0'));
}

bool is_version_2(std::string_view bytes) { return number_at<uint32_t>(bytes, kVersion) == kVersion2; }

/// Version 2 put the count of models in front of it.
std::string_view platform_version(std::string_view bytes) {
  return text_at(bytes, is_version_2(bytes) ? 160 : 156, 20);
}

struct Partition {
  uint32_t type;
  std::string_view bytes;
};

/// The version does not tell the width of the table; the use of the 64-bit length does.
std::vector<Partition> partitions_of(std::string_view file) {
  const uint64_t wide_length = is_version_2(file) ? number_at<uint64_t>(file, kWideLength) : 0;
  const bool wide = wide_length != 0;
  const std::string_view body = part(file, kHeaderSize, wide ? wide_length : number_at<uint32_t>(file, kLength));
  const size_t word = wide ? 8 : 4;
  const std::string_view table = part(body, word, 3 * word * number_at<uint32_t>(body, 0));
  const auto word_at = [&](size_t at) {
    return wide ? number_at<uint64_t>(table, at) : number_at<uint32_t>(table, at);
  };
  std::vector<Partition> partitions;
  for (size_t at = 0; at < table.size(); at += 3 * word) {
    partitions.push_back({number_at<uint32_t>(table, at),
                          part(body.substr(word + table.size()), word_at(at + word), word_at(at + 2 * word))});
  }
  return partitions;
}

/// Each kernel is a mark, two lengths, a name and an ELF file.
FactList kernels_in(std::string_view bytes) {
  FactList kernels;
  while (!bytes.empty() && number_at<uint32_t>(bytes, 0) == kKernelMagic) {
    const std::string_view name = part(bytes, 12, number_at<uint32_t>(bytes, 4));
    const std::string_view code = part(bytes, 12 + name.size(), number_at<uint32_t>(bytes, 8));
    kernels.emplace_back(Facts{{"name", name}, {"bytes", code.size()}});
    bytes.remove_prefix(12 + name.size() + code.size());
  }
  return kernels;
}

std::string obstacle_in_header(std::string_view file) {
  if (is_for_kirin(file) && number_at<uint8_t>(file, kModelType) != kUncompiledKirinModel) {
    return "it is compiled for a Kirin chip and can only be inspected; take the uncompiled .om that it was built from";
  }
  if (is_version_2(file) && number_at<uint32_t>(file, kModelCount) > 1) {
    return "it holds several compiled models, as for open shapes, and can only be inspected; take the source model";
  }
  return "";
}

}  // namespace

bool is_container(std::string_view bytes) { return bytes.starts_with("IMOD") || bytes.starts_with("PICO"); }

bool is_for_kirin(std::string_view bytes) {
  constexpr size_t kPlatformType = 176;
  return bytes.starts_with("IMOD") && bytes.size() >= kHeaderSize && !is_version_2(bytes) &&
         bytes[kPlatformType] == 0 && !platform_version(bytes).starts_with("1.");
}

Container open_container(const Buffer& bytes) {
  const std::string_view file = bytes.text();
  if (file.starts_with("PICO")) refuse("PICO models, for HiSilicon's SVP, are not supported; take the source model");
  const auto version = number_at<uint32_t>(file, kVersion);
  if (version != kVersion1 && version != kVersion2) refuse("version {:#x} of the .om file is not supported", version);
  if (number_at<uint8_t>(file, kEncrypted) != 0) refuse("the model is encrypted; compile it again without a key");
  const bool kirin = is_for_kirin(file);
  const std::string model_type = name_in(vocabulary(kirin).model_types, number_at<uint8_t>(file, kModelType));

  Container container{.obstacle = obstacle_in_header(file)};
  FactList partitions, kernels;
  for (const auto& [type, content] : partitions_of(file)) {
    const size_t offset = content.data() - file.data();
    partitions.emplace_back(
        Facts{{"kind", name_in(vocabulary(kirin).partitions, type)}, {"offset", offset}, {"bytes", content.size()}});
    if (type == kModelPartition) container.model = bytes.slice(offset, content.size());
    if (type == kWeightsPartition) container.weights = bytes.slice(offset, content.size());
    if (type == kKernelsPartition && !kirin) kernels = kernels_in(content);
  }
  if (container.model.empty()) refuse("this .om file, of the type \"{}\", holds no graph", model_type);
  container.facts = {{"container", message("om, version {}", version >> 28)},
                     {"name", text_at(file, kName, 32)},
                     {"model_type", model_type},
                     {"platform_version", platform_version(file)},
                     {"partitions", partitions}};
  if (!kirin) container.facts.push_back({"kernels", kernels});
  return container;
}

}  // namespace nnferry::ascend
