// What an operator takes and gives, as TensorFlow's registry has it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "graph/foreign.h"

namespace nnferry::tensorflow {

struct Signature {
  struct Argument {
    std::string name;
    std::string type;   ///< A data type, or the attribute that holds one or a list of them.
    std::string count;  ///< For a list of tensors of one type, the attribute that holds its length.
  };
  struct Parameter {
    std::string name;
    std::string kind;  ///< TensorFlow's word: "int", "list(int)", "type" and so on.
    std::optional<Attribute> preset;
    bool describes_arguments = false;  ///< It gives their type or number, and has no other effect.
  };

  std::vector<Argument> inputs, outputs;
  std::vector<Parameter> attributes;

  /// From "values: N * T, axis: Tidx -> output: T; Tidx: type = int32; flip: bool = false". An attribute that an
  /// argument names needs no entry, unless it has a default or is a list.
  explicit Signature(std::string_view text);

  /// Adds the attributes that a node leaves to their defaults.
  void complete(Attributes& given) const;
  bool is_type_list(std::string_view attribute) const;
  /// The type of each tensor that `arguments` stand for in a node with these attributes. Throws Error if those lack
  /// one.
  static std::vector<DataType> types(const std::vector<Argument>& arguments, const Attributes& given);
};

/// In the notation above, with every attribute spelt out.
std::string to_string(const Signature& signature);

}  // namespace nnferry::tensorflow
