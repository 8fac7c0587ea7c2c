#include "formats/nbg/facts.h"

#include <map>

#include "graph/message.h"

namespace nnferry::nbg {
namespace {

/// A target is a configuration of the NPU. These are the chips for which files with each have been published.
Fact chip(uint32_t target) {
  static const std::map<uint32_t, std::string_view> chips{
      {0x15, "ST X-LINUX-AI boards"},
      {0x82, "Rockchip RK3399Pro"},
      {0x88, "Amlogic A311D (Khadas VIM3)"},
      {0x99, "Khadas VIM3L"},
      {0xA1, "Amlogic C308X"},
      {0xAD, "Realtek AmebaPro2"},
      {0xB5, "Rockchip RV1109 or RV1126"},
      {0xBE, "Amlogic C305X"},
      {0x1000000E, "Amlogic A311X2"},
      {0x10000016, "Allwinner T527"},
      {0x1000003B, "Allwinner A733"},
  };
  const auto found = chips.find(target);
  return found != chips.end() ? Fact(found->second) : Fact();
}

std::string unit_name(uint32_t unit) {
  switch (unit) {
    case 1: return "shader";
    case 2: return "convolution_engine";
    case 3: return "tensor_processor";
    default: return message("unit_{}", unit);
  }
}

using Counts = std::map<std::string, int64_t>;

Facts as_facts(const Counts& counts) {
  Facts facts;
  for (const auto& [name, count] : counts) facts.push_back({name, count});
  return facts;
}

/// Operations are counted by their own records, since the layers' counts fall short.
struct Workload {
  std::vector<Counts> units_by_layer;
  std::map<std::string, Counts> kernels_by_unit;

  explicit Workload(const Binary& binary) : units_by_layer(binary.header().layer_count) {
    for (uint32_t i = 0; i < binary.header().operation_count; ++i) {
      const Operation operation = binary.operation(i);
      if (operation.is_marker()) continue;
      const std::string unit = unit_name(operation.unit);
      const bool in_layer = operation.layer < units_by_layer.size();
      if (in_layer) ++units_by_layer[operation.layer][unit];
      ++kernels_by_unit[unit][std::string(in_layer ? binary.layer(operation.layer).kernel.view() : "(no layer)")];
    }
  }
};

Facts hardware_units(const Workload& workload) {
  Facts units;
  for (const auto& [unit, kernels] : workload.kernels_by_unit) {
    int64_t total = 0;
    for (const auto& [kernel, count] : kernels) total += count;
    units.push_back({unit, Facts{{"operations", total}, {"by_layer", as_facts(kernels)}}});
  }
  return units;
}

FactList layers(const Binary& binary, const Workload& workload) {
  FactList list;
  for (uint32_t i = 0; i < binary.header().layer_count; ++i) {
    const Layer layer = binary.layer(i);
    list.emplace_back(Facts{{"name", layer.kernel.view()},
                            {"uid", layer.uid == Layer::kNoUid ? Fact() : Fact(layer.uid)},
                            {"operations", as_facts(workload.units_by_layer[i])}});
  }
  return list;
}

Facts memory_needs(const Binary& binary) {
  const Header& header = binary.header();
  return {{"network", binary.end()},
          {"scratch_pool", header.pool_bytes},
          {"axi_sram", header.axi_sram_bytes},
          {"vip_sram", header.has_uids() ? Fact(header.vip_sram_bytes) : Fact()}};
}

}  // namespace

Facts network_facts(const Binary& binary) {
  const Header& header = binary.header();
  const Workload workload(binary);
  return {{"network_name", header.name.view()},         {"version", message("0x{:08X}", header.version)},
          {"target", message("0x{:X}", header.target)}, {"chip", chip(header.target)},
          {"memory_bytes", memory_needs(binary)},       {"hardware_units", hardware_units(workload)},
          {"layers", layers(binary, workload)}};
}

}  // namespace nnferry::nbg
