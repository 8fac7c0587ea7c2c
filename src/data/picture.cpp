// A picture as the input of a model: its layout, and what its pixel values become.
#include "data/picture.h"

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "data/bitmap.h"
#include "graph/limits.h"
#include "graph/type.h"

namespace nnferry {
namespace {

using Layout = PictureOptions::Layout;

/// The sizes that an input asks of a picture. The height and the width may be open.
struct Frame {
  bool has_batch, channels_last;
  int64_t height, width, channels;

  Shape shape() const {
    Shape sizes = channels_last ? Shape{height, width, channels} : Shape{channels, height, width};
    if (has_batch) sizes.insert(sizes.begin(), 1);
    return sizes;
  }
};

bool counts_channels(int64_t size) { return size == 1 || size == 3 || size == 4; }

Frame frame_for(const TensorInfo& input, Layout layout) {
  require(input.shape.has_value(), "the input \"{0}\" states no shape for a picture; add --shape {0}=1x224x224x3",
          input.name);
  const Shape& shape = *input.shape;
  const bool has_batch = shape.size() == 4;
  require(shape.size() == 3 || (has_batch && (shape[0] == 1 || shape[0] == kOpen)),
          "the input \"{}\" has the shape {}, which is not that of one picture; give a .npy, or another --shape",
          input.name, shape);
  Shape sizes(shape.end() - 3, shape.end());
  // A batch of grey pictures with no axis for the channel, such as ?x28x28.
  if (!has_batch && sizes[0] == kOpen && sizes[2] != kOpen && !counts_channels(sizes[2])) sizes[0] = 1;
  const bool last = layout != Layout::ChannelsFirst && counts_channels(sizes[2]);
  const bool first = layout != Layout::ChannelsLast && counts_channels(sizes[0]);
  require(last || first,
          "the input \"{}\" has the shape {}, with no axis of 1, 3 or 4 channels; give a .npy, or another --shape",
          input.name, shape);
  require(!last || !first,
          "the input \"{}\" of shape {} may have its channels last or first; add --layout nhwc or nchw", input.name,
          shape);
  return last ? Frame{has_batch, true, sizes[0], sizes[1], sizes[2]}
              : Frame{has_batch, false, sizes[1], sizes[2], sizes[0]};
}

void check_scaling(const TensorInfo& input, const PictureOptions& options, size_t channels) {
  const bool takes_reals = is_float(input.dtype) || !input.quantization.empty();
  if (!has_scaling(options)) {
    if (input.dtype == DataType::UInt8 || input.dtype == DataType::Int8) return;
    require(!takes_reals,
            "the input \"{}\" is {}, and only the model's authors know how pixels must be scaled. The usual choices:\n"
            "  --range 0,1      many small models\n"
            "  --range -1,1     MobileNet, Inception\n"
            "  --range 0,255    models that scale by themselves, such as EfficientNet from Keras\n"
            "  --range 0,1 --mean 0.485,0.456,0.406 --std 0.229,0.224,0.225    models from PyTorch",
            input.name, input.dtype);
  }
  require(takes_reals || (is_integer(input.dtype) && !has_scaling(options)),
          "the input \"{}\" is plain {}, which cannot take scaled pixels; leave out --range, --mean and --std",
          input.name, input.dtype);
  for (const std::vector<float>* numbers : {&options.mean, &options.deviation}) {
    require(numbers->size() <= 1 || numbers->size() == channels,
            "--mean and --std take one number, or one for each of the {} channels, not {}", channels, numbers->size());
    require(options.range || std::ranges::none_of(*numbers, [](float x) { return x > 0 && x < 1; }),
            "--mean and --std apply to pixels from 0 to 255, but these look meant for 0 to 1; add --range 0,1 if they "
            "are, or --range 0,255");
  }
  require(std::ranges::count(options.deviation, 0.f) == 0, "--std must not be 0");
}

float for_channel(const std::vector<float>& numbers, int64_t channel, float otherwise) {
  return numbers.empty() ? otherwise : numbers[channel % std::ssize(numbers)];
}

/// The luma of ITU-R BT.601, as in Pillow, OpenCV and TensorFlow. The decoder's own is off by up to 1.4 steps.
Tensor grey_of(const Tensor& colours) {
  Tensor grey(DataType::Float32, {colours.shape()[0], colours.shape()[1], 1});
  const float* rgb = colours.values<const float>().data();
  for (float& value : grey.values<float>()) {
    value = static_cast<float>(0.299 * rgb[0] + 0.587 * rgb[1] + 0.114 * rgb[2]);
    rgb += 3;
  }
  return grey;
}

float scaled(float pixel, double white, int64_t channel, const PictureOptions& options) {
  const auto [low, high] = options.range.value_or(std::array{0.f, 255.f});
  const double ranged = low + static_cast<double>(pixel) * (high - low) / white;
  return static_cast<float>((ranged - for_channel(options.mean, channel, 0)) /
                            for_channel(options.deviation, channel, 1));
}

}  // namespace

bool has_scaling(const PictureOptions& options) {
  return options.range || !options.mean.empty() || !options.deviation.empty();
}

Tensor picture_for_input(const Buffer& file, const TensorInfo& input, const PictureOptions& options) {
  const Bitmap::Header header = Bitmap::header_of(file);
  Frame frame = frame_for(input, options.layout);
  check_scaling(input, options, frame.channels);
  const bool scales = has_scaling(options), turns_grey = header.has_colour && frame.channels == 1;
  // Other integers, however wide, are meant to hold 0 to 255.
  const bool is_deep = header.has_16_bits && (scales || input.dtype == DataType::UInt16);
  const Bitmap bitmap(file, turns_grey ? 3 : static_cast<int>(frame.channels),
                      is_deep ? DataType::UInt16 : DataType::UInt8);
  if (frame.height == kOpen) frame.height = bitmap.height();
  if (frame.width == kOpen) frame.width = bitmap.width();
  const int64_t area = checked_product(frame.height, frame.width);
  require(area > 0, "the input \"{}\" takes no pixels", input.name);
  require(area <= limit(Limit::Pixels), "the input \"{}\" takes {} pixels, which is {}", input.name, area,
          past(Limit::Pixels));

  Tensor resized = bitmap.resized(frame.height, frame.width);
  if (turns_grey) resized = grey_of(resized);
  const Tensor numbers(DataType::Float32, frame.shape());
  const std::span<const float> pixels = resized.values<const float>();
  const std::span<float> out = numbers.values<float>();
  const double white = is_deep ? UINT16_MAX : UINT8_MAX;
  const float shift = input.dtype == DataType::Int8 ? 128 : 0;
  for (int64_t i = 0; i < resized.size(); ++i) {
    const int64_t channel = i % frame.channels;
    out[frame.channels_last ? i : channel * area + i / frame.channels] =
        scales ? scaled(pixels[i], white, channel, options) : std::nearbyint(pixels[i]) - shift;
  }
  return numbers.converted(input.dtype, scales ? input.quantization : Quantization{});
}

Tensor read_picture(const std::filesystem::path& path, const TensorInfo& input, const PictureOptions& options) {
  const Buffer file = Buffer::read(path);
  return at_place(path.string(), [&] { return picture_for_input(file, input, options); });
}

}  // namespace nnferry
