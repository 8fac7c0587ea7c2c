// On NumPy's own C API, which is several times quicker than going through DLPack, and has strings.
#include "arrays.h"

#define NPY_NO_DEPRECATED_API NPY_API_VERSION
#include <numpy/arrayobject.h>

#include <algorithm>
#include <array>
#include <utility>

#include "nnferry/error.h"

namespace nnferry::python {
namespace {

struct NumpyType {
  DataType dtype;
  int number;
};

using enum DataType;
/// The first row with a number is the one that an array has.
constexpr auto kNumpyTypes = std::to_array<NumpyType>({
    {Float32, NPY_FLOAT32},     {UInt8, NPY_UINT8},
    {Int8, NPY_INT8},           {Int32, NPY_INT32},
    {Int64, NPY_INT64},         {Bool, NPY_BOOL},
    {Float16, NPY_FLOAT16},     {Float64, NPY_FLOAT64},
    {Int16, NPY_INT16},         {UInt16, NPY_UINT16},
    {UInt32, NPY_UINT32},       {UInt64, NPY_UINT64},
    {Complex64, NPY_COMPLEX64}, {Complex128, NPY_COMPLEX128},
    {Int64, NPY_LONGLONG},      {UInt64, NPY_ULONGLONG},
    {Int4, NPY_INT8},           {QInt8, NPY_INT8},
    {QUInt8, NPY_UINT8},        {QInt16, NPY_INT16},
    {QUInt16, NPY_UINT16},      {QInt32, NPY_INT32},
    {String, NPY_OBJECT},
});

/// At the first need, so that the `nnferry` command starts without it.
void import_numpy() {
  if (PyArray_ImportNumPyAPI() != 0) throw nb::python_error();
}

PyArrayObject* as_array(nb::handle array) { return reinterpret_cast<PyArrayObject*>(array.ptr()); }

bool holds_text(nb::handle array) {
  return PyArray_ISSTRING(as_array(array)) || PyArray_DESCR(as_array(array))->kind == 'T';
}

nb::object contiguous_array(nb::handle value) {
  const bool is_array = PyArray_Check(value.ptr());
  if (is_array && PyArray_ISCARRAY_RO(as_array(value)) && !holds_text(value)) return nb::borrow(value);
  const bool is_dlpack = !is_array && nb::hasattr(value, "__dlpack__");
  const nb::object source = is_dlpack ? nb::module_::import_("numpy").attr("from_dlpack")(value) : nb::borrow(value);
  nb::object array = owned(PyArray_FROM_OF(source.ptr(), NPY_ARRAY_CARRAY_RO | NPY_ARRAY_NOTSWAPPED));
  // From the source again, since an array of fixed width drops the NULs at the end of a string.
  return holds_text(array) ? owned(PyArray_FROM_OTF(source.ptr(), NPY_OBJECT, NPY_ARRAY_CARRAY_RO)) : array;
}

DataType dtype_of(nb::handle array) {
  const auto* known = std::ranges::find(kNumpyTypes, PyArray_TYPE(as_array(array)), &NumpyType::number);
  if (known != kNumpyTypes.end()) return known->dtype;
  const std::string name = from_str(array.attr("dtype").attr("name"));
  if (name == to_string(BFloat16)) return BFloat16;  // that of ml_dtypes
  throw Error("an array of " + name + " is no tensor; convert it with astype");
}

Tensor strings_in(nb::handle array, Shape shape) {
  Tensor tensor(String, std::move(shape));
  PyObject* const* item = static_cast<PyObject**>(PyArray_DATA(as_array(array)));
  for (std::string& text : tensor.strings()) {
    const nb::handle element = *item++;
    if (!element || !(nb::isinstance<nb::str>(element) || nb::isinstance<nb::bytes>(element))) {
      throw Error(std::string("expected numbers, str or bytes, but found ") +
                  (element ? Py_TYPE(element.ptr())->tp_name : "None"));
    }
    text = from_str(element);
  }
  return tensor;
}

}  // namespace

Tensor borrow_tensor(nb::handle value, nb::object& lender) {
  import_numpy();
  lender = contiguous_array(value);
  PyArrayObject* array = as_array(lender);
  Shape shape(PyArray_DIMS(array), PyArray_DIMS(array) + PyArray_NDIM(array));
  const DataType dtype = dtype_of(lender);
  if (dtype == String) return strings_in(lender, std::move(shape));
  return {dtype, std::move(shape), Buffer(PyArray_DATA(array), PyArray_NBYTES(array))};
}

Tensor copy_tensor(nb::handle value) {
  nb::object lender;
  return borrow_tensor(value, lender).cloned();
}

NamedTensors copy_tensors(const nb::dict& values) {
  NamedTensors tensors;
  for (const auto& [name, value] : values) tensors[from_str(name)] = copy_tensor(value);
  return tensors;
}

nb::object to_array(const Tensor& tensor) {
  import_numpy();
  if (tensor.dtype() == BFloat16) return to_array(tensor.converted(Float32));  // NumPy lacks it, and this is exact
  const auto* type = std::ranges::find(kNumpyTypes, tensor.dtype(), &NumpyType::dtype);
  if (type == kNumpyTypes.end()) throw Unsupported("NumPy has no type for " + to_string(tensor.dtype()));
  const bool is_shared = tensor.dtype() != String && tensor.size() > 0;
  nb::object array =
      owned(PyArray_New(&PyArray_Type, tensor.rank(), tensor.shape().data(), type->number, nullptr,
                        is_shared ? tensor.buffer().data() : nullptr, 0, is_shared ? NPY_ARRAY_CARRAY : 0, nullptr));
  if (is_shared) {
    nb::capsule owner(new Buffer(tensor.buffer()), [](void* kept) noexcept { delete static_cast<Buffer*>(kept); });
    if (PyArray_SetBaseObject(as_array(array), owner.release().ptr()) != 0) throw nb::python_error();
  } else if (tensor.dtype() == String) {
    auto* item = static_cast<PyObject**>(PyArray_DATA(as_array(array)));
    for (const std::string& text : tensor.strings()) {
      Py_XDECREF(std::exchange(*item++, nb::bytes(text.data(), text.size()).release().ptr()));
    }
  }
  return array;
}

nb::dict to_arrays(const NamedTensors& tensors) {
  nb::dict arrays;
  for (const auto& [name, tensor] : tensors) arrays[to_str(name)] = to_array(tensor);
  return arrays;
}

}  // namespace nnferry::python
