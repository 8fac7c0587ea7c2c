// Reading the attributes of an operation.
#include "attribute_values.h"

using namespace nnferry;
using namespace nnferry::tensorflow;

namespace {

enum Count { One, Many };

/// Only some of TensorFlow's getters call an absent attribute "not found".
void count_absence_as_invalid(TF_Status* status) {
  if (status->code == TF_NOT_FOUND) status->code = TF_INVALID_ARGUMENT;
}

/// Calls `use` with the value, if it is of this kind. An empty list is of any.
template <class Use>
void with_attribute(TF_Operation* operation, const char* name, AttrKind kind, Count count, TF_Status* status, Use use) {
  guarded(status, [&] {
    const AttrValue value = unwrap(operation)->attribute(name);
    if (value.is_list != (count == Many) || (value.kind != kind && value.size() > 0)) {
      throw Error("the attr '" + std::string(name) + "' is not of the expected type; see TF_OperationGetAttrMetadata");
    }
    use(value);
  });
  if (count == Many || kind == AttrKind::String) count_absence_as_invalid(status);
}

template <class T>
void get_numbers(TF_Operation* operation, const char* name, AttrKind kind, Count count, T* values, int room,
                 TF_Status* status) {
  with_attribute(operation, name, kind, count, status, [&](const AttrValue& value) {
    if constexpr (std::is_same_v<T, float>) {
      copy_out(value.reals, values, room);
    } else {
      copy_out(value.integers, values, room);
    }
  });
}

void get_tensors(TF_Operation* operation, const char* name, Count count, TF_Tensor** values, int room,
                 TF_Status* status) {
  with_attribute(operation, name, AttrKind::Tensor, count, status, [&](const AttrValue& value) {
    copy_out(value.tensors, values, room,
             [](const Tensor& tensor) { return new TF_Tensor(TF_Tensor::of(tensor.cloned())); });
  });
}

int64_t total_size(const AttrValue& value) {
  int64_t total = 0;
  for (const std::string& text : value.texts) total += std::ssize(text);
  for (const std::optional<Shape>& shape : value.shapes) {
    if (!shape && !value.is_list) return -1;
    total += shape ? std::ssize(*shape) : 0;
  }
  return value.kind == AttrKind::String || value.kind == AttrKind::Shape ? total : -1;
}

/// The next `count` entries of the caller's storage.
template <class T>
T* take(std::span<T>& storage, size_t count) {
  if (count > storage.size()) throw Error("Not enough storage; TF_OperationGetAttrMetadata tells how much it takes");
  return std::exchange(storage, storage.subspan(count)).data();
}

}  // namespace

TF_AttrMetadata TF_OperationGetAttrMetadata(TF_Operation* operation, const char* name, TF_Status* status) {
  const TF_AttrMetadata metadata = guarded(status, [&] {
    const AttrValue value = unwrap(operation)->attribute(name);
    return TF_AttrMetadata{value.is_list, value.is_list ? static_cast<int64_t>(value.size()) : -1,
                           static_cast<TF_AttrType>(value.kind), total_size(value)};
  });
  count_absence_as_invalid(status);
  return metadata;
}

void TF_OperationGetAttrString(TF_Operation* operation, const char* name, void* value, size_t room, TF_Status* status) {
  with_attribute(operation, name, AttrKind::String, One, status,
                 [&](const AttrValue& found) { found.texts[0].copy(static_cast<char*>(value), room); });
}

void TF_OperationGetAttrStringList(TF_Operation* operation, const char* name, void** values, size_t* lengths, int room,
                                   void* storage, size_t storage_size, TF_Status* status) {
  with_attribute(operation, name, AttrKind::String, Many, status, [&](const AttrValue& found) {
    std::span rest(static_cast<char*>(storage), storage_size);
    copy_out(found.texts, lengths, room, [](const std::string& text) { return text.size(); });
    copy_out(found.texts, values, room, [&](const std::string& text) {
      char* place = take(rest, text.size());
      text.copy(place, text.size());
      return place;
    });
  });
}

