// Control flow as data flow, in which a Switch sends a value to one of its outputs, a Merge takes whichever input has a
// value, and a loop is a cycle in a frame that values enter and exit. Here that becomes branches and loops with bodies.
#pragma once

#include "graph/foreign.h"
#include "graph/graph.h"

namespace nnferry {

/// How a format spells all this.
struct FrameDialect {
  enum Role {
    Other,
    Identity,
    Switch,  ///< Operands: a value and a scalar bool. Its first output is for false.
    Merge,   ///< A second output is the position of the input that it took.
    Enter,
    Exit,
    NextIteration,
  };

  Role (*role)(const Node&);
  /// The name of the frame that an Enter leads into.
  std::string (*frame)(const Node&);
  /// Whether a node belongs in the `effects` of a body.
  bool (*has_effect)(const Graph&, const Node&);
  /// Operands: the condition, then the inputs of both bodies.
  Foreign (*branch)(Subgraph if_true, Subgraph if_false);
  /// As for Import::repeat: its operands and results are the inputs and outputs of the body.
  Foreign (*loop)(Subgraph condition, Subgraph body);
};

/// Leaves no node of the five roles in a foreign graph, and all values with their ids. Nodes must come after those that
/// they read or wait for, but for the edges from a NextIteration. Refuses what does not nest.
void rebuild_frames(Graph& graph, const FrameDialect& dialect);

}  // namespace nnferry
