// A model as a Graphviz drawing: boxes for operators, ellipses for inputs and outputs, and edges for tensors.
#include "api/model_impl.h"
#include "data/atomic_file.h"
#include "nnferry/convert.h"

namespace nnferry {
namespace {

/// Text within a quoted label, where Graphviz gives a meaning to backslashes and to HTML entities.
std::string escaped(std::string_view text) {
  constexpr size_t kLongest = 200;  // converters join the names of all the nodes that they fuse
  std::string result;
  for (const char c : text) {
    const bool continues_character = (c & 0xc0) == 0x80;
    if (result.size() >= kLongest + (continues_character ? 8 : 0)) return result + "...";
    if (c == '"' || c == '\\') result += '\\';
    if (c == '&') {
      result += "&amp;";
    } else {
      result += static_cast<unsigned char>(c) < ' ' || c == '\x7f' ? '?' : c;
    }
  }
  return result;
}

std::string drawing(const Graph& graph, const std::vector<Type>& types) {
  std::string text = "digraph model {\n";
  std::vector<std::string> sources(graph.values.size());
  const auto add_edge = [&](ValueId id, const std::string& target) {
    if (sources[id].empty()) return;
    text += message("  {} -> {} [label=\"{}\"];\n", sources[id], target, types[id]);
  };
  for (size_t i = 0; i < graph.inputs.size(); ++i) {
    sources[graph.inputs[i].value] = message("input{}", i);
    text += message("  input{} [label=\"{}\"];\n", i, escaped(graph.inputs[i].name));
  }
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    const Node& node = graph.nodes[i];
    const std::string box = message("op{}", i);
    std::string label = escaped(node.op.name()) + "\\n" + escaped(node.name);
    for (const ValueId id : node.inputs) {
      if (id == kNone) continue;
      if (graph.values[id].constant) label += message("\\nconstant {}", types[id]);
      add_edge(id, box);
    }
    for (const ValueId id : node.outputs) {
      if (id != kNone) sources[id] = box;
    }
    text += message("  {} [shape=box, label=\"{}\"];\n", box, label);
  }
  for (size_t i = 0; i < graph.outputs.size(); ++i) {
    text += message("  output{} [label=\"{}\"];\n", i, escaped(graph.outputs[i].name));
    add_edge(graph.outputs[i].value, message("output{}", i));
  }
  return text + "}\n";
}

}  // namespace

void write_dot(const Model& model, const std::filesystem::path& output) {
  const Model::Impl& source = model.impl();
  const Graph& graph = source.file.graph;
  AtomicFile file(output);
  file.write(drawing(graph, infer_types(graph, *source.format)));
  file.commit();
}

}  // namespace nnferry
