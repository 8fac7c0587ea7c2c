// Lookup tables while a graph is lowered. A handle names one, as it does a variable.
#pragma once

#include "formats/import.h"
#include "ops/lookup.h"

namespace nnferry {

/// The elements of a value that is the same in every run, though it may be too large to have been folded.
Tensor value_at_load(const Builder& b, ValueId id);

/// Refuses a table that has other contents already.
void fill_table(Import& n, const std::string& name, const Tensor& keys, const Tensor& values);

// Readers of the operators whose first input is the handle of a table.

ValueIds read_table_import(Import& n);  ///< Then keys and values.
ValueIds read_table_find(Import& n);    ///< Then keys and a default.
ValueIds read_table_size(Import& n);

}  // namespace nnferry
