// The bytes of a Network Binary Graph.
//
// libnbg_parser is built from this too, for boards. So it allocates nothing, throws nothing, and needs neither the rest
// of the library nor a C++ runtime.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace nnferry::nbg {

inline constexpr std::string_view kMagic = "VPMN";

/// A text field: 64 bytes in the file, of which none need be NUL.
struct Name {
  std::array<char, 65> letters{};

  std::string_view view() const { return letters.data(); }
};

struct Header {
  uint32_t version = 0, target = 0;
  Name name;
  uint32_t layer_count = 0, operation_count = 0, input_count = 0, output_count = 0;
  uint32_t pool_bytes = 0, axi_sram_bytes = 0, vip_sram_bytes = 0;

  /// Older files state no names of inputs and outputs.
  bool names_ports() const { return version >= 0x10004; }
  /// Older files state neither VIP SRAM nor the uids of layers.
  bool has_uids() const { return version >= 0x10008; }
};

enum class QuantizationKind : uint32_t { None = 0, DynamicFixedPoint = 1, Affine = 2 };

/// An input or output, as stored: the fields of another kind of quantisation hold junk.
struct PortRecord {
  uint32_t rank = 0;
  std::array<uint32_t, 6> sizes{};  ///< Innermost first.
  uint32_t element_format = 0, buffer_type = 0;
  QuantizationKind quantization = QuantizationKind::None;
  int32_t fixed_point_position = 0;
  float scale = 0;
  int32_t zero_point = 0;
  Name name;
};

struct Layer {
  static constexpr uint32_t kNoUid = 0xFFFFFFFF;

  Name kernel;            ///< Such as "ConvolutionReluPoolingLayer2".
  uint32_t uid = kNoUid;  ///< The exporter's number for the node that it came from.
};

/// One command for one hardware unit, or a marker for the start or the end of the network.
struct Operation {
  uint32_t unit = 0;
  uint32_t layer = 0;  ///< By its position.

  bool is_marker() const { return unit == 0xFFFF || unit == 0xFFFE; }
};

enum class Fault { None, NoMagic, UnknownVersion, Truncated, CountPastTable, RankPastLimit };

/// A view of a file, whose bytes the caller keeps alive. With a fault, only the header may be read; without one, any
/// record whose index is below the header's count.
class Binary {
 public:
  explicit Binary(std::string_view bytes);

  Fault fault() const { return fault_; }
  const Header& header() const { return header_; }
  /// Where the last section ends. The file has no field for its length, and some vendors append text.
  uint64_t end() const { return end_; }

  PortRecord input(uint32_t index) const { return port(inputs_.record(index)); }
  PortRecord output(uint32_t index) const { return port(outputs_.record(index)); }
  Layer layer(uint32_t index) const;
  Operation operation(uint32_t index) const;

 private:
  struct Table {
    const char* start = nullptr;
    size_t record_size = 0;

    const char* record(uint32_t index) const { return start + index * record_size; }
  };

  Fault read(std::string_view bytes);
  Fault check_ranks() const;
  PortRecord port(const char* record) const;

  Header header_;
  Table inputs_, outputs_, layers_, operations_;
  uint64_t end_ = 0;
  Fault fault_ = Fault::None;
};

}  // namespace nnferry::nbg
