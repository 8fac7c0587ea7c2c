#include "formats/samediff/format.h"

#include <algorithm>

#include "formats/samediff/decode.h"
#include "formats/samediff/export.h"

namespace nnferry::samediff {
namespace {

bool is_container(std::string_view bytes) { return bytes.starts_with("SDNB"); }

/// In ND4J, the results of these follow from which node happens to run first.
void refuse_what_depends_on_order(const Graph& graph) {
  const std::vector<int> uses = graph.use_counts();
  const auto is_constant = [&](ValueId id) { return static_cast<bool>(graph.values[id].constant); };
  for (const Node& node : graph.nodes) {
    if (node.op.name() == "merge" && std::ranges::any_of(node.inputs, is_constant)) {
      refuse(
          "{} takes a constant that lies on no side of its branch, as in files from before October 2019; import the "
          "graph anew",
          node.place());
    }
    if (node.op.name() == "assign" && !node.inputs.empty() && uses[node.inputs[0]] > 1) {
      refuse("{} overwrites \"{}\", which other nodes read too", node.place(), graph.values[node.inputs[0]].name);
    }
  }
}

class SameDiff final : public Format {
 public:
  std::string name() const override { return "samediff"; }
  std::string extension() const override { return ".fb"; }
  bool states_scales() const override { return false; }

  bool recognises(const Buffer& bytes) const override {
    return is_container(bytes.text()) || is_archive(bytes.text()) || looks_like_graph(bytes.text());
  }

  ModelFile read(const Buffer& bytes, const std::string& signature) const override {
    if (is_container(bytes.text()) || is_archive(bytes.text())) {
      refuse("SameDiff's {} container is not supported; load it in ND4J and write it with asFlatFile()",
             is_container(bytes.text()) ? ".sdnb" : ".sdz");
    }
    require(signature.empty(), "a SameDiff graph has no signatures; pick its tensors with --inputs and --outputs");
    return decode(bytes);
  }

  std::optional<Graph> prepared(const Graph& graph) const override {
    refuse_what_depends_on_order(graph);
    Graph structured = graph;
    rebuild_frames(structured, frame_dialect());
    return structured;
  }

  const Reader* reader(std::string_view operator_name) const override {
    const auto found = table().find(operator_name);
    return found == table().end() ? nullptr : &found->second.read;
  }

  std::vector<OperatorSupport> operators() const override {
    std::vector<OperatorSupport> supported;
    for (const auto& [name, row] : table()) {
      const FrameDialect::Role role = frame_dialect().role({Foreign{name, {}}, {}, {}, ""});
      const bool is_written = role != FrameDialect::Other || std::ranges::count(writers(), name, &Writer::name) > 0;
      if (!name.starts_with('(')) supported.push_back({name, true, is_written});
    }
    return supported;
  }

  void write(ModelFile file, const Sink& sink) const override {
    encode(in_frames(Export::run(std::move(file.graph))), sink);
  }
};

}  // namespace

const Format& format() {
  static const SameDiff instance;
  return instance;
}

/// By the name of its first entry, which follows a header of 30 bytes.
bool is_archive(std::string_view bytes) {
  if (!bytes.starts_with("PK\3\4") || bytes.size() < 30) return false;
  const std::string_view name = bytes.substr(30, static_cast<unsigned char>(bytes[26]));
  return name == "model" || name.ends_with(".sdnb");
}

}  // namespace nnferry::samediff
