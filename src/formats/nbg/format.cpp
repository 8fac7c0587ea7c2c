// An NBG stores no edges between its layers, so its graph is one opaque node with typed inputs and outputs.
#include "formats/nbg/format.h"

#include <cmath>

#include "formats/nbg/binary.h"
#include "formats/nbg/facts.h"
#include "formats/nbg/wrapping.h"

namespace nnferry::nbg {
namespace {

void expect_sound(const Binary& binary, size_t size) {
  constexpr std::string_view kRemedy = "download or export it again";
  switch (binary.fault()) {
    case Fault::None: return;
    case Fault::NoMagic: fail("it is not an NBG");
    case Fault::UnknownVersion:
      refuse("the layout of NBG version 0x{:08X} is not known; up to 0x00010020 it is", binary.header().version);
    case Fault::Truncated:
      fail("the NBG is cut short or damaged: its {} bytes do not hold all its parts; {}", size, kRemedy);
    case Fault::CountPastTable: fail("the NBG is damaged: it counts more records than its tables hold; {}", kRemedy);
    case Fault::RankPastLimit: fail("the NBG is damaged: an input or output has too many axes; {}", kRemedy);
  }
}

DataType element_type(uint32_t element_format) {
  using enum DataType;
  // 6 is "char". 13 and 14 are of 4 bits, packed in a way that no file has shown.
  constexpr std::array kTypes{Float32, Float16, UInt8,  Int8,    UInt16,  Int16,   Int8,    BFloat16, Int32,
                              UInt32,  Int64,   UInt64, Float64, Unknown, Unknown, Unknown, Bool};
  return element_format < kTypes.size() ? kTypes[element_format] : Unknown;
}

/// Of unknown type if the record does not tell what its bytes mean. Adds what else it says to `facts`.
Encoding encoding_of(const PortRecord& record, Facts& facts) {
  const DataType dtype = element_type(record.element_format);
  if (dtype != DataType::Unknown) {
    if (!is_integer(dtype) || record.quantization == QuantizationKind::None) return {dtype};
    if (record.quantization == QuantizationKind::Affine) return {dtype, {{record.scale}, {record.zero_point}}};
    if (record.quantization == QuantizationKind::DynamicFixedPoint) {
      facts.push_back({"fixed_point_position", record.fixed_point_position});
      return {dtype, {{std::exp2(-static_cast<float>(record.fixed_point_position))}, {0}}};
    }
  }
  facts.push_back({"element_format", record.element_format});
  facts.push_back({"quantization_kind", static_cast<uint32_t>(record.quantization)});
  return {};
}

Port add_port(ModelFile& file, const PortRecord& record, const std::string& place, const std::string& source_name) {
  // Old files have no names, and those made of uids may repeat.
  std::string name(record.name.view());
  if (name.empty()) name = place;
  while (file.port_facts.contains(name)) name += "#" + place;
  Facts& facts = file.port_facts[name];
  const Shape shape(record.sizes.rend() - record.rank, record.sizes.rend());
  const Type type(encoding_of(record, facts), to_dims(shape));
  at_place(place, [&] { validate(type); });
  if (type.dtype != DataType::Unknown) facts.push_back({"bytes", type.bytes()});
  if (!source_name.empty()) facts.push_back({"source_name", source_name});
  return {name, file.graph.add_value({name, type}), source_name};
}

ModelFile decode(const Binary& binary, SourceNames names) {
  const Header& header = binary.header();
  ModelFile file;
  Node network{.op = Foreign{"NBG"}, .name = std::string(header.name.view())};
  for (uint32_t i = 0; i < header.input_count; ++i) {
    file.graph.inputs.push_back(add_port(file, binary.input(i), message("input[{}]", i), names.inputs[i]));
    network.inputs.push_back(file.graph.inputs.back().value);
  }
  for (uint32_t i = 0; i < header.output_count; ++i) {
    file.graph.outputs.push_back(add_port(file, binary.output(i), message("output[{}]", i), names.outputs[i]));
    network.outputs.push_back(file.graph.outputs.back().value);
  }
  file.graph.nodes.push_back(std::move(network));
  auto& kernels = file.operator_counts.emplace();
  for (uint32_t i = 0; i < header.layer_count; ++i) ++kernels[std::string(binary.layer(i).kernel.view())];
  file.facts = network_facts(binary);
  file.obstacle =
      "an NBG holds commands compiled for one NPU, not weights and operators, so it cannot run off that chip or be "
      "converted; use the model that it was made from. `nnferry compare` and `nnferry tensors` check a board against "
      "that model";
  return file;
}

class Nbg final : public Format {
 public:
  std::string name() const override { return "nbg"; }
  bool recognises(const Buffer& bytes) const override {
    return bytes.text().starts_with(kMagic) || is_rknn(bytes.text());
  }

  ModelFile read(const Buffer& bytes, const std::string& signature) const override {
    require(signature.empty(), "an NBG has no signatures; leave out --signature");
    const auto rknn = is_rknn(bytes.text()) ? std::optional(open_rknn(bytes.text())) : std::nullopt;
    const std::string_view text = rknn ? rknn->nbg : bytes.text();
    const Binary binary(text);
    expect_sound(binary, text.size());
    ModelFile file = decode(binary, rknn ? rknn->names : names_in_trailer(text.substr(binary.end())));
    if (rknn) file.facts.push_back({"rknn", rknn->facts});
    return file;
  }

  const Reader* reader(std::string_view /*operator_name*/) const override { return nullptr; }
  std::vector<OperatorSupport> operators() const override { return {}; }
};

}  // namespace

const Format& format() {
  static const Nbg instance;
  return instance;
}

}  // namespace nnferry::nbg
