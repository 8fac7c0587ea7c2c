// The signatures of TensorFlow's operators: those of the operator table, and those that can be built but not run here.
#pragma once

#include "formats/tensorflow/signature.h"
#include "nnferry_graphdef.pb.h"

namespace nnferry::tensorflow {

/// Null for an unknown operator.
const Signature* registered_signature(std::string_view type);
Signature signature_of(const pb::Function::Head& function);
/// As an OpDef.
pb::Function::Head head_of(std::string_view type, const Signature& signature);

/// Whether the argument is a list of tensors.
bool is_list(const Signature& signature, const Signature::Argument& argument);
/// Null if there is none of that name.
const Signature::Parameter* find_parameter(const Signature& signature, std::string_view name);

}  // namespace nnferry::tensorflow
