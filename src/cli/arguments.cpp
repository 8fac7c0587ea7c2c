// From options as typed to options of the library.
#include <fmt/format.h>

#include "commands.h"
#include "table.h"
#include "words.h"

namespace nnferry::cli {
namespace {

std::vector<std::string> names_in(const std::vector<std::string>& lists) {
  std::vector<std::string> names;
  for (const std::string& list : lists) {
    for (std::string& name : split(list, ",")) names.push_back(std::move(name));
  }
  return names;
}

std::pair<std::string, Shape> named_shape(const std::string& text) {
  const auto malformed = [&] {
    return Error("--shape " + text + ": write NAME=1x224x224x3, with ? for a size that stays open, or NAME=scalar");
  };
  const size_t equals = text.rfind('=');
  if (equals == std::string::npos) throw malformed();
  const std::string name = text.substr(0, equals), sizes = text.substr(equals + 1);
  const std::optional<Shape> shape = sizes == "scalar" ? Shape() : shape_in(sizes);
  if (!shape) throw malformed();
  return {name, *shape};
}

std::vector<float> numbers_in(const std::string& text, const std::string& option) {
  const auto malformed = [&] { return Error(option + " " + text + ": write numbers with commas between them"); };
  std::vector<float> numbers;
  if (text.empty()) return numbers;
  for (const std::string& part : split(text, ",")) {
    const std::optional<float> number = finite_number_in(part);
    if (!number) throw malformed();
    numbers.push_back(*number);
  }
  return numbers;
}

}  // namespace

LoadOptions Arguments::load_options() const {
  LoadOptions options{names_in(inputs), names_in(outputs), {}, signature, expose_state, guess_fused};
  for (const std::string& text : shapes) {
    if (!options.shapes.insert(named_shape(text)).second) throw Error("--shape " + text + ": it has a shape already");
  }
  return options;
}

void print_guesses(const Model& model) {
  for (const std::string& guess : model.guesses()) fmt::print(stderr, "guessed: {}\n", harmless(guess));
}

Model Arguments::load(const std::string& path) const {
  Model loaded = Model::load(path, load_options());
  print_guesses(loaded);
  return loaded;
}

PictureOptions Arguments::picture_options() const {
  PictureOptions options{.mean = numbers_in(mean, "--mean"), .deviation = numbers_in(deviation, "--std")};
  if (const std::vector<float> ends = numbers_in(range, "--range"); !ends.empty()) {
    if (ends.size() != 2) throw Error("--range " + range + ": write what the pixels 0 and 255 become, such as -1,1");
    options.range = {ends[0], ends[1]};
  }
  using enum PictureOptions::Layout;
  options.layout = layout.empty() ? FromShape : layout == "nhwc" ? ChannelsLast : ChannelsFirst;
  return options;
}

std::vector<Tensor> Arguments::given_inputs(const Model& loaded) const {
  const FileWatch watch = forbid_reading(output);
  return input_files.empty() ? std::vector<Tensor>() : read_inputs(loaded, input_files, picture_options(), sample_rate);
}

InputReader Arguments::input_reader() const {
  if (input_files.empty()) return {};
  return [this](const Model& loaded) { return given_inputs(loaded); };
}

}  // namespace nnferry::cli
