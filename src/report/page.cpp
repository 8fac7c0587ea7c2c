#include "report/page.h"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "api/model_impl.h"
#include "data/atomic_file.h"
#include "graph/zip.h"
#include "report/words.h"

namespace nnferry::report {
namespace {

using Json = nlohmann::json;

// NOLINTNEXTLINE(modernize-avoid-c-arrays): too long to deduce
constexpr unsigned char kArchive[] = {
#include "report_page.inc"
};

/// By value. Some formats spell a constant as a node with a tensor, and hand it on through Identity nodes.
std::vector<Tensor> constants_of(const Graph& graph) {
  std::vector<Tensor> constants;
  for (const Value& value : graph.values) constants.push_back(value.constant);
  for (const Node& node : graph.nodes) {
    if (node.outputs.size() != 1 || node.output() == kNone) continue;
    if (node.op.name() == "Identity" && node.input(0) != kNone) constants[node.output()] = constants[node.input(0)];
    if (!node.op.name().starts_with("Const") || !node.inputs.empty()) continue;
    for (const auto& [name, attribute] : node.op.as<Foreign>()->attributes) {
      if (const auto* tensor = std::get_if<Tensor>(&attribute)) constants[node.output()] = *tensor;
    }
  }
  return constants;
}

/// Such a node is shown as the weights of its readers, and gets no box.
bool is_constant(const Node& node, const std::vector<Tensor>& constants) {
  return node.outputs.size() == 1 && node.output() != kNone && constants[node.output()];
}

/// The top-level graphs come first. Their bodies follow, each once.
class Graphs {
 public:
  void add(const Graph& graph, std::vector<Type> types, std::string title) {
    entries_.push_back({&graph, std::move(types), std::move(title)});
  }

  Json as_json() {
    Json all = Json::array();
    while (all.size() < entries_.size()) all.push_back(as_json(entries_[all.size()]));
    return all;
  }

 private:
  struct Entry {
    const Graph* graph;
    std::vector<Type> types;
    std::string title;
  };

  size_t place_of(const Graph& body, std::string title) {
    const auto [known, is_new] = places_.emplace(&body, entries_.size());
    if (is_new) {
      std::vector<Type> types;
      for (const Value& value : body.values) types.push_back(value.type);
      add(body, std::move(types), std::move(title));
    }
    return known->second;
  }

  Json as_json(const Node& node) {
    Json attributes = Json::array();
    for (const auto& [name, value] : node.op.as<Foreign>()->attributes) {
      Json& row = attributes.emplace_back(Json::array({name, in_words(value)}));
      const auto* body = std::get_if<Subgraph>(&value);
      if (body != nullptr) row.push_back(place_of(**body, message("{} of {}", name, node.name)));
    }
    return {{"op", node.op.name()},
            {"name", node.name},
            {"reads", node.inputs},
            {"writes", node.outputs},
            {"attributes", attributes}};
  }

  Json as_json(const Entry& entry) {
    const Graph& graph = *entry.graph;
    Json json{{"title", entry.title}};
    for (const char* list : {"tensors", "nodes", "inputs", "outputs"}) json[list] = Json::array();
    const std::vector<Tensor> constants = constants_of(graph);
    for (size_t id = 0; id < graph.values.size(); ++id) {
      const Value& value = graph.values[id];
      const Type shown = constants[id] ? Type::of(constants[id]) : entry.types[id];
      Json& tensor = json["tensors"].emplace_back(Json{{"name", value.name}, {"type", in_words(shown)}});
      if (shown.quantized()) tensor["scale"] = in_words(shown.quantization);
      if (constants[id]) tensor["values"] = in_words(constants[id]);
    }
    for (const Node& node : graph.nodes) json["nodes"].push_back(is_constant(node, constants) ? Json() : as_json(node));
    for (const Port& port : graph.inputs) json["inputs"].push_back({{"name", port.name}, {"tensor", port.value}});
    for (const Port& port : graph.outputs) json["outputs"].push_back({{"name", port.name}, {"tensor", port.value}});
    return json;
  }

