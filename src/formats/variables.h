// Variables while a graph is lowered: reading and assigning them becomes plain data flow. See Graph::state.
#pragma once

#include <map>
#include <set>

#include "ops/control.h"

namespace nnferry {

/// A constant that stands for a variable or a table, and so passes through calls, branches and loops.
ValueId make_handle(Builder& b, const std::string& name);
/// Refuses a handle that is picked at run time.
const std::string& handle_name(const Builder& b, ValueId handle);

/// The names of the lasting variables that a graph depends on, and of those that it changes.
struct VariableUse {
  std::set<std::string> read, assigned;
};

class Table;

class Variables {
 public:
  /// What other signatures use counts as if other runs of this graph did so.
  explicit Variables(Builder& builder, VariableUse elsewhere = {}) : b_(builder), elsewhere_(std::move(elsewhere)) {}

  /// By the names of their handles. See formats/tables.h.
  std::map<std::string, std::shared_ptr<const Table>> tables;
  std::map<std::string, std::pair<DataType, DataType>> table_types;  ///< Of keys and values, where a file states them.

  /// Gives a variable its value before the first run. Only the first call for a name counts.
  void declare(const std::string& name, Tensor first);
  /// For one that this graph never assigns: it reads as a constant, unless another signature assigns it.
  void declare_unassigned(const std::string& name, Tensor first);
  /// Whether it was declared or has been assigned.
  bool has_value(const std::string& name) const { return declared_.contains(name) || current_.contains(name); }
  ValueId read(const std::string& name);
  /// A variable that was not declared lasts for one run, and must be assigned before it is read.
  void assign(const std::string& name, ValueId value);
  /// Runs `work` as if before the first run: what it assigns must be constant, and is declared.
  void initialize(const std::function<void()>& work);
  /// Runs `work` and forgets what it assigns, for a trial of a body.
  void rehearse(const std::function<void()>& work);

  /// An assertion: a run that gets here fails unless the scalar bool is true, whatever reads the results.
  void expect(ValueId condition, std::string failure);
  void ignore_expectations() { checks_expectations_ = false; }

  /// Those of ops/control.h, for bodies that may assign variables.
  ValueIds branch(ValueId condition, const std::function<ValueIds()>& if_true,
                  const std::function<ValueIds()>& if_false);
  ValueIds loop(ValueId start, const ValueIds& first, const std::function<Iteration(const ValueIds&)>& iterate);

  /// The graph with its state. A variable that never changes is a constant, and one that no output depends on is gone.
  Graph finish(std::vector<Port> outputs, VariableUse* here = nullptr);

 private:
  using Values = std::map<std::string, ValueId>;
  struct Declared {
    Tensor first;
    ValueId before_run;
  };

  void note_assigned(const Values& before, std::vector<std::string>& assigned) const;
  void take_assigned(const std::vector<std::string>& assigned, ValueIds& values, size_t first);

  Builder& b_;
  VariableUse elsewhere_;
  std::map<std::string, Declared> declared_;
  Values current_;  ///< Of the variables that have been assigned.
  bool checks_expectations_ = true;
};

}  // namespace nnferry
