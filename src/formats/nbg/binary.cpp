#include "formats/nbg/binary.h"

#include <algorithm>
#include <bit>
#include <cstring>

namespace nnferry::nbg {
namespace {

constexpr uint32_t kNewestSeen = 0x10020, kNewestAccepted = 0x1FFFF;
constexpr size_t kWord = 4, kNameSize = 64, kLeastOperationSize = 24;

/// Reads little-endian fields in turn, byte by byte, since the caller's buffer may have any alignment.
class Cursor {
 public:
  explicit Cursor(const char* at) : at_(at) {}

  uint32_t word() {
    uint32_t value = 0;
    for (size_t i = 0; i < kWord; ++i) value |= uint32_t{static_cast<uint8_t>(*at_++)} << (8 * i);
    return value;
  }
  Name name() {
    Name name;
    std::memcpy(name.letters.data(), at_, kNameSize);
    skip(kNameSize);
    return name;
  }
  void skip(size_t bytes) { at_ += bytes; }

 private:
  const char* at_;
};

/// What differs from version to version.
struct Layout {
  size_t feature_bytes, section_count, size_slots, port_bytes, layer_bytes, header_bytes;

  explicit Layout(const Header& header)
      : feature_bytes(header.version >= 0x10003 ? 256 : 0),
        section_count(sections_of(header.version)),
        size_slots(header.version >= 0x1000B ? 6 : 4),
        port_bytes((size_slots + 7) * kWord + (header.names_ports() ? kNameSize : 0)),
        layer_bytes(kNameSize + (header.has_uids() ? 3 : 2) * kWord),
        header_bytes((header.has_uids() ? 120 : 112) + feature_bytes + section_count * 2 * kWord) {}

  static size_t sections_of(uint32_t version) {
    struct Step {
      uint32_t version, sections;
    };
    for (const Step step :
         {Step{0x10020, 34}, {0x1001E, 27}, {0x10014, 18}, {0x1000F, 17}, {0x1000E, 16}, {0x1000C, 15}}) {
      if (version >= step.version) return step.sections;
    }
    return 12;
  }
};

struct Section {
  uint64_t offset = 0, size = 0;
};

/// All that follows the version, up to the list of sections.
void read_header(Cursor& in, const Layout& layout, Header& header) {
  header.target = in.word();
  header.name = in.name();
  header.layer_count = in.word();
  header.operation_count = in.word();
  header.input_count = in.word();
  header.output_count = in.word();
  in.skip(layout.feature_bytes);
  header.pool_bytes = in.word();
  in.skip(3 * kWord);  // the pool's alignment and address, and the address of the AXI SRAM
  header.axi_sram_bytes = in.word();
  if (!header.has_uids()) return;
  in.skip(kWord);
  header.vip_sram_bytes = in.word();
}

}  // namespace

Binary::Binary(std::string_view bytes) {
  fault_ = read(bytes);
  if (fault_ == Fault::None) fault_ = check_ranks();
}

Fault Binary::read(std::string_view bytes) {
  if (bytes.size() < kWord || std::memcmp(bytes.data(), kMagic.data(), kWord) != 0) return Fault::NoMagic;
  if (bytes.size() < 2 * kWord) return Fault::Truncated;
  Cursor in(bytes.data() + kWord);
  header_.version = in.word();
  if (header_.version > kNewestAccepted) return Fault::UnknownVersion;
  const Layout layout(header_);
  end_ = layout.header_bytes;
  if (end_ > bytes.size()) return Fault::Truncated;
  read_header(in, layout, header_);

  std::array<Section, 4> tables;
  for (size_t i = 0; i < layout.section_count; ++i) {
    const Section section{in.word(), in.word()};
    if (section.size == 0) continue;  // its offset may be anything
    end_ = std::max(end_, section.offset + section.size);
    if (i < tables.size()) tables[i] = section;
  }
  if (end_ > bytes.size()) return Fault::Truncated;

  // In a version that nobody has seen, only a table that its records fill exactly shows that they have not grown.
  const bool unseen = header_.version > kNewestSeen;
  Fault fault = Fault::None;
  const auto table = [&](Section section, uint64_t count, size_t record_size) {
    const uint64_t needed = count * record_size;
    if (needed > section.size || (unseen && needed != section.size)) {
      fault = unseen ? Fault::UnknownVersion : Fault::CountPastTable;
    }
    return Table{bytes.data() + section.offset, record_size};
  };
  inputs_ = table(tables[0], header_.input_count, layout.port_bytes);
  outputs_ = table(tables[1], header_.output_count, layout.port_bytes);
  layers_ = table(tables[2], header_.layer_count, layout.layer_bytes);
  // Operations grew at versions that are not known exactly, so the table has to tell their size.
  const size_t operation_bytes = tables[3].size / std::max(header_.operation_count, 1U);
  operations_ = table(tables[3], header_.operation_count, std::max(operation_bytes, kLeastOperationSize));
  return fault;
}

Fault Binary::check_ranks() const {
  const size_t slots = Layout(header_).size_slots;
  for (uint32_t i = 0; i < header_.input_count; ++i) {
    if (input(i).rank > slots) return Fault::RankPastLimit;
  }
  for (uint32_t i = 0; i < header_.output_count; ++i) {
    if (output(i).rank > slots) return Fault::RankPastLimit;
  }
  return Fault::None;
}

PortRecord Binary::port(const char* record) const {
  Cursor in(record);
  PortRecord port{.rank = in.word()};
  for (size_t i = 0, slots = Layout(header_).size_slots; i < slots; ++i) port.sizes[i] = in.word();
  port.element_format = in.word();
  port.buffer_type = in.word();
  port.quantization = QuantizationKind{in.word()};
  port.fixed_point_position = std::bit_cast<int32_t>(in.word());
  port.scale = std::bit_cast<float>(in.word());
  port.zero_point = std::bit_cast<int32_t>(in.word());
  if (header_.names_ports()) port.name = in.name();
  return port;
}

Layer Binary::layer(uint32_t index) const {
  Cursor in(layers_.record(index));
  Layer layer{in.name()};
  in.skip(2 * kWord);  // an id that nothing refers to, and a count of operations that is often too low
  if (header_.has_uids()) layer.uid = in.word();
  return layer;
}

Operation Binary::operation(uint32_t index) const {
  Cursor in(operations_.record(index));
  const uint32_t unit = in.word();
  in.skip(kWord);  // its place among the commands of that unit
  return {unit, in.word()};
}

}  // namespace nnferry::nbg
