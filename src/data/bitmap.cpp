#include "data/bitmap.h"

#include <endian.h>
#include <stb/stb_image.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cmath>
#include <cstring>

#include "data/exif.h"
#include "graph/arithmetic.h"
#include "graph/limits.h"
#include "graph/stand_in.h"

namespace nnferry {
namespace {

/// The pixels along one axis from which one pixel of the result is mixed.
struct Mix {
  int64_t first;
  std::vector<float> weights;
};

/// A triangle around the centre of the result's pixel, widened by the factor of shrinking.
Mix mix_for(int64_t position, int64_t from, int64_t to) {
  const double step = static_cast<double>(from) / static_cast<double>(to), radius = std::max(step, 1.0);
  const double centre = (static_cast<double>(position) + 0.5) * step;
  Mix mix{std::max<int64_t>(std::llround(centre - radius), 0), {}};
  const int64_t end = std::min<int64_t>(std::llround(centre + radius), from);
  double total = 0;
  for (int64_t i = mix.first; i < end; ++i) {
    const double weight = std::max(1 - std::abs(static_cast<double>(i) + 0.5 - centre) / radius, 0.0);
    total += mix.weights.emplace_back(weight);
  }
  for (float& weight : mix.weights) weight = static_cast<float>(weight / total);
  return mix;
}

template <class T>
float mixed(const Mix& mix, const T* line, int64_t stride) {
  float sum = 0;
  for (int64_t i = 0; i < std::ssize(mix.weights); ++i) sum += mix.weights[i] * line[(mix.first + i) * stride];
  return sum;
}

/// The decoder reads zeros past the end of a BMP or a GIF without complaint, so this watches for it.
struct WatchedFile {
  std::string_view rest;
  bool overrun = false;

  static WatchedFile& at(void* self) { return *static_cast<WatchedFile*>(self); }
  void skip(size_t count) { rest.remove_prefix(std::min(count, rest.size())); }
  int read(char* target, size_t wanted) {
    const size_t count = rest.copy(target, wanted);
    overrun |= count == 0;
    skip(count);
    return static_cast<int>(count);
  }
};

constexpr stbi_io_callbacks kWatchedReading{
    .read = [](void* file, char* target, int count) { return WatchedFile::at(file).read(target, count); },
    .skip = [](void* file, int count) { WatchedFile::at(file).skip(count); },
    .eof = [](void* file) { return WatchedFile::at(file).rest.empty() ? 1 : 0; },
};

/// The decoder does not look at a PNG's checksums. A chunk is a length, a type, data, and a checksum of those two.
bool has_damaged_chunk(std::string_view file) {
  constexpr size_t kSignature = 8, kField = 4;
  if (!file.starts_with("\x89PNG")) return false;
  const auto number_at = [&](size_t at) {
    uint32_t stored = 0;
    std::memcpy(&stored, file.data() + at, kField);
    return be32toh(stored);
  };
  for (size_t at = kSignature; at + 3 * kField <= file.size() && file.substr(at + kField, kField) != "IEND";) {
    const size_t checked = kField + number_at(at), end = at + kField + checked;
    const auto* bytes = reinterpret_cast<const Bytef*>(file.data()) + at + kField;
    if (end + kField > file.size() || crc32_z(0, bytes, checked) != number_at(end)) return true;
    at = end + kField;
  }
  return false;
}

constexpr std::string_view kDamaged =
    "the picture is truncated, damaged or of a rare kind; save it again as PNG or JPEG";

}  // namespace

Bitmap::Header Bitmap::header_of(const Buffer& file) {
  expect_no_stand_in(file.text());
  // The decoder knows more formats, but takes almost any bytes for one of them.
  constexpr std::array kStarts{"\x89PNG", "\xff\xd8", "BM", "GIF8"};
  require(std::ranges::any_of(kStarts, [&](const char* start) { return file.text().starts_with(start); }),
          "it is no .npy, .npz, WAV file or picture that nnferry reads (PNG, JPEG, BMP, GIF); save it as one of those");
  require(file.size() <= INT_MAX, "the file is past the limit of 2 GiB for a picture");
  int width = 0, height = 0, channels = 0;
  const auto* bytes = reinterpret_cast<const stbi_uc*>(file.data());
  const auto size = static_cast<int>(file.size());
  require(stbi_info_from_memory(bytes, size, &width, &height, &channels) != 0, "{}", kDamaged);
  require(std::abs(int64_t{width} * height) <= limit(Limit::Pixels), "the picture has {}x{} pixels, which is {}", width,
          height, past(Limit::Pixels));
  return {.has_colour = channels >= 3, .has_16_bits = stbi_is_16_bit_from_memory(bytes, size) != 0};
}

Bitmap::Bitmap(const Buffer& file, int channels, DataType depth) : depth_(depth), channels_(channels) {
  header_of(file);
  require(!has_damaged_chunk(file.text()), "{}", kDamaged);
  WatchedFile watched{file.text()};
  int width = 0, height = 0, stored_channels = 0;
  const auto decode = [&](auto* load) {
    storage_.reset(load(&kWatchedReading, &watched, &width, &height, &stored_channels, channels), stbi_image_free);
  };
  depth == DataType::UInt16 ? decode(stbi_load_16_from_callbacks) : decode(stbi_load_from_callbacks);
  require(storage_ != nullptr && !watched.overrun && width > 0 && height > 0, "{}", kDamaged);
  if (channels == 0) channels_ = stored_channels;
  stored_shape_ = {height, width, channels_};
  rows_ = {height, int64_t{width} * channels_};
  columns_ = {width, channels_};
  turn_upright(exif_orientation(file.text()));
}

Tensor Bitmap::stored() const {
  return {depth_, stored_shape_, Buffer::copy_of(storage_.get(), element_count(stored_shape_) * element_size(depth_))};
}

void Bitmap::turn_upright(int orientation) {
  const auto flip = [&](Axis& axis) {
    top_left_ += (axis.size - 1) * axis.stride;
    axis.stride = -axis.stride;
  };
  // 1 to 4 are: as stored, mirrored, turned by half, and upside down. 5 to 8 are the same of the transposed picture.
  if (orientation > 4) std::swap(rows_, columns_);
  const int flips = (orientation - 1) % 4;
  if (flips == 1 || flips == 2) flip(columns_);
  if (flips == 2 || flips == 3) flip(rows_);
}

Tensor Bitmap::resized(int64_t height, int64_t width) const {
  Tensor result(DataType::Float32, {height, width, channels_});
  float* out = result.values<float>().data();
  std::vector<Mix> across;
  for (int64_t x = 0; x < width; ++x) across.push_back(mix_for(x, columns_.size, width));
  std::vector<float> row(columns_.size * channels_);
  for (int64_t y = 0; y < height; ++y) {
    const Mix down = mix_for(y, rows_.size, height);
    const auto mix_rows = [&](const auto* pixels) {
      for (int64_t i = 0; i < std::ssize(row); ++i) {
        row[i] = mixed(down, pixels + top_left_ + i / channels_ * columns_.stride + i % channels_, rows_.stride);
      }
    };
    depth_ == DataType::UInt16 ? mix_rows(static_cast<const uint16_t*>(storage_.get()))
                               : mix_rows(static_cast<const uint8_t*>(storage_.get()));
    for (const Mix& mix : across) {
      for (int channel = 0; channel < channels_; ++channel) *out++ = mixed(mix, row.data() + channel, channels_);
    }
  }
  return result;
}

}  // namespace nnferry
