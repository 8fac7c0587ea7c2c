#pragma once

#include <memory>

#include "binding.h"

namespace nnferry::php {

/// Shared by the Graph and by its operations, descriptions and sessions.
using GraphPointer = std::shared_ptr<TF_Graph>;
GraphPointer new_graph();

struct GraphObject : Native {
  explicit GraphObject(GraphPointer shared) : graph(std::move(shared)) {}
  const void* identity() const override { return graph.get(); }
  const GraphPointer graph;
};

struct OperationObject : Native {
  OperationObject(GraphPointer owner, TF_Operation* node) : graph(std::move(owner)), operation(node) {}
  const void* identity() const override { return operation; }
  const GraphPointer graph;
  TF_Operation* const operation;
};

/// From an Operation of this graph, or a name.
TF_Operation* find_operation(TF_Graph* graph, const zval* value);
/// From "name" or "name:1".
TF_Output find_output(TF_Graph* graph, std::string_view name);
/// From an Operation of this graph, or a name.
TF_Output find_output(TF_Graph* graph, const zval* value);

}  // namespace nnferry::php
