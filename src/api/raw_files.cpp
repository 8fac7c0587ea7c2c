// The bare buffers that a board's driver takes and gives.
#include <algorithm>
#include <cstring>
#include <deque>

#include "api/inputs.h"
#include "api/model_impl.h"
#include "api/names.h"
#include "data/atomic_file.h"
#include "nnferry/board.h"

namespace nnferry {
namespace {

void expect_raw_form(const TensorInfo& port) {
  if (element_size(port.dtype) == 0 || port.dtype == DataType::Int4) {
    refuse("it is not known how the elements of {} lie in a raw buffer", port);
  }
  require(std::ranges::count(port.quantization.scales, 0.f) == 0, "{} has a scale of 0, and so no real values", port);
}

size_t output_index(const Model& model, const std::string& name) {
  const std::vector<Port>& ports = model.impl().file.graph.outputs;
  auto found = std::ranges::find(ports, name, &Port::name);
  if (found == ports.end() && !name.empty()) found = std::ranges::find(ports, name, &Port::key);
  if (found != ports.end()) return found - ports.begin();
  fail("{}: no output is named \"{}\"; the nearest names are {}", model.impl().place, name,
       nearest_names(name, model.output_names()));
}

/// A shell's * puts output_10 before output_2, and outputs often have the same size.
void expect_counting_up(const std::vector<std::string>& paths) {
  const auto without_digits = [](std::string path) {
    std::erase_if(path, [](char c) { return c >= '0' && c <= '9'; });
    return path;
  };
  for (size_t i = 1; i < paths.size(); ++i) {
    const std::string &before = paths[i - 1], &after = paths[i];
    require(without_digits(before) != without_digits(after) || strverscmp(before.c_str(), after.c_str()) <= 0,
            "{} comes before {}, as from a shell's *; list the files by their numbers, or each as NAME=FILE", before,
            after);
  }
}

}  // namespace

std::vector<RawFile> encode_inputs(const Model& model, const std::vector<std::string>& sources,
                                   const std::filesystem::path& folder, const PictureOptions& pictures) {
  at_place(model.impl().place, [&] { std::ranges::for_each(model.inputs(), expect_raw_form); });
  const std::vector<Tensor> tensors = gather_inputs(model, sources, {pictures, /*quantizes=*/true});
  at_place(model.impl().place, [&] { model.impl().check_inputs(tensors); });

  std::error_code error;
  std::filesystem::create_directories(folder, error);
  require(!error, "{}: cannot make the folder: {}", folder, error.message());
  std::vector<RawFile> written;
  std::deque<AtomicFile> files;  // none takes its place until all are written
  for (size_t i = 0; i < tensors.size(); ++i) {
    written.push_back({folder / message("input_{}.bin", i), model.inputs()[i]});
    written.back().tensor.shape = tensors[i].shape();
    files.emplace_back(written.back().path).write(tensors[i].buffer().text());
  }
  for (AtomicFile& file : files) file.commit();
  return written;
}

std::vector<RawFile> match_outputs(const Model& model, const std::vector<std::string>& sources) {
  std::map<size_t, std::string> paths;
  std::vector<std::string> unnamed;
  for (const std::string& text : sources) {
    const auto [name, path] = split_named_file(text);
    if (name) {
      require(paths.emplace(output_index(model, *name), path).second, "the output \"{}\" is given twice", *name);
    } else {
      unnamed.push_back(path);
    }
  }
  const std::vector<TensorInfo>& outputs = model.outputs();
  require(unnamed.empty() || sources.size() == outputs.size(),
          "{}: it has {} outputs, but {} files were given; give one for each, in order, or some as NAME=FILE",
          model.impl().place, outputs.size(), sources.size());
  expect_counting_up(unnamed);
  for (size_t i = 0, next = 0; next < unnamed.size(); ++i) next += paths.emplace(i, unnamed[next]).second ? 1 : 0;
  std::vector<RawFile> files;
  for (const auto& [index, path] : paths) files.push_back({path, outputs[index]});
  return files;
}

Tensor read_raw(const RawFile& file) {
  const TensorInfo& port = file.tensor;
  const Buffer bytes = Buffer::read(file.path);
  return at_place(file.path.string(), [&] {
    expect_raw_form(port);
    require(port.shape && std::ranges::count(*port.shape, kOpen) == 0,
            "the shape of {} is not fixed; give those of the inputs with --shape", port);
    const int64_t size = Type({port.dtype}, to_dims(*port.shape)).bytes();
    require(std::ssize(bytes.text()) == size,
            "it has {} bytes, but {} takes {}; give that output's buffer as the board wrote it, not as text",
            bytes.size(), port, size);
    require(port.dtype != DataType::Bool || bytes.text().find_first_not_of({"\0\1", 2}) == std::string_view::npos,
            "it has other bytes than 0 and 1, but {} is boolean", port);
    const Tensor stored(port.dtype, *port.shape, bytes, port.quantization);
    const bool widens = !port.quantization.empty() || (is_float(port.dtype) && element_size(port.dtype) == 2);
    return widens ? stored.converted(DataType::Float32) : stored;
  });
}

}  // namespace nnferry