  std::deque<Entry> entries_;
  std::map<const Graph*, size_t> places_;
};

std::vector<Series> sizes(const Graph& graph, const std::vector<Type>& types) {
  Series weights{"Weights", "The constants that each operator reads", Series::Unit::Bytes};
  Series results{"Results", "The tensors that each operator writes. An open size counts as 1", Series::Unit::Bytes};
  const std::vector<Tensor> constants = constants_of(graph);
  for (int i = 0; i < std::ssize(graph.nodes); ++i) {
    if (is_constant(graph.nodes[i], constants)) continue;
    double read = 0, written = 0;
    for (const ValueId id : graph.nodes[i].inputs) {
      if (id != kNone) read += static_cast<double>(constants[id].buffer().size());
    }
    for (const ValueId id : graph.nodes[i].outputs) {
      if (id == kNone || !types[id].ranked) continue;
      auto bytes = static_cast<double>(element_size(types[id].dtype));
      for (const int64_t size : types[id].shape()) bytes *= static_cast<double>(size == kOpen ? 1 : size);
      written += bytes;
    }
    if (read > 0) weights.points.push_back({i, read});
    if (written > 0) results.points.push_back({i, written});
  }
  return {weights, results};
}

Json as_json(const Series& series) {
  constexpr std::array kUnits{"bytes", "milliseconds", "ratio", "share", "gigaflops"};
  Json points = Json::array();
  for (const Point& point : series.points) {
    points.push_back({{"node", point.node},
                      {"value", point.value},
                      {"label", point.label},
                      {"note", point.note},
                      {"alarming", point.is_alarming},
                      {"counterpart", point.counterpart}});
  }
  return {{"name", series.name},
          {"explanation", series.explanation},
          {"unit", kUnits[static_cast<int>(series.unit)]},
          {"points", points}};
}

Json as_json(const Table& table) { return {{"heading", table.heading}, {"rows", table.rows}}; }

Json as_json(const Page& page) {
  Graphs graphs;
  Json views = Json::array(), tables = Json::array();
  for (const View& view : page.views) {
    const Model::Impl& model = view.model->impl();
    std::vector<Type> types = infer_types(model.file.graph, *model.format);
    Json series = Json::array(), facts = Json::array();
    for (const std::vector<Series>& some : {view.series, sizes(model.file.graph, types)}) {
      for (const Series& one : some) {
        if (!one.points.empty()) series.push_back(as_json(one));
      }
    }
    for (const Table& table : tables_of(*view.model)) facts.push_back(as_json(table));
    views.push_back({{"format", model.format_name},
                     {"series", series},
                     {"tables", facts},
                     {"culprit", view.culprit},
                     {"suspects", view.suspects}});
    // Pages get passed around, and the folders are nobody else's business.
    const std::filesystem::path path = std::filesystem::path(model.place).lexically_normal();
    graphs.add(model.file.graph, std::move(types),
               (path.has_filename() ? path : path.parent_path()).filename().string());
  }
  for (const Table& table : page.tables) tables.push_back(as_json(table));
  constexpr std::array kTones{"plain", "good", "bad"};
  return {{"graphs", graphs.as_json()},
          {"views", views},
          {"firstShown", page.first_shown},
          {"tone", kTones[static_cast<int>(page.tone)]},
          {"verdict", page.verdict},
          {"finding", page.finding},
          {"tables", tables}};
}

/// Without a "<", nothing in it can end the element that holds it.
std::string inert(const Json& json) {
  std::string text;
  for (const char c : json.dump(-1, ' ', false, Json::error_handler_t::replace)) {
    c == '<' ? text += "\\u003c" : text += c;
  }
  return text;
}

}  // namespace

void write(const Page& page, const std::filesystem::path& path) {
  std::map<std::string, Buffer> parts = read_zip(Buffer::copy_of(kArchive, sizeof kArchive));
  parts["report.json"] = Buffer::adopt(inert(as_json(page)));
  AtomicFile file(path);
  std::string_view rest = parts.at("page.html").text();
  for (size_t open = 0; (open = rest.find("{{")) != std::string_view::npos;) {
    const size_t close = rest.find("}}", open);
    file.write(rest.substr(0, open));
    file.write(parts.at(std::string(rest.substr(open + 2, close - open - 2))).text());
    rest.remove_prefix(close + 2);
  }
  file.write(rest);
  file.commit();
}

}  // namespace nnferry::report
