// From .fb to .fb, when the graph was cut or its inputs were given other shapes.
#include <nnferry/samediff/graph_generated.h>

#include <algorithm>
#include <set>

#include "formats/samediff/arrays.h"
#include "formats/samediff/format.h"

namespace nnferry::samediff {
namespace {

using flatbuffers::GetString;
using flatbuffers::Offset;
using flatbuffers::String;
using flatbuffers::Vector;
namespace flat = nd4j::graph;

class Excerpt {
 public:
  Excerpt(const fb::Graph& root, const Graph& kept) : root_(root), kept_(kept) {
    for (const Value& value : kept.values) values_.insert(value.name);
    for (const Node& node : kept.nodes) nodes_.insert(node.name);
    for (const Port& port : kept.inputs) inputs_.emplace(port.name, kept.type(port.value));
    for (const flat::FlatVariable* variable : items_of(root.variables())) by_name_[variable->name()->str()] = variable;
  }

  void write(const Sink& sink) {
    std::vector<Offset<flat::FlatVariable>> variables;
    std::vector<Offset<String>> placeholders;
    for (const Value& value : kept_.values) {  // the inputs come first, and in their order
      const auto found = by_name_.find(value.name);
      if (found == by_name_.end()) continue;
      if (inputs_.contains(value.name)) placeholders.push_back(out_.CreateString(value.name));
      positions_[value.name] = static_cast<int32_t>(variables.size());
      variables.push_back(copy(found->second));
    }
    std::vector<Offset<fb::Node>> nodes;
    for (const fb::Node* node : items_of(root_.nodes())) {
      if (nodes_.contains(GetString(node->name()))) nodes.push_back(copy(node));
    }
    std::vector<Offset<flat::IntPair>> outputs;
    for (const Port& port : kept_.outputs) outputs.push_back(copy(by_name_.at(port.name)->id()));
    std::vector<Offset<fb::UpdaterState>> states;
    for (const fb::UpdaterState* state : items_of(root_.updater_state())) {
      if (values_.contains(GetString(state->variable())))
        states.push_back(
            fb::CreateUpdaterState(out_, copy(state->variable()), copy(state->keys()), copy(state->values())));
    }
    out_.Finish(fb::CreateGraph(out_, root_.id(), out_.CreateVector(variables), out_.CreateVector(nodes),
                                out_.CreateVector(outputs), copy(root_.configuration()),
                                out_.CreateVector(placeholders), still_there(root_.losses()),
                                copy(root_.training_configuration()), out_.CreateVector(states)));
    sink({reinterpret_cast<const char*>(out_.GetBufferPointer()), out_.GetSize()});
  }

 private:
  Offset<String> copy(const String* text) { return out_.CreateString(text); }

  Offset<flat::IntPair> copy(const flat::IntPair* id) { return flat::CreateIntPair(out_, id->first(), id->second()); }

  template <class T>
  Offset<Vector<T>> copy(const Vector<T>* list) {
    if (list == nullptr) return 0;
    if constexpr (std::is_arithmetic_v<T>) {
      return out_.CreateVector(items_of(list));
    } else {
      std::vector<T> copies;
      for (const auto* item : *list) copies.push_back(copy(item));
      return out_.CreateVector(copies);
    }
  }

  Offset<Vector<Offset<String>>> still_there(const Vector<Offset<String>>* names) {
    std::vector<Offset<String>> copies;
    for (const String* name : items_of(names)) {
      if (values_.contains(name->str()) || nodes_.contains(name->str())) copies.push_back(copy(name));
    }
    return names == nullptr ? 0 : out_.CreateVector(copies);
  }

  Offset<flat::FlatArray> copy(const flat::FlatArray* array) {
    if (array == nullptr) return 0;
    return flat::CreateFlatArray(out_, copy(array->shape()), copy(array->buffer()), array->dtype(), array->byteOrder());
  }

  Offset<fb::Configuration> copy(const fb::Configuration* it) {
    if (it == nullptr) return 0;
    return fb::CreateConfiguration(out_, it->id(), it->execution(), it->profiling(), it->output_mode(), it->times(),
                                   it->forward_bytes(), it->backward_bytes(), it->direction());
  }

  Offset<fb::Property> copy(const fb::Property* it) {
    return fb::CreateProperty(out_, copy(it->name()), copy(it->ints()), copy(it->longs()), copy(it->doubles()),
                              copy(it->arrays()), copy(it->bools()), copy(it->strings()), copy(it->shape()));
  }

  /// One at which the graph is cut becomes a placeholder.
  Offset<flat::FlatVariable> copy(const flat::FlatVariable* it) {
    const auto input = inputs_.find(it->name()->str());
    const bool is_input = input != inputs_.end();
    const bool is_cut = is_input && it->variabletype() != flat::VarType_PLACEHOLDER;
    const auto shape = is_input && input->second.ranked ? out_.CreateVector(input->second.shape()) : copy(it->shape());
    return flat::CreateFlatVariable(
        out_, copy(it->id()), copy(it->name()), it->dtype(), shape, is_cut ? 0 : copy(it->ndarray()), it->device(),
        is_cut ? flat::VarType_PLACEHOLDER : it->variabletype(), is_cut ? 0 : still_there(it->controlDeps()),
        still_there(it->controlDepForOp()), still_there(it->controlDepsForVar()));
  }

  Offset<fb::Node> copy(const fb::Node* it) {
    std::vector<int32_t> outputs;
    for (const String* name : items_of(it->output_names())) {
      if (inputs_.contains(name->str()))
        refuse("\"{}\" cannot be an input while its node is still needed", name->str());
      outputs.push_back(positions_[name->str()]);
    }
    return fb::CreateNode(out_, it->id(), copy(it->name()), it->family(), it->number(), copy(it->properties()),
                          copy(it->unused_inputs()), copy(it->inputs()), out_.CreateVector(outputs), copy(it->reals()),
                          copy(it->integers()), copy(it->flags()), copy(it->axes()), it->device(), it->scope_id(),
                          copy(it->scope_name()), copy(it->output_names()), copy(it->operator_name()),
                          copy(it->output_types()), copy(it->scalar()), still_there(it->after()),
                          still_there(it->after_variables()), still_there(it->before_variables()), copy(it->types()),
                          copy(it->strings()));
  }

  const fb::Graph& root_;
  const Graph& kept_;
  std::set<std::string> values_, nodes_;
  std::map<std::string, Type> inputs_;
  std::map<std::string, const flat::FlatVariable*> by_name_;
  std::map<std::string, int32_t> positions_;
  flatbuffers::FlatBufferBuilder out_;
};

}  // namespace

void write_excerpt(const Buffer& original, const Graph& kept, const Sink& sink) {
  Excerpt(*fb::GetGraph(original.data()), kept).write(sink);
}

}  // namespace nnferry::samediff
