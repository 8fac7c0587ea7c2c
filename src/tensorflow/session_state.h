// What lasts from one run of a session to the next, and is shared by all its plans.
#pragma once

#include <map>
#include <mutex>
#include <utility>

#include "formats/tensorflow/tables.h"
#include "graph/foreign.h"
#include "graph/graph.h"

namespace nnferry::tensorflow {

struct SessionVariable {
  DataType dtype = DataType::Float32;
  Tensor value;                      ///< Empty until it is first assigned.
  std::optional<Opaque> unreadable;  ///< In place of a value that a checkpoint has.
  uint64_t version = 0;

  /// Weights are built into plans as constants. A variable that keeps making such plans stale becomes their input,
  /// unless it may be a filter: the tuned convolutions need those constant, and planning again costs less.
  bool is_built_in = false;
  int stale_plans = 0;
  bool keeps_changing() const { return stale_plans >= 2 && value.rank() <= 2; }

  void assign(Tensor next) {
    if (std::exchange(is_built_in, false)) ++stale_plans;
    value = std::move(next);
    unreadable.reset();
    ++version;
  }
};

/// All members need the mutex.
struct SessionState {
  std::mutex mutex;
  std::map<std::string, SessionVariable> variables;  ///< By their resource names. None is ever erased.
  NamedTensors of_embedded_models;
  /// The runs that have filled tables, with their feeds and variables as constants. Later plans take the contents of
  /// their tables from these.
  std::vector<Graph> table_fillings;
  /// Of a SavedModel: the attributes that give its mutable tables their contents, and its further files.
  std::map<std::string, Attributes> saved_tables;
  std::optional<Assets> assets;
};

}  // namespace nnferry::tensorflow
