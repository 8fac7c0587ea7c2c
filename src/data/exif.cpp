#include "data/exif.h"

#include <cstdint>

namespace nnferry {
namespace {

using namespace std::string_view_literals;

/// Bytes past the end count as zero.
size_t number_at(std::string_view bytes, size_t offset, size_t width, bool big_endian) {
  size_t number = 0;
  for (size_t i = 0; i < width; ++i) {
    const size_t at = offset + (big_endian ? i : width - 1 - i);
    number = number << 8 | (at < bytes.size() ? static_cast<uint8_t>(bytes[at]) : 0);
  }
  return number;
}

/// EXIF data is a TIFF file, whose first directory has entries of a tag, a type, a count and a value.
int orientation_in_tiff(std::string_view tiff) {
  constexpr size_t kOrientationTag = 0x112, kEntrySize = 12, kValueOffset = 8;
  const bool big_endian = tiff.starts_with("MM");
  const size_t directory = number_at(tiff, 4, 4, big_endian);
  const size_t entries = number_at(tiff, directory, 2, big_endian);
  for (size_t i = 0; i < entries; ++i) {
    const size_t entry = directory + 2 + i * kEntrySize;
    if (number_at(tiff, entry, 2, big_endian) != kOrientationTag) continue;
    const size_t orientation = number_at(tiff, entry + kValueOffset, 2, big_endian);
    if (orientation >= 1 && orientation <= 8) return static_cast<int>(orientation);
  }
  return 1;
}

}  // namespace

int exif_orientation(std::string_view file) {
  constexpr std::string_view kExif = "Exif\0\0"sv;
  constexpr char kMarker = '\xff', kApplication1 = '\xe1', kStartOfScan = '\xda';
  if (!file.starts_with("\xff\xd8")) return 1;
  for (size_t at = 2; at + 4 <= file.size() && file[at] == kMarker && file[at + 1] != kStartOfScan;) {
    if (file[at + 1] == kMarker) {  // a fill byte
      ++at;
      continue;
    }
    const size_t length = number_at(file, at + 2, 2, /*big_endian=*/true);
    const std::string_view segment = file.substr(at + 4, length - 2);
    if (file[at + 1] == kApplication1 && segment.starts_with(kExif)) {
      return orientation_in_tiff(segment.substr(kExif.size()));
    }
    at += 2 + length;
  }
  return 1;
}

}  // namespace nnferry
