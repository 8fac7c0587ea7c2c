#include "data/sound.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "graph/limits.h"
#include "graph/type.h"
#include "graph/wav.h"

namespace nnferry {
namespace {

/// What nearly all models for speech and sound take.
constexpr int kUsualRate = 16000;

std::vector<float> mixed_to_mono(const Tensor& samples) {
  const int64_t channels = samples.shape()[1];
  std::vector<float> mono;
  for (const float *at = samples.values<float>().data(), *end = at + samples.size(); at < end; at += channels) {
    mono.push_back(std::accumulate(at, at + channels, 0.f) / static_cast<float>(channels));
  }
  return mono;
}

/// By a sinc in a Hann window, which also removes what the lower rate cannot hold.
std::vector<float> resampled(const std::vector<float>& samples, int64_t from, int64_t to) {
  constexpr double kZeroCrossings = 16, kPi = std::numbers::pi;
  const double step = static_cast<double>(from) / static_cast<double>(to), band = std::min(1.0, 1 / step);
  const int64_t count = std::ssize(samples) * to / from;
  // From 1 Hz, a few kilobytes would become gigabytes.
  if (count > 8 * std::ssize(samples) + limit(Limit::Memory) / 64)
    fail("resampling it from {} to {} Hz is {}", from, to, past(Limit::Memory));
  std::vector<float> result(count);
  for (int64_t i = 0; i < count; ++i) {
    const double centre = static_cast<double>(i) * step, reach = kZeroCrossings / band;
    const int64_t last = std::min(std::ssize(samples) - 1, static_cast<int64_t>(centre + reach));
    double sum = 0;
    for (int64_t k = std::max<int64_t>(0, std::llround(std::ceil(centre - reach))); k <= last; ++k) {
      const double x = kPi * band * (static_cast<double>(k) - centre);
      sum += samples[k] * (x == 0 ? 1 : std::sin(x) / x) * (0.5 + 0.5 * std::cos(x / kZeroCrossings));
    }
    result[i] = static_cast<float>(band * sum);
  }
  return result;
}

/// The one axis of a fixed size above 1, or else the last open one.
size_t time_axis(const TensorInfo& input, const Shape& shape) {
  const auto is_long = [](int64_t size) { return size > 1; };
  const auto found = std::ranges::count_if(shape, is_long) == 1 ? std::find_if(shape.rbegin(), shape.rend(), is_long)
                                                                : std::find(shape.rbegin(), shape.rend(), kOpen);
  constexpr int64_t kFewestSamples = 16;
  require(found != shape.rend() && std::ranges::count_if(shape, is_long) <= 1 &&
              (*found == kOpen || *found >= kFewestSamples),
          "the input \"{}\" ({}) is not one channel of samples; if it takes features such as a spectrogram, give those "
          "as .npy",
          input.name, shape);
  return shape.rend() - found - 1;
}

}  // namespace

Tensor sound_for_input(const Buffer& file, const TensorInfo& input, int rate) {
  require(is_float(input.dtype) || input.dtype == DataType::Int16 || !input.quantization.empty(),
          "the input \"{}\" is {}, and sound goes into floats, int16 or a string", input.name, input.dtype);
  require(input.shape.has_value(), "the input \"{0}\" has no shape; give one, such as --shape {0}=1x?", input.name);
  Shape shape = *input.shape;
  int64_t& length = shape[time_axis(input, shape)];
  const Sound sound = decode_wav(file.text());
  require(sound.samples.size() > 0, "the WAV file states no samples, as if its recording was cut off; save it again");
  std::vector<float> samples = mixed_to_mono(sound.samples);
  require(rate != 0 || sound.rate == kUsualRate || length == std::ssize(samples),
          "it is sampled at {} Hz, and the model does not state its own rate; give that with --sample-rate, such as {}",
          sound.rate, kUsualRate);
  if (rate != 0 && rate != sound.rate) samples = resampled(samples, sound.rate, rate);
  if (length == kOpen) length = std::ssize(samples);
  if (length > std::ssize(samples) + limit(Limit::Memory) / 8)
    fail("padding it for the input {} is {}", input.name, past(Limit::Memory));
  require(std::ssize(samples) <= length + length / 10,
          "it has {} samples, and the input \"{}\" takes {}; cut it into pieces", samples.size(), input.name, length);
  samples.resize(length);
  std::ranges::replace(shape, kOpen, 1);
  const bool takes_pcm = input.dtype == DataType::Int16 && input.quantization.empty();
  const Tensor stored =
      Tensor::of(samples, shape).converted(input.dtype, takes_pcm ? Quantization{{0x1p-15f}, {0}} : input.quantization);
  return {input.dtype, shape, stored.buffer()};
}

}  // namespace nnferry
