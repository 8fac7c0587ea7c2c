#include "formats/tensorflow/checkpoint.h"

#include <google/protobuf/io/coded_stream.h>

#include <algorithm>
#include <array>
#include <bit>

#include "formats/model_folder.h"
#include "formats/tensorflow/attributes.h"
#include "formats/tensorflow/slices.h"
#include "graph/stand_in.h"

namespace nnferry::tensorflow {
namespace {

constexpr const char* kIndexFile = "variables/variables.index";

/// Row k holds the CRC-32C remainder of each byte when k more bytes follow it.
constexpr auto kRemainders = [] {
  std::array<std::array<uint32_t, 256>, 8> rows{};
  for (uint32_t byte = 0; byte < 256; ++byte) {
    uint32_t remainder = byte;
    for (auto& row : rows) {
      for (int bit = 0; bit < 8; ++bit) remainder = (remainder >> 1) ^ ((remainder & 1) * 0x82f63b78);
      row[byte] = remainder;
    }
  }
  return rows;
}();

template <class T>
T load(std::string_view bytes) {
  T value = 0;
  bytes.copy(reinterpret_cast<char*>(&value), sizeof(T));
  return value;
}

uint32_t add_words_by_table(uint32_t crc, std::string_view words) {
  for (; !words.empty(); words.remove_prefix(8)) {
    const uint64_t word = load<uint64_t>(words) ^ std::exchange(crc, 0);
    for (int i = 0; i < 8; ++i) crc ^= kRemainders[7 - i][(word >> (8 * i)) & 0xff];
  }
  return crc;
}

#ifdef __x86_64__
[[gnu::target("sse4.2")]] uint32_t add_words_by_instruction(uint64_t crc, std::string_view words) {
  for (size_t i = 0; i < words.size(); i += 8) crc = __builtin_ia32_crc32di(crc, load<uint64_t>({&words[i], 8}));
  return static_cast<uint32_t>(crc);
}
#endif

/// For a multiple of 8 bytes.
uint32_t add_words(uint32_t crc, std::string_view words) {
#ifdef __x86_64__
  // Short stretches take the table, which so is in use on every machine.
  if (words.size() >= 256 && __builtin_cpu_supports("sse4.2")) return add_words_by_instruction(crc, words);
#endif
  return add_words_by_table(crc, words);
}

/// CRC-32C, scrambled as LevelDB stores it.
[[maybe_unused]] uint32_t checksum(std::string_view bytes) {
  uint32_t crc = add_words(~0U, bytes.substr(0, bytes.size() / 8 * 8));
  bytes.remove_prefix(bytes.size() / 8 * 8);
  for (const unsigned char byte : bytes) crc = (crc >> 8) ^ kRemainders[0][(crc ^ byte) & 0xff];
  return std::rotr(~crc, 15) + 0xa282ead8;
}

bool has_checksum([[maybe_unused]] std::string_view bytes, [[maybe_unused]] uint32_t expected) {
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
  return true;  // whoever makes a file can give it the right checksums, but a fuzzer cannot
#else
  return checksum(bytes) == expected;
#endif
}

void expect_intact(bool holds) {
  require(holds, "{} is truncated or damaged; fetch or export the model again", kIndexFile);
}

std::string_view take(std::string_view& bytes, uint64_t count) {
  expect_intact(count <= bytes.size());
  return std::exchange(bytes, bytes.substr(count)).substr(0, count);
}

uint64_t take_number(std::string_view& bytes) {
  constexpr size_t kLongest = 10;
  google::protobuf::io::CodedInputStream in(reinterpret_cast<const uint8_t*>(bytes.data()),
                                            static_cast<int>(std::min(bytes.size(), kLongest)));
  uint64_t number = 0;
  expect_intact(in.ReadVarint64(&number));
  take(bytes, in.CurrentPosition());
  return number;
}

class Table {
 public:
  using Entries = std::vector<std::pair<std::string, std::string_view>>;

  /// A key is spelt out in full every 16 entries, so a sound file stays far below the allowance.
  explicit Table(std::string_view file) : file_(file), allowance_(64 * file.size()) {}

  std::map<std::string, std::string> read() {
    constexpr size_t kFooter = 48;
    expect_intact(file_.size() >= kFooter && file_.ends_with("\x57\xfb\x80\x8b\x24\x75\x47\xdb"));
    std::string_view footer = file_.substr(file_.size() - kFooter);
    take_number(footer);  // the offset and size of a block that checkpoints leave empty
    take_number(footer);
    std::map<std::string, std::string> entries;
    for (const auto& [last_key, place] : block(footer)) {
      for (const auto& [key, value] : block(place)) entries.emplace(key, value);
    }
    return entries;
  }

 private:
  void spend(size_t bytes) {
    expect_intact(bytes <= allowance_);
    allowance_ -= bytes;
  }

