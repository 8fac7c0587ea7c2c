#include "tensorflow/registry.h"

#include <algorithm>
#include <mutex>

#include "formats/tensorflow/operators.h"
#include "nnferry/tensorflow/graph.h"
#include "tensorflow/messages.h"

namespace nnferry::tensorflow {
namespace {

/// A line per operator: its name, a space and its signature. One string, so that loading the library relocates nothing.
constexpr char kLines[] = "\n"
#include "tensorflow/signatures.inc"
    ;
constexpr std::string_view kSignatures(kLines, sizeof(kLines) - 1);

void describe(pb::Function::Argument& to, const Signature& signature, const Signature::Argument& argument) {
  to.set_name(argument.name);
  to.set_number_attr(argument.count);
  if (const std::optional<DataType> dtype = data_type_named(argument.type)) return to.set_type(type_code(*dtype));
  signature.is_type_list(argument.type) ? to.set_type_list_attr(argument.type) : to.set_type_attr(argument.type);
}

}  // namespace

const Signature* registered_signature(std::string_view type) {
  if (const Operator* known = find_operator(type)) return &known->signature();
  if (type.starts_with("__")) return nullptr;  // as the names of functions do, of which a model has hundreds
  static std::mutex mutex;
  static std::map<std::string, Signature, std::less<>> parsed;
  const std::scoped_lock lock(mutex);
  if (const auto found = parsed.find(type); found != parsed.end()) return &found->second;
  const size_t line = kSignatures.find(message("\n{} ", type));
  if (line == std::string_view::npos || type.find(' ') != std::string_view::npos) return nullptr;
  const std::string_view rest = kSignatures.substr(line + type.size() + 2);
  return &parsed.emplace(type, Signature(rest.substr(0, rest.find('\n')))).first->second;
}

Signature signature_of(const pb::Function::Head& function) {
  const auto argument = [](const pb::Function::Argument& stated) -> Signature::Argument {
    const std::string attribute = stated.type_attr() + stated.type_list_attr();
    return {stated.name(), attribute.empty() ? to_string(data_type(stated.type())) : attribute, stated.number_attr()};
  };
  Signature signature("->");
  std::ranges::transform(function.input_arg(), std::back_inserter(signature.inputs), argument);
  std::ranges::transform(function.output_arg(), std::back_inserter(signature.outputs), argument);
  return signature;
}

pb::Function::Head head_of(std::string_view type, const Signature& signature) {
  pb::Function::Head head;
  head.set_name(std::string(type));
  for (const Signature::Argument& argument : signature.inputs) describe(*head.add_input_arg(), signature, argument);
  for (const Signature::Argument& argument : signature.outputs) describe(*head.add_output_arg(), signature, argument);
  for (const Signature::Parameter& parameter : signature.attributes) {
    enum Field { Name = 1, Kind, Default };
    auto& fields = raw_fields(*head.add_attr());
    fields.AddLengthDelimited(Name, parameter.name);
    fields.AddLengthDelimited(Kind, parameter.kind);
    if (!parameter.preset) continue;
    pb::Attribute preset;
    set_attribute(preset, *parameter.preset);
    fields.AddLengthDelimited(Default, preset.SerializeAsString());
  }
  return head;
}

bool is_list(const Signature& signature, const Signature::Argument& argument) {
  return !argument.count.empty() || signature.is_type_list(argument.type);
}

const Signature::Parameter* find_parameter(const Signature& signature, std::string_view name) {
  const auto found = std::ranges::find(signature.attributes, name, &Signature::Parameter::name);
  return found == signature.attributes.end() ? nullptr : &*found;
}

std::string op_list() {
  std::set<std::string_view> types;
  for (const auto& [name, known] : operator_table()) types.insert(name);
  for (size_t at = 1; at < kSignatures.size(); at = kSignatures.find('\n', at) + 1) {
    types.insert(kSignatures.substr(at, kSignatures.find(' ', at) - at));
  }
  pb::Unread list;
  for (const std::string_view type : types) {
    raw_fields(list).AddLengthDelimited(1, head_of(type, *registered_signature(type)).SerializeAsString());
  }
  return list.SerializeAsString();
}

}  // namespace nnferry::tensorflow
