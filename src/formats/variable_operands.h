// Operators that keep their state in an operand, which they change in place.
#pragma once

#include "formats/import.h"

namespace nnferry {

/// An attribute of a foreign node: for each operand the name of the variable that it is, or "". Such an operand is a
/// constant in the foreign graph, which is its first value. A reader sees its present value instead.
inline constexpr const char* kVariableOperands = "variable_operands";

/// Another attribute: the positions of those of them that give their variable its value, for this run alone.
inline constexpr const char* kFilledOperands = "filled_operands";

/// Gives an operand its next value, if it is a variable.
void assign_operand(Import& in, size_t operand, ValueId next);

}  // namespace nnferry
