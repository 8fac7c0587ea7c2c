/// Arrays, pictures and labels, from files as users have them.
#pragma once

#include <array>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "nnferry/model.h"

namespace nnferry {

NNFERRY_API Tensor read_npy(const std::filesystem::path& path);
NNFERRY_API NamedTensors read_npz(const std::filesystem::path& path);
/// The file appears whole or not at all. Quantised tensors are written as their integers.
NNFERRY_API void write_npz(const std::filesystem::path& path, const NamedTensors& arrays);

struct PictureOptions {
  enum class Layout { FromShape, ChannelsLast, ChannelsFirst };

  /// What the pixel values 0 and 255 become.
  std::optional<std::array<float, 2>> range;
  /// Then each value becomes (value - mean) / deviation. Each has one number, one per channel, or none.
  std::vector<float> mean, deviation;
  Layout layout = Layout::FromShape;
};

/// Decodes a picture, turns it upright, and resizes, scales and lays it out for an input. With no scaling in the
/// options, uint8 takes the pixels and int8 the pixels less 128, and other types are an Error.
NNFERRY_API Tensor read_picture(const std::filesystem::path& path, const TensorInfo& input,
                                const PictureOptions& options = {});

/// An array in the type of an input, with a missing batch axis added. Throws Error if an integer would change.
NNFERRY_API Tensor fit_to_input(const Tensor& array, const TensorInfo& input);

/// A model's inputs, in its order. Each source is an .npz keyed by input name, or "[NAME=]FILE" with a .npy, a
/// picture or a WAV file. Files without a name go, in order, to the inputs that nothing names. With no scaling in the
/// options, a picture for a float input is normalised as the model's metadata says. Sound is resampled to
/// `sample_rate`, or with 0 to the rate in the metadata.
NNFERRY_API std::vector<Tensor> read_inputs(const Model& model, const std::vector<std::string>& sources,
                                            const PictureOptions& pictures = {}, int sample_rate = 0);

/// Made-up inputs that are the same every time. An open size is 1 on the first axis and 64 on the others.
NNFERRY_API std::vector<Tensor> seeded_inputs(const Model& model);

/// One label per line, with or without its index in front.
NNFERRY_API std::vector<std::string> read_labels(const std::filesystem::path& path);
/// The labels that the model's own file has for the scores of an output, or none.
NNFERRY_API std::vector<std::string> stored_labels(const Model& model, size_t output);
/// The labels for so many classes, allowing for a background class that only one side has. None if they do not fit.
NNFERRY_API std::optional<std::vector<std::string>> fit_labels(std::vector<std::string> labels, size_t classes);

}  // namespace nnferry
