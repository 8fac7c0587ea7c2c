#include "api/inputs.h"

#include <algorithm>
#include <cmath>
#include <random>

#include "api/model_impl.h"
#include "data/labels.h"
#include "data/npy.h"
#include "data/picture.h"
#include "data/sound.h"
#include "graph/limits.h"
#include "graph/wav.h"
#include "nnferry/data.h"

namespace nnferry {
namespace {

/// An INPUT of the command line.
struct Source {
  std::optional<size_t> input;
  std::string path;
  Buffer bytes;

  bool is_archive() const { return bytes.text().starts_with("PK"); }
};

Source open_source(const Model& model, const std::string& text) {
  const auto [name, path] = split_named_file(text);
  return {name ? std::optional(model.input_index(*name)) : std::nullopt, path, Buffer::read(path)};
}

UsageHints hints_for(const Model& model, const Port& port) {
  const ModelFile& file = model.impl().file;
  const auto found = file.hints.find(file.graph.values[port.value].name);
  return found != file.hints.end() ? found->second : UsageHints();
}

/// The options, with the model's own scaling for a float input if they have none.
PictureOptions completed(const PictureOptions& options, const Model& model, size_t input) {
  const UsageHints hints = hints_for(model, model.impl().file.graph.inputs[input]);
  if (has_scaling(options) || hints.mean.empty() || !is_float(model.inputs()[input].dtype)) return options;
  return {std::array{0.f, 255.f}, hints.mean, hints.deviation, options.layout};
}

Tensor fitted(const Tensor& array, const TensorInfo& input, const Feeding& feeding) {
  if (!feeding.quantizes || input.quantization.empty() || !is_float(array.dtype())) return fit_to_input(array, input);
  require(std::ranges::none_of(to_vector<float>(array), [](float x) { return std::isnan(x); }),
          "the array has a NaN, which the quantised input {} cannot hold", input);
  return fit_to_input(array, {input.name, array.dtype(), input.shape}).converted(input.dtype, input.quantization);
}

Tensor decode(const Buffer& bytes, const TensorInfo& input, const Feeding& feeding) {
  const std::string_view text = bytes.text();
  if (is_npy(bytes)) return fitted(parse_npy(bytes), input, feeding);
  // Such a model decodes the file itself.
  if (input.dtype == DataType::String)
    return Tensor::of_strings({std::string(text)}, Shape(input.shape ? input.shape->size() : 0, 1));
  require(!text.empty(), "the file is empty");
  if (is_wav(text)) return sound_for_input(bytes, input, feeding.sample_rate);
  // Such an input often holds 0 to 1 in half of its range, where the pixels less 128 would be wrong.
  const bool symmetric = input.dtype == DataType::Int8 && input.quantization.zero_points == Ints{0};
  require(!feeding.quantizes || !symmetric || has_scaling(feeding.pictures),
          "the input {} has a zero point of 0, and only the model's authors know how pixels must be scaled for it; "
          "add --range, such as 0,1 or -1,1",
          input);
  return picture_for_input(bytes, input, feeding.pictures);
}

void fill_from(InputSlots& slots, const Model& model, const Source& source, const Feeding& feeding) {
  if (source.is_archive()) {
    require(!source.input, "an .npz names its arrays itself; give it without NAME=");
    for (const auto& [name, array] : parse_npz(source.bytes)) {
      const size_t index = model.input_index(name);
      slots.fill(index, fitted(array, model.inputs()[index], feeding));
    }
  } else {
    const size_t index = source.input ? *source.input : slots.first_empty();
    const int stated_rate = hints_for(model, model.impl().file.graph.inputs[index]).sample_rate;
    slots.fill(index, decode(source.bytes, model.inputs()[index],
                             {completed(feeding.pictures, model, index), feeding.quantizes,
                              feeding.sample_rate != 0 ? feeding.sample_rate : stated_rate}));
  }
}

Shape made_up_shape(const TensorInfo& input, const InputRecipe& recipe) {
  require(input.shape.has_value(), "the input {} cannot be made up; give an INPUT, or --shape {}=1x224x224x3", input,
          input.name);
  Shape shape = *input.shape;
  for (int64_t& size : shape) {
    if (size == kOpen) size = &size == shape.data() ? recipe.batch : recipe.other;
  }

  return shape;
}

/// Wide integers are mostly indices, masks or token ids, for which 0 and 1 are always valid.
std::pair<float, float> made_up_range(const TensorInfo& input, bool positive) {
  if (is_float(input.dtype)) return {positive ? 0.125f : -1.f, 1.f};
  if (!is_integer(input.dtype) && input.dtype != DataType::Bool) {
    refuse("the input {} cannot be made up; give an INPUT", input);
  }
  if (input.dtype == DataType::Bool || element_size(input.dtype) > 2) return {positive ? 1.f : 0.f, 2.f};
  const auto [least, greatest] = integer_range(input.dtype);
  return {static_cast<float>(least), static_cast<float>(greatest + 1)};
}

/// Half of them are one word, and the others a few.
Tensor made_up_text(const Shape& shape, const InputRecipe& recipe, std::mt19937& random) {
  constexpr std::array kWords{"the", "Quick", "fox,", "JUMPS", "over", "a", "dog.", "42", "f(x)", "café"};

  const auto word = [&]() -> std::string {
    const bool is_known = !recipe.words.empty() && random() % 4 != 0;
    return is_known ? recipe.words[random() % recipe.words.size()] : kWords[random() % kWords.size()];
  };
  Tensor texts(DataType::String, shape);
  for (std::string& text : texts.strings()) {
    text = recipe.positive ? std::to_string(1 + random() % 99) : word();
    for (auto more = recipe.positive || random() % 2 == 0 ? 0 : random() % 12; more > 0; --more) text += " " + word();
  }
  return texts;
}

}  // namespace

NamedFile split_named_file(const std::string& text) {
  std::error_code ignored;
  size_t split = std::filesystem::exists(text, ignored) ? std::string::npos : text.find('=');
  for (size_t at = split; at != std::string::npos; at = text.find('=', at + 1)) {
    if (!std::filesystem::exists(text.substr(at + 1), ignored)) continue;
    split = at;
    break;
  }
  if (split == std::string::npos) return {{}, text};
  return {text.substr(0, split), text.substr(split + 1)};
}

void InputSlots::fill(size_t index, Tensor tensor) {
  require(!tensors_[index], "the input {} is given twice", model_.inputs()[index]);
  tensors_[index] = std::move(tensor);
}

size_t InputSlots::first_empty() const {
  const auto found = std::ranges::find_if(tensors_, std::logical_not());
  require(found != tensors_.end(), "it is one input too many: the model takes {}", tensors_.size());
  return found - tensors_.begin();
}

const std::vector<Tensor>& InputSlots::all() {
  std::vector<std::string> missing;
  for (size_t i = 0; i < tensors_.size(); ++i) {
    const auto stored = model_.impl().defaults.find(model_.inputs()[i].name);
    if (!tensors_[i] && stored != model_.impl().defaults.end()) tensors_[i] = stored->second;
    if (!tensors_[i]) missing.push_back(to_string(model_.inputs()[i]));
  }
  if (missing.empty()) return tensors_;
  fail("{}: nothing was given for the input {}; give a .npy, an .npz, a picture or a WAV file", model_.impl().place,
       join(missing));
}

std::vector<Tensor> make_up_inputs(const std::vector<TensorInfo>& inputs, const InputRecipe& recipe) {
  // The standard fixes the generator's sequence, but not that of its distributions.
  std::mt19937 random;
  std::vector<Tensor> tensors;
  int64_t room = limit(Limit::Memory);
  for (const TensorInfo& input : inputs) {
    constexpr int64_t kPerString = 128, kPerNumber = 8;
    const Shape shape = made_up_shape(input, recipe);
    room -= checked_product(element_count(shape), input.dtype == DataType::String ? kPerString : kPerNumber);
    if (room < 0) fail("give an INPUT for {}: making it up is {}", input, past(Limit::Memory));
    if (input.dtype == DataType::String) {
      tensors.push_back(made_up_text(shape, recipe, random));
      continue;
    }
    const auto [low, high] = made_up_range(input, recipe.positive);
    const Tensor numbers(DataType::Float32, shape);
    const bool whole = !is_float(input.dtype);
    for (float& number : numbers.values<float>()) {
      const double value = low + (high - low) * (static_cast<double>(random()) * 0x1p-32);
      number = static_cast<float>(whole ? std::floor(value) : value);
    }
    tensors.push_back(numbers.converted(input.dtype));
  }
  return tensors;
}

std::vector<Tensor> seeded_inputs(const Model& model) {
  const InputRecipe recipe;
  return at_place(model.impl().place, [&] {
    return make_up_inputs(model.impl().with_shared_sizes(model.inputs(), recipe.batch, recipe.other), recipe);
  });
}

std::vector<Tensor> read_inputs(const Model& model, const std::vector<std::string>& sources,
                                const PictureOptions& pictures, int sample_rate) {
  require(sample_rate >= 0, "the sample rate is {}", sample_rate);
  return gather_inputs(model, sources, {.pictures = pictures, .sample_rate = sample_rate});
}

std::vector<Tensor> gather_inputs(const Model& model, const std::vector<std::string>& sources, const Feeding& feeding) {
  std::vector<Source> opened;
  for (const std::string& text : sources) opened.push_back(open_source(model, text));
  std::stable_partition(opened.begin(), opened.end(),
                        [](const Source& source) { return source.input || source.is_archive(); });
  InputSlots slots(model);
  for (const Source& source : opened) at_place(source.path, [&] { fill_from(slots, model, source, feeding); });
  return slots.all();
}

std::vector<std::string> stored_labels(const Model& model, size_t output) {
  const std::vector<Port>& outputs = model.impl().file.graph.outputs;
  require(output < outputs.size(), "{}: there is no output {}", model.impl().place, output);
  return parse_labels(hints_for(model, outputs[output]).labels.text());
}

}  // namespace nnferry