void TF_OperationGetAttrInt(TF_Operation* operation, const char* name, int64_t* value, TF_Status* status) {
  get_numbers(operation, name, AttrKind::Int, One, value, 1, status);
}

void TF_OperationGetAttrIntList(TF_Operation* operation, const char* name, int64_t* values, int room,
                                TF_Status* status) {
  get_numbers(operation, name, AttrKind::Int, Many, values, room, status);
}

void TF_OperationGetAttrFloat(TF_Operation* operation, const char* name, float* value, TF_Status* status) {
  get_numbers(operation, name, AttrKind::Float, One, value, 1, status);
}

void TF_OperationGetAttrFloatList(TF_Operation* operation, const char* name, float* values, int room,
                                  TF_Status* status) {
  get_numbers(operation, name, AttrKind::Float, Many, values, room, status);
}

void TF_OperationGetAttrBool(TF_Operation* operation, const char* name, unsigned char* value, TF_Status* status) {
  get_numbers(operation, name, AttrKind::Bool, One, value, 1, status);
}

void TF_OperationGetAttrBoolList(TF_Operation* operation, const char* name, unsigned char* values, int room,
                                 TF_Status* status) {
  get_numbers(operation, name, AttrKind::Bool, Many, values, room, status);
}

void TF_OperationGetAttrType(TF_Operation* operation, const char* name, TF_DataType* value, TF_Status* status) {
  get_numbers(operation, name, AttrKind::Type, One, value, 1, status);
}

void TF_OperationGetAttrTypeList(TF_Operation* operation, const char* name, TF_DataType* values, int room,
                                 TF_Status* status) {
  get_numbers(operation, name, AttrKind::Type, Many, values, room, status);
}

void TF_OperationGetAttrShape(TF_Operation* operation, const char* name, int64_t* dims, int room, TF_Status* status) {
  with_attribute(operation, name, AttrKind::Shape, One, status,
                 [&](const AttrValue& found) { copy_out(found.shapes[0].value_or(Shape()), dims, room); });
}

void TF_OperationGetAttrShapeList(TF_Operation* operation, const char* name, int64_t** dims, int* num_dims, int room,
                                  int64_t* storage, int storage_size, TF_Status* status) {
  with_attribute(operation, name, AttrKind::Shape, Many, status, [&](const AttrValue& found) {
    std::span rest = listed(storage, storage_size);
    copy_out(found.shapes, num_dims, room, [](const auto& shape) { return shape ? std::ssize(*shape) : -1; });
    copy_out(found.shapes, dims, room, [&](const std::optional<Shape>& shape) {
      int64_t* place = take(rest, shape ? shape->size() : 0);
      if (shape) std::ranges::copy(*shape, place);
      return place;
    });
  });
}

void TF_OperationGetAttrTensorShapeProto(TF_Operation* operation, const char* name, TF_Buffer* value,
                                         TF_Status* status) {
  with_attribute(operation, name, AttrKind::Shape, One, status,
                 [&](const AttrValue& found) { fill(value, shape_message(found.shapes[0])); });
}

void TF_OperationGetAttrTensorShapeProtoList(TF_Operation* operation, const char* name, TF_Buffer** values, int room,
                                             TF_Status* status) {
  with_attribute(operation, name, AttrKind::Shape, Many, status, [&](const AttrValue& found) {
    copy_out(found.shapes, values, room, [](const auto& shape) { return new_buffer(shape_message(shape)); });
  });
}

void TF_OperationGetAttrTensor(TF_Operation* operation, const char* name, TF_Tensor** value, TF_Status* status) {
  *value = nullptr;
  get_tensors(operation, name, One, value, 1, status);
}

void TF_OperationGetAttrTensorList(TF_Operation* operation, const char* name, TF_Tensor** values, int room,
                                   TF_Status* status) {
  get_tensors(operation, name, Many, values, room, status);
}

void TF_OperationGetAttrValueProto(TF_Operation* operation, const char* name, TF_Buffer* value, TF_Status* status) {
  guarded(status, [&] { fill(value, unwrap(operation)->attribute_message(name)); });
  count_absence_as_invalid(status);
}
