// The parts of a model as short texts for people.
#pragma once

#include "graph/foreign.h"
#include "report/page.h"

namespace nnferry::report {

std::string in_words(const Type& type);
std::string in_words(const Quantization& quantization);
/// Its elements if they are few, and else their range.
std::string in_words(const Tensor& constant);
std::string in_words(const Attribute& attribute);

/// What the file says of itself, and how often each operator occurs.
std::vector<Table> tables_of(const Model& model);

}  // namespace nnferry::report
