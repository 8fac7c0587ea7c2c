#include "formats/tflite/options.h"

#include <flatbuffers/reflection_generated.h>

#include "graph/limits.h"
#include "tflite_bfbs_generated.h"

namespace nnferry::tflite {
namespace {

using flatbuffers::FieldIndexToOffset;
using Fields = std::vector<const reflection::Field*>;

Fields fields_of(fb::Options kind) {
  if (kind == fb::Options::NONE) return {};
  // A copy, since the generated array is not aligned.
  static const Buffer bytes = Buffer::copy_of(fb::ModelBinarySchema::data(), fb::ModelBinarySchema::size());
  const reflection::Schema& schema = *reflection::GetSchema(bytes.data());
  const auto* members = schema.enums()->LookupByKey("nnferry.tflite.fb.Options")->values();
  const int index = members->LookupByKey(static_cast<int64_t>(kind))->union_type()->index();
  const auto* fields = schema.objects()->Get(index)->fields();
  return {fields->begin(), fields->end()};
}

/// Calls visit(the field's default as it is stored, the same as an attribute holds it).
template <class Visitor>
void visit_scalar(const reflection::Field& field, Visitor visit) {
  const int64_t integer = field.default_integer();
  switch (field.type()->base_type()) {
    case reflection::Bool: return visit(static_cast<uint8_t>(integer), bool{});
    case reflection::Byte: return visit(static_cast<int8_t>(integer), int64_t{});
    case reflection::Int: return visit(static_cast<int32_t>(integer), int64_t{});
    case reflection::Long: return visit(integer, int64_t{});
    case reflection::Float: return visit(static_cast<float>(field.default_real()), float{});
    default: refuse("the option {} is of a kind that is not supported", field.name()->str());
  }
}

/// Lists in options are of int32, but for the floats of one operator that is never written.
bool is_list(const reflection::Field& field) { return field.type()->base_type() == reflection::Vector; }

}  // namespace

Attributes read_options(fb::Options kind, const flatbuffers::Table* table) {
  const Fields fields = fields_of(kind);
  Attributes attributes;
  for (const reflection::Field* field : fields) {
    Attribute& attribute = attributes[field->name()->str()];
    if (field->type()->base_type() == reflection::String) {
      using Text = const flatbuffers::String*;
      attribute = flatbuffers::GetString(table != nullptr ? table->GetPointer<Text>(field->offset()) : nullptr);
      continue;
    }
    if (is_list(*field) && field->type()->element() == reflection::Float) {
      const auto* list =
          table != nullptr ? table->GetPointer<const flatbuffers::Vector<float>*>(field->offset()) : nullptr;
      attribute = list != nullptr ? std::vector<float>(list->begin(), list->end()) : std::vector<float>();
      continue;
    }
    if (is_list(*field)) {
      using List = const flatbuffers::Vector<int32_t>*;
      const List list = table != nullptr ? table->GetPointer<List>(field->offset()) : nullptr;
      require(list == nullptr || list->size() <= limit(Limit::Rank), "its {} has too many entries",
              field->name()->str());
      attribute = list != nullptr ? Ints(list->begin(), list->end()) : Ints();
      continue;
    }
    visit_scalar(*field, [&]<class Held>(auto absent, Held /*kind*/) {
      attribute = static_cast<Held>(table != nullptr ? table->GetField(field->offset(), absent) : absent);
    });
  }
  const int end = table != nullptr ? flatbuffers::ReadScalar<flatbuffers::voffset_t>(table->GetVTable()) : 0;
  for (int slot = FieldIndexToOffset(fields.size()); slot < end; slot += sizeof(flatbuffers::voffset_t)) {
    if (!table->CheckField(slot)) continue;
    attributes[message("number {}", (slot - FieldIndexToOffset(0)) / 2)] = Opaque{"unknown"};
    break;
  }
  return attributes;
}

flatbuffers::Offset<void> write_options(flatbuffers::FlatBufferBuilder& builder, fb::Options kind,
                                        const Attributes& attributes) {
  const Fields fields = fields_of(kind);
  std::map<std::string, flatbuffers::Offset<flatbuffers::Vector<int32_t>>> lists;  // none can be made inside a table
  for (const auto& [name, attribute] : attributes) {
    const auto* list = std::get_if<Ints>(&attribute);
    if (list != nullptr) lists[name] = builder.CreateVector(std::vector<int32_t>(list->begin(), list->end()));
  }
  std::map<std::string, flatbuffers::Offset<flatbuffers::String>> texts;
  for (const auto& [name, attribute] : attributes) {
    if (const auto* text = std::get_if<std::string>(&attribute)) texts[name] = builder.CreateString(*text);
  }
  const flatbuffers::uoffset_t start = builder.StartTable();
  size_t written = 0;
  for (const reflection::Field* field : fields) {
    const auto found = attributes.find(field->name()->str());
    if (found == attributes.end()) continue;
    ++written;
    if (field->type()->base_type() == reflection::String) {
      builder.AddOffset(field->offset(), texts.at(found->first));
      continue;
    }
    if (is_list(*field)) {
      builder.AddOffset(field->offset(), lists.at(found->first));
      continue;
    }
    visit_scalar(*field, [&]<class Stored, class Held>(Stored absent, Held /*kind*/) {
      builder.AddElement(field->offset(), static_cast<Stored>(std::get<Held>(found->second)), absent);
    });
  }
  require(written == attributes.size(), "an attribute is no field of {}", fb::EnumNameOptions(kind));
  return builder.EndTable(start);
}

}  // namespace nnferry::tflite
