// What operators do besides computing their results.
#pragma once

#include "formats/frames.h"

namespace nnferry::tensorflow {

/// The attributes of a variable that tell where its first value comes from, in rising precedence.
/// A body without inputs that computes it. It counts only for a variable that runs assign: a graph without a checkpoint
/// has such initialisers for its weights too, and they are not the trained values.
inline constexpr std::string_view kStartValue = "(start)";
/// Its value in the checkpoint.
inline constexpr std::string_view kSavedValue = "(saved)";
/// A body without inputs: all that loading the model does to this variable or table. Its output is the value of the
/// variable, or the handle of the table.
inline constexpr std::string_view kInitializer = "(initializer)";
/// The attribute of a variable that a run may assign.
inline constexpr std::string_view kIsAssigned = "(assigned)";

bool is_variable(std::string_view op);
/// Nodes with one container and shared name stand for one variable or table.
std::string resource_name(const std::string& container, const std::string& shared_name, const std::string& node);
std::string resource_name(const Node& node);

/// Whether it changes the variable that is its first input.
bool assigns(std::string_view op);
/// Whether its first input may be a variable itself, where other operators get the value.
bool takes_reference(std::string_view op);

bool is_branch(std::string_view op);
bool is_loop(std::string_view op);
/// Whether the node must run though its results are not needed. An unknown operator that is given a handle may do
/// anything to it.
bool has_effect(const Graph& graph, const Node& node);

const FrameDialect& frame_dialect();

}  // namespace nnferry::tensorflow
