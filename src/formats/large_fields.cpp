#include "formats/large_fields.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format_lite.h>

#include <array>
#include <utility>

#include "formats/protobuf.h"

namespace nnferry {
namespace {

using Wire = protobuf::internal::WireFormatLite;

constexpr size_t kLarge = 4 << 10;

struct Occurrence {
  int index;
  size_t length_at, content_at, size;
};

std::vector<Occurrence> large_occurrences(std::string_view message, FieldStep field) {
  protobuf::io::CodedInputStream in(reinterpret_cast<const uint8_t*>(message.data()), stream_size(message));
  std::vector<Occurrence> large;
  for (int count = 0; std::cmp_less(in.CurrentPosition(), message.size());) {
    const uint32_t tag = in.ReadTag();
    if (tag != Wire::MakeTag(field.number, Wire::WIRETYPE_LENGTH_DELIMITED)) {
      if (!Wire::SkipField(&in, tag)) return {};
      continue;
    }
    const size_t length_at = in.CurrentPosition();
    int size = 0;
    if (!in.ReadVarintSizeAsInt(&size) || !in.Skip(size) || (count > 0 && !field.is_repeated)) return {};
    if (std::cmp_greater_equal(size, kLarge))
      large.push_back({count, length_at, static_cast<size_t>(in.CurrentPosition() - size), static_cast<size_t>(size)});
    ++count;
  }
  return large;
}

void append_with_length(std::string& to, std::string_view content) {
  std::array<uint8_t, 10> length{};
  const uint8_t* end = protobuf::io::CodedOutputStream::WriteVarint64ToArray(content.size(), length.data());
  to.append(reinterpret_cast<const char*>(length.data()), end - length.data()).append(content);
}

}  // namespace

SplitMessage::SplitMessage(std::string_view message, std::span<const FieldStep> path)
    : whole_(message), rest_(message.size() <= kLargestMessage ? split(message, path, {}) : std::nullopt) {}

std::optional<std::string> SplitMessage::split(std::string_view message, std::span<const FieldStep> path,
                                               const std::vector<int>& indices) {
  if (path.empty()) {
    large_.push_back({indices, message});
    return "";
  }
  constexpr size_t kUsualRest = 512;
  const std::vector<Occurrence> occurrences = large_occurrences(message, path[0]);
  size_t expected = message.size(), done = 0;
  for (const Occurrence& occurrence : occurrences) expected -= occurrence.size - kUsualRest;
  std::string rest;
  if (!occurrences.empty()) rest.reserve(expected);
  for (const auto [index, length_at, content_at, size] : occurrences) {
    std::vector<int> way = indices;
    if (path[0].is_repeated) way.push_back(index);
    const std::optional<std::string> inner = split(message.substr(content_at, size), path.subspan(1), way);
    if (!inner) continue;
    append_with_length(rest.append(message, done, length_at - done), *inner);
    done = content_at + size;
  }
  if (done == 0) return {};
  return std::move(rest.append(message, done));
}

}  // namespace nnferry
