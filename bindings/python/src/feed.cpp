#include "feed.h"

#include <algorithm>
#include <functional>

#include "arrays.h"
#include "nnferry/data.h"
#include "nnferry/session.h"

namespace nnferry::python {

Feed::Feed(const Model& model, nb::handle values) : lenders_(model.inputs().size()), tensors_(lenders_.size()) {
  const bool is_dict = nb::isinstance<nb::dict>(values);
  if (is_dict || nb::hasattr(values, "keys")) {
    const nb::object by_name = is_dict ? nb::borrow(values) : nb::handle(&PyDict_Type)(values);
    for (const auto& [name, value] : nb::borrow<nb::dict>(by_name))
      fill(model, model.input_index(from_str(name)), value);
  } else if (nb::isinstance<nb::list>(values) || nb::isinstance<nb::tuple>(values)) {
    size_t index = 0;
    for (const nb::handle value : values) fill(model, index++, value);
  } else {
    fill(model, 0, values);
  }
  if (std::ranges::none_of(tensors_, std::logical_not())) return;
  NamedTensors given;
  for (size_t i = 0; i < tensors_.size(); ++i) {
    if (tensors_[i]) given[model.inputs()[i].name] = tensors_[i];
  }
  tensors_ = order_inputs(model, given);
}

void Feed::fill(const Model& model, size_t index, nb::handle value) {
  if (index >= tensors_.size()) {
    throw Error("the model takes " + std::to_string(tensors_.size()) +
                " inputs, but more were given; a list has one array for each input");
  }
  const TensorInfo& input = model.inputs()[index];
  const auto place = [&] { return "the input \"" + input.name + "\""; };
  Tensor& tensor = tensors_[index];
  if (tensor) throw Error(place() + " is given twice");
  try {
    tensor = borrow_tensor(value, lenders_[index]);
  } catch (const Error& error) {
    throw Error(place() + ": " + error.what());
  }
  if (tensor.dtype() != input.dtype || (input.shape && input.shape->size() != tensor.shape().size())) {
    tensor = fit_to_input(tensor, input);
  }
}

std::vector<Tensor> Feed::copies() const {
  std::vector<Tensor> own;
  for (const Tensor& tensor : tensors_) own.push_back(tensor.cloned());
  return own;
}

}  // namespace nnferry::python
