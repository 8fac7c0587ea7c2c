#include "graph/wav.h"

#include <bit>
#include <cstring>
#include <type_traits>
#include <utility>

#include "graph/message.h"

namespace nnferry {
namespace {

constexpr uint16_t kIntegers = 1, kFloats = 3, kExtensible = 0xfffe;

template <class T>
T field(std::string_view bytes, size_t offset) {
  require(offset + sizeof(T) <= bytes.size(), "the WAV file is cut short");
  T value;
  std::memcpy(&value, bytes.data() + offset, sizeof(T));
  return value;
}

std::string_view chunk(std::string_view file, std::string_view name) {
  for (size_t at = 12; at + 8 <= file.size();) {
    const size_t size = field<uint32_t>(file, at + 4);
    if (file.substr(at, 4) == name) {
      // A writer that streams cannot know the size, and states a huge one.
      constexpr size_t kStreamed = 0x7fff0000;
      require(size <= file.size() - at - 8 || size >= kStreamed, "the WAV file is cut short");
      return file.substr(at + 8, size);
    }
    at += 8 + size + size % 2;
  }
  fail("the WAV file has no \"{}\" chunk", name);
}

template <size_t kBytes>
void read_integers(std::string_view data, std::span<float> samples) {
  for (const char* next = data.data(); float& sample : samples) {
    std::conditional_t<kBytes == 2, uint16_t, uint32_t> stored = 0;  // a type of its own size is vectorised
    std::memcpy(&stored, std::exchange(next, next + kBytes), kBytes);
    uint32_t bits = stored;
    if (kBytes == 1) bits ^= 0x80;  // these alone are unsigned
    sample = static_cast<float>(std::bit_cast<int32_t>(bits << (32 - 8 * kBytes))) * 0x1p-31f;
  }
}

}  // namespace

bool is_wav(std::string_view file) {
  return file.size() >= 12 && file.starts_with("RIFF") && file.substr(8, 4) == "WAVE";
}

Sound decode_wav(std::string_view file) {
  require(is_wav(file), "the bytes are not those of a WAV file");
  const std::string_view format = chunk(file, "fmt "), data = chunk(file, "data");
  const auto coding = field<uint16_t>(format, field<uint16_t>(format, 0) == kExtensible ? 24 : 0);
  const int64_t channels = field<uint16_t>(format, 2), bytes = (field<uint16_t>(format, 14) + 7) / 8;
  const auto rate = field<int32_t>(format, 4);
  if (coding == kIntegers ? bytes < 1 || bytes > 4 : coding != kFloats || (bytes != 4 && bytes != 8)) {
    refuse("the WAV file is compressed (coding {}); save it as PCM", coding);
  }
  require(channels > 0 && rate > 0 && field<uint16_t>(format, 12) == channels * bytes,
          "the WAV file's header is damaged");
  const Shape shape{std::ssize(data) / (channels * bytes), channels};
  if (coding == kFloats) {
    const Buffer stored = Buffer::copy_of(data.data(), element_count(shape) * bytes);
    return {Tensor(bytes == 4 ? DataType::Float32 : DataType::Float64, shape, stored).converted(DataType::Float32),
            rate};
  }
  const Tensor samples(DataType::Float32, shape);
  const auto read = bytes == 1   ? read_integers<1>
                    : bytes == 2 ? read_integers<2>
                    : bytes == 3 ? read_integers<3>
                                 : read_integers<4>;
  read(data, samples.values<float>());
  return {samples, rate};
}

}  // namespace nnferry
