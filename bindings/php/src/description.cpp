// TensorFlow\OperationDescription.
#include <optional>
#include <vector>

#include "graph.h"
#include "handles.h"
#include "tensor.h"
#include "values.h"

namespace nnferry::php {

/// The C API frees a description only by adding it to its graph. So the calls wait here, and finish() makes them.
struct DescriptionObject : Native {
  using Step = std::function<void(TF_OperationDescription*, TF_Status*)>;

  DescriptionObject(GraphPointer owner, std::string_view operation_type, std::string_view operation_name)
      : graph(std::move(owner)), type(operation_type), name(operation_name) {}

  const GraphPointer graph;
  const std::string type, name;
  std::vector<Step> steps;
  bool is_finished = false;
};

namespace {

using Description = TF_OperationDescription*;

DescriptionObject& unfinished(Call call) {
  auto& description = call.self<DescriptionObject>();
  if (description.is_finished) throw Failure(TF_FAILED_PRECONDITION, '"' + description.name + "\" is finished already");
  return description;
}

void add_step(Call call, DescriptionObject::Step step) { unfinished(call).steps.push_back(std::move(step)); }

/// The arguments of a setter: the attribute's name, and a value that `letters` parses.
template <class Value>
std::pair<std::string, Value> named(Call call, const char* letters) {
  zend_string* name = nullptr;
  Value value{};
  call.parse(letters, &name, &value);
  return {std::string(view(name)), value};
}

template <class Value>
void set_one(Call call, const std::string& name, void (*set)(Description, const char*, Value),
             std::type_identity_t<Value> value) {
  add_step(call, [=](Description target, TF_Status*) { set(target, name.c_str(), value); });
}

template <class Value>
void set_list(Call call, const std::string& name, void (*set)(Description, const char*, const Value*, int),
              const std::vector<Value>& values) {
  add_step(call, [=](Description target, TF_Status*) { set(target, name.c_str(), values.data(), values.size()); });
}

template <class Length>
void set_text(Call call, void (*set)(Description, const char*, Length, size_t)) {
  const auto given = named<zend_string*>(call, "PS");
  add_step(call, [set, name = given.first, text = std::string(view(given.second))](Description target, TF_Status*) {
    set(target, name.c_str(), text.data(), text.size());
  });
}

std::optional<Shape> shape_or_unknown(HashTable* sizes, const char* what) {
  return sizes != nullptr ? std::optional(open_shape(sizes, what)) : std::nullopt;
}

int rank_of(const std::optional<Shape>& shape) { return shape ? static_cast<int>(shape->size()) : -1; }
const int64_t* sizes_of(const std::optional<Shape>& shape) { return shape ? shape->data() : nullptr; }

}  // namespace

METHOD(OperationDescription, __construct) {
  zval* graph = nullptr;
  zend_string *type = nullptr, *name = nullptr;
  call.parse("OPP", &graph, class_of<GraphObject>, &type, &name);
  call.construct<DescriptionObject>(native<GraphObject>(Z_OBJ_P(graph)).graph, view(type), view(name));
}

METHOD(OperationDescription, setDevice) {
  zend_string* device = nullptr;
  call.parse("P", &device);
  add_step(call,
           [name = std::string(view(device))](Description target, TF_Status*) { TF_SetDevice(target, name.c_str()); });
}

METHOD(OperationDescription, addInput) {
  zval* value = nullptr;
  call.parse("z", &value);
  call.expect_string_or<OperationObject>(value, 1);
  const TF_Output input = find_output(unfinished(call).graph.get(), value);
  add_step(call, [input](Description target, TF_Status*) { TF_AddInput(target, input); });
}

METHOD(OperationDescription, addInputList) {
  HashTable* values = nullptr;
  call.parse("h", &values);
  TF_Graph* graph = unfinished(call).graph.get();
  const std::vector<TF_Output> inputs = map_values(values, [&](zval* value) { return find_output(graph, value); });
  add_step(call, [inputs](Description target, TF_Status*) { TF_AddInputList(target, inputs.data(), inputs.size()); });
}

METHOD(OperationDescription, addControlInput) {
  zval* value = nullptr;
  call.parse("z", &value);
  call.expect_string_or<OperationObject>(value, 1);
  TF_Operation* input = find_operation(unfinished(call).graph.get(), value);
  add_step(call, [input](Description target, TF_Status*) { TF_AddControlInput(target, input); });
}

METHOD(OperationDescription, setAttrInt) {
  const auto [name, value] = named<zend_long>(call, "Pl");
  set_one(call, name, TF_SetAttrInt, value);
}

METHOD(OperationDescription, setAttrIntList) {
  const auto [name, values] = named<HashTable*>(call, "Ph");
  set_list(call, name, TF_SetAttrIntList, integers(values, "values"));
}

METHOD(OperationDescription, setAttrFloat) {
  const auto [name, value] = named<double>(call, "Pd");
  set_one(call, name, TF_SetAttrFloat, static_cast<float>(value));
}

METHOD(OperationDescription, setAttrFloatList) {
  const auto [name, values] = named<HashTable*>(call, "Ph");
  set_list(call, name, TF_SetAttrFloatList, map_values(values, [](zval* value) {
             expect_element(Z_TYPE_P(value) == IS_DOUBLE, "values", "float");
             return static_cast<float>(Z_DVAL_P(value));
           }));
}

METHOD(OperationDescription, setAttrBool) {
  const auto [name, value] = named<bool>(call, "Pb");
  set_one(call, name, TF_SetAttrBool, value);
}

METHOD(OperationDescription, setAttrBoolList) {
  const auto [name, values] = named<HashTable*>(call, "Ph");
  set_list(call, name, TF_SetAttrBoolList, map_values(values, [](zval* value) -> unsigned char {
             expect_element(Z_TYPE_P(value) == IS_TRUE || Z_TYPE_P(value) == IS_FALSE, "values", "bool");
             return Z_TYPE_P(value) == IS_TRUE;
           }));
}

METHOD(OperationDescription, setAttrType) {
  const auto [name, dtype] = named<zend_long>(call, "Pl");
  set_one(call, name, TF_SetAttrType, static_cast<TF_DataType>(checked_dtype(dtype)));
}

METHOD(OperationDescription, setAttrTypeList) {
  const auto [name, values] = named<HashTable*>(call, "Ph");
  std::vector<TF_DataType> dtypes;
  for (const int64_t number : integers(values, "dtypes"))
    dtypes.push_back(static_cast<TF_DataType>(checked_dtype(number, "each dtype")));
  set_list(call, name, TF_SetAttrTypeList, dtypes);
}

METHOD(OperationDescription, setAttrString) { set_text(call, TF_SetAttrString); }
METHOD(OperationDescription, setAttrFuncName) { set_text(call, TF_SetAttrFuncName); }

METHOD(OperationDescription, setAttrStringList) {
  const auto given = named<HashTable*>(call, "Ph");
  add_step(call, [name = given.first, texts = strings(given.second, "values")](Description target, TF_Status*) {
    std::vector<const void*> starts;
    std::vector<size_t> lengths;
    for (const std::string& text : texts) {
      starts.push_back(text.data());
      lengths.push_back(text.size());
    }
    TF_SetAttrStringList(target, name.c_str(), starts.data(), lengths.data(), texts.size());
  });
}

METHOD(OperationDescription, setAttrShape) {
  const auto given = named<HashTable*>(call, "Ph!");
  add_step(call, [name = given.first, shape = shape_or_unknown(given.second, "shape")](Description target, TF_Status*) {
    TF_SetAttrShape(target, name.c_str(), sizes_of(shape), rank_of(shape));
  });
}

METHOD(OperationDescription, setAttrShapeList) {
  const auto given = named<HashTable*>(call, "Ph");
  const auto shapes = map_values(given.second, [](zval* value) {
    expect_element(Z_TYPE_P(value) == IS_ARRAY || Z_TYPE_P(value) == IS_NULL, "shapes", "array or null");
    return shape_or_unknown(Z_TYPE_P(value) == IS_ARRAY ? Z_ARRVAL_P(value) : nullptr, "each shape");
  });
  add_step(call, [name = given.first, shapes](Description target, TF_Status*) {
    std::vector<const int64_t*> sizes;
    std::vector<int> ranks;
    for (const std::optional<Shape>& shape : shapes) {
      sizes.push_back(sizes_of(shape));
      ranks.push_back(rank_of(shape));
    }
    TF_SetAttrShapeList(target, name.c_str(), sizes.data(), ranks.data(), shapes.size());
  });
}

METHOD(OperationDescription, setAttrTensor) {
  zend_string* key = nullptr;
  zval* value = nullptr;
  call.parse("PO", &key, &value, class_of<TensorObject>);
  const std::shared_ptr<TF_Tensor> tensor = to_c(native<TensorObject>(Z_OBJ_P(value)).tensor);
  add_step(call, [name = std::string(view(key)), tensor](Description target, TF_Status* status) {
    TF_SetAttrTensor(target, name.c_str(), tensor.get(), status);
  });
}

METHOD(OperationDescription, setAttrTensorList) {
  const auto given = named<HashTable*>(call, "Ph");
  const auto tensors = map_values(given.second, [](zval* value) -> std::shared_ptr<TF_Tensor> {
    const TensorObject* object = native_if<TensorObject>(value);
    expect_element(object != nullptr, "values", "Tensor");
    return to_c(object->tensor);
  });
  add_step(call, [name = given.first, tensors](Description target, TF_Status* status) {
    std::vector<TF_Tensor*> pointers;
    for (const auto& tensor : tensors) pointers.push_back(tensor.get());
    TF_SetAttrTensorList(target, name.c_str(), pointers.data(), pointers.size(), status);
  });
}

METHOD(OperationDescription, setAttrValueProto) {
  const auto given = named<zend_string*>(call, "PS");
  add_step(call, [name = given.first, bytes = std::string(view(given.second))](Description target, TF_Status* status) {
    TF_SetAttrValueProto(target, name.c_str(), bytes.data(), bytes.size(), status);
  });
}

METHOD(OperationDescription, finish) {
  call.parse("");
  DescriptionObject& description = unfinished(call);
  const Description target =
      TF_NewOperation(description.graph.get(), description.type.c_str(), description.name.c_str());
  const Outcome setting, finishing;
  for (const DescriptionObject::Step& step : description.steps) {
    step(target, setting.get());
    if (TF_GetCode(setting.get()) == TF_OK) continue;
    // Two values for one attribute make the next call fail, and so free the description and leave the graph alone.
    for (const int value : {0, 1}) TF_SetAttrInt(target, "_discarded", value);
    break;
  }
  TF_Operation* operation = TF_FinishOperation(target, finishing.get());
  setting.check();
  finishing.check();
  description.is_finished = true;
  description.steps.clear();
  make_object<OperationObject>(call.return_value, description.graph, operation);
}

}  // namespace nnferry::php