  /// `place` starts with its offset and size. Behind a block come its kind of compression and its checksum.
  Entries block(std::string_view place) {
    std::string_view rest = file_;
    take(rest, take_number(place));
    std::string_view content = take(rest, take_number(place));
    const std::string_view trailer = take(rest, 5);
    spend(content.size());
    expect_intact(has_checksum({content.data(), content.size() + 1}, load<uint32_t>(trailer.substr(1))));
    if (trailer[0] != 0) refuse("{} is compressed, which is not supported; save the model again", kIndexFile);
    // It ends with offsets for searching, and their number.
    expect_intact(content.size() >= 4);
    const uint64_t tail = 4 + uint64_t{4} * load<uint32_t>(content.substr(content.size() - 4));
    expect_intact(tail <= content.size());
    content.remove_suffix(tail);
    Entries entries;
    for (std::string key; !content.empty();) {
      const uint64_t shared = take_number(content), added = take_number(content), size = take_number(content);
      expect_intact(shared <= key.size());
      key.replace(shared, key.size(), take(content, added));
      spend(key.size());
      entries.emplace_back(key, take(content, size));
    }
    return entries;
  }

  std::string_view file_;
  size_t allowance_;  ///< Bytes left to look at, which keeps the work in proportion to the file.
};

/// Strings are stored as their lengths in varints, a checksum of those, and their bytes. In the checksum of it all,
/// each length counts as four bytes.
std::optional<Tensor> strings_in(std::string_view bytes, const Shape& shape, uint32_t expected) {
  if (element_count(shape) > std::ssize(bytes)) return {};
  std::vector<uint32_t> lengths(element_count(shape));
  for (uint32_t& length : lengths) length = static_cast<uint32_t>(take_number(bytes));
  const std::string checked =
      std::string(reinterpret_cast<const char*>(lengths.data()), 4 * lengths.size()).append(bytes);
  if (!has_checksum(checked, expected)) return {};
  take(bytes, 4);
  std::vector<std::string> strings;
  for (const uint32_t length : lengths) strings.emplace_back(take(bytes, length));
  return Tensor::of_strings(std::move(strings), shape);
}

InputFile open_part(const std::filesystem::path& folder, const std::string& name) {
  constexpr size_t kTellingStart = 256;
  InputFile file(path_inside(folder, name));
  at_place(name, [&] { expect_no_stand_in(file.read(0, kTellingStart).text()); });
  return file;
}

}  // namespace

Buffer read_inside(const std::filesystem::path& folder, const std::string& name) {
  const InputFile file = open_part(folder, name);
  return file.read(0, file.size());
}

Checkpoint::Checkpoint(std::filesystem::path folder)
    : folder_(std::move(folder)), entries_(Table(read_inside(folder_, kIndexFile).text()).read()) {
  pb::CheckpointHeader header;
  expect_intact(header.ParseFromString(entries_[""]));
  if (header.big_endian()) refuse("checkpoints of big-endian machines are not supported");
  shard_count_ = header.num_shards();
}

const InputFile& Checkpoint::shard(int number) {
  expect_intact(number >= 0 && number < shard_count_);
  if (const auto open = shards_.find(number); open != shards_.end()) return open->second;
  constexpr size_t kMostOpen = 128;
  if (shards_.size() == kMostOpen) shards_.clear();
  const std::string name = message("variables/variables.data-{:05}-of-{:05}", number, shard_count_);
  return shards_.emplace(number, open_part(folder_, name)).first->second;
}

pb::CheckpointEntry Checkpoint::entry_for(const std::string& key, const std::string& shown) const {
  const auto found = entries_.find(key);
  require(found != entries_.end(), "the checkpoint has no \"{}\"; its files may be those of another model", shown);
  pb::CheckpointEntry entry;
  expect_intact(entry.ParseFromString(found->second) && !entry.shape().unknown_rank() && entry.offset() >= 0 &&
                entry.size() >= 0);
  return entry;
}

Tensor Checkpoint::stored(const pb::CheckpointEntry& entry, const std::string& shown) {
  const DataType dtype = data_type(entry.dtype());
  const Shape shape = shape_of(entry.shape()).shape.value_or(Shape());
  const Buffer data = shard(entry.shard_id()).read(entry.offset(), entry.size());
  const std::string_view bytes = data.text();
  std::optional<Tensor> value;
  if (dtype == DataType::String) {
    value = strings_in(bytes, shape, entry.crc32c());
  } else if (std::ssize(bytes) == entry.size() && has_checksum(bytes, entry.crc32c())) {
    value = Tensor(dtype, shape, data);
  }
  if (!value)
    fail("the checksum of \"{}\" is wrong: the files in variables/ are truncated or damaged; fetch them again", shown);
  return *value;
}

Attribute Checkpoint::value(const std::string& key, const std::string& slice) {
  const pb::CheckpointEntry entry = entry_for(key, key);
  const DataType dtype = data_type(entry.dtype());
  const bool is_whole = entry.slices().empty() && slice.empty();
  if (!is_number(dtype) && (dtype != DataType::String || !is_whole))
    return Opaque{message("a tensor of type {}", dtype)};
  if (is_whole) return stored(entry, key);
  const Shape shape = shape_of(entry.shape()).shape.value_or(Shape());
  const Box wanted = parse_box(slice, shape);
  std::vector<std::pair<Box, Tensor>> parts;
  if (entry.slices().empty()) parts.emplace_back(parse_box("", shape), stored(entry, key));
  for (const pb::CheckpointEntry::Slice& part : entry.slices()) {
    const Box box = box_of(part, shape);
    if (element_count(overlap(box, wanted).sizes) > 0)
      parts.emplace_back(box, stored(entry_for(key_of(key, part), key), key));
  }
  return at_place(message("\"{}\" of the checkpoint", key), [&] { return assemble(dtype, wanted, parts); });
}

}  // namespace nnferry::tensorflow
