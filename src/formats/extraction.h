// Cutting bodies out of a foreign graph.
#pragma once

#include <set>
#include <unordered_map>

#include "graph/graph.h"

namespace nnferry {

/// The position of the node that computes each value, or kNone for inputs and constants.
std::vector<int> find_producers(const Graph& graph);

/// Puts nodes after those that they read or wait for, and otherwise keeps their order. Refuses a cycle.
void sort_nodes(Graph& graph);

/// For each input of a loop's body, whether the output in its place is that input, but for Identity nodes.
std::vector<bool> handed_on(const Graph& body);

/// Finds the nodes of the bodies of one new node, and what they need from outside.
class Extraction {
 public:
  enum Place {
    Outside,
    Inside,
    Bypassed,   ///< Its outputs stand for its first input.
    Parameter,  ///< Its output is an input of the bodies.
  };
  struct Part {
    std::set<int> nodes;
    ValueIds results;
  };

  Extraction(const Graph& graph, const std::vector<int>& producers, std::function<Place(int node)> place)
      : graph_(graph), producers_(producers), place_(std::move(place)) {}

  /// What it takes to compute `results` and to run the nodes behind `awaited`.
  Part find(const ValueIds& results, const ValueIds& awaited);
  /// A body whose inputs are `parameters` and then `captured`. Call it once all parts have been found.
  Graph close(const Part& part, const ValueIds& parameters) const;
  /// The value itself, or what it stands for if its node is bypassed.
  ValueId origin(ValueId id) const;

  ValueIds captured;  ///< The values from outside that the parts read.
  ValueIds after;     ///< Those that they only wait for.

 private:
  Place place_of(ValueId id) const { return producers_[id] == kNone ? Outside : place_(producers_[id]); }

  const Graph& graph_;
  const std::vector<int>& producers_;
  std::function<Place(int node)> place_;
  std::set<ValueId> is_captured_;
};

}  // namespace nnferry
