// Memory comes from malloc, so that C programs can link this without a C++ runtime.
#pragma GCC visibility push(default)
#include "nbg_parser.h"
#pragma GCC visibility pop

#include <cstdlib>
#include <cstring>
#include <new>

#include "formats/nbg/binary.h"

using nnferry::nbg::Binary;
using nnferry::nbg::Fault;
using nnferry::nbg::Header;
using nnferry::nbg::PortRecord;

/// All that can be queried, and none of the weights.
struct nbg_parser_data_t {
  Header header;
  PortRecord* ports;  ///< The inputs, and then the outputs.
};

namespace {

/// The caller's room for a property.
struct Answer {
  void* value;
  nbg_uint32_t room;

  bool has_room() const { return value != nullptr && room > 0; }

  nbg_status_e bytes(const void* data, size_t size) const {
    if (size > room) return NBG_ERROR_FAILURE;
    std::memcpy(value, data, size);
    return NBG_SUCCESS;
  }
  template <class T>
  nbg_status_e word(const T& number) const {
    static_assert(sizeof number == sizeof(nbg_uint32_t));
    return bytes(&number, sizeof number);
  }
  nbg_status_e text(const char* letters) const { return bytes(letters, std::strlen(letters) + 1); }
  nbg_status_e size_of(const char* letters) const { return word(static_cast<nbg_uint32_t>(std::strlen(letters) + 1)); }
};

nbg_status_e status_of(Fault fault) {
  switch (fault) {
    case Fault::None: return NBG_SUCCESS;
    case Fault::NoMagic: return NBG_ERROR_FAILURE;
    case Fault::UnknownVersion: return NBG_ERROR_NOT_SUPPORT;
    default: return NBG_ERROR_FORMAT;
  }
}

enum class Side { Inputs, Outputs };

nbg_status_e query_port(nbg_parser_data nbg, Side side, nbg_uint32_t index, nbg_uint32_t property, Answer answer) {
  if (nbg == nullptr || !answer.has_room()) return NBG_ERROR_FAILURE;
  const Header& header = nbg->header;
  if (index >= (side == Side::Inputs ? header.input_count : header.output_count)) return NBG_ERROR_INVALID_ARGUMENTS;
  const PortRecord& port = nbg->ports[side == Side::Inputs ? index : header.input_count + index];
  const char* name = header.names_ports() ? port.name.letters.data() : "dummy_name";
  switch (property) {
    case NBG_PARSER_BUFFER_PROP_QUANT_FORMAT: return answer.word(port.quantization);
    case NBG_PARSER_BUFFER_PROP_NUM_OF_DIMENSION: return answer.word(port.rank);
    case NBG_PARSER_BUFFER_PROP_DIMENSIONS: return answer.bytes(port.sizes.data(), port.rank * sizeof(nbg_uint32_t));
    case NBG_PARSER_BUFFER_PROP_DATA_FORMAT: return answer.word(port.element_format);
    case NBG_PARSER_BUFFER_PROP_FIXED_POINT_POS: return answer.word(port.fixed_point_position);
    case NBG_PARSER_BUFFER_PROP_SCALE: return answer.word(port.scale);
    case NBG_PARSER_BUFFER_PROP_ZERO_POINT: return answer.word(port.zero_point);
    case NBG_PARSER_BUFFER_PROP_NAME: return answer.text(name);
    case NBG_PARSER_BUFFER_PROP_DATA_TYPE: return answer.word(port.buffer_type);
    case NBG_PARSER_BUFFER_PROP_NAME_SIZE: return answer.size_of(name);
    default: return NBG_ERROR_INVALID_ARGUMENTS;
  }
}

}  // namespace

nbg_uint32_t nbg_parser_version() { return 0x010102; }

nbg_status_e nbg_parser_init(void* buffer, nbg_uint32_t size, nbg_parser_data* nbg) {
  if (size == 0) return NBG_ERROR_FAILURE;
  if (buffer == nullptr || nbg == nullptr) return NBG_ERROR_INVALID_ARGUMENTS;
  const Binary binary({static_cast<const char*>(buffer), size});
  if (binary.fault() != Fault::None) return status_of(binary.fault());

  const Header& header = binary.header();
  void* handle = std::malloc(sizeof(nbg_parser_data_t));
  // One more than needed, since calloc may answer a request for nothing with null.
  auto* ports = static_cast<PortRecord*>(std::calloc(header.input_count + header.output_count + 1, sizeof(PortRecord)));
  if (handle == nullptr || ports == nullptr) {
    std::free(handle);
    std::free(ports);
    return NBG_ERROR_OUT_OF_MEMORY;
  }
  for (uint32_t i = 0; i < header.input_count; ++i) ports[i] = binary.input(i);
  for (uint32_t i = 0; i < header.output_count; ++i) ports[header.input_count + i] = binary.output(i);
  *nbg = new (handle) nbg_parser_data_t{header, ports};
  return NBG_SUCCESS;
}

nbg_status_e nbg_parser_query_input(nbg_parser_data nbg, nbg_uint32_t index, nbg_uint32_t property, void* value,
                                    nbg_uint32_t size) {
  return query_port(nbg, Side::Inputs, index, property, {value, size});
}

nbg_status_e nbg_parser_query_output(nbg_parser_data nbg, nbg_uint32_t index, nbg_uint32_t property, void* value,
                                     nbg_uint32_t size) {
  return query_port(nbg, Side::Outputs, index, property, {value, size});
}

nbg_status_e nbg_parser_query_network(nbg_parser_data nbg, nbg_uint32_t property, void* value, nbg_uint32_t size) {
  const Answer answer{value, size};
  if (nbg == nullptr || !answer.has_room()) return NBG_ERROR_FAILURE;
  const Header& header = nbg->header;
  switch (property) {
    case NBG_PARSER_NETWORK_NAME: return answer.text(header.name.letters.data());
    case NBG_PARSER_NETWORK_INPUT_COUNT: return answer.word(header.input_count);
    case NBG_PARSER_NETWORK_OUTPUT_COUNT: return answer.word(header.output_count);
    case NBG_PARSER_NETWORK_CID: return answer.word(header.target);
    case NBG_PARSER_NETWORK_NAME_SIZE: return answer.size_of(header.name.letters.data());
    default: return NBG_ERROR_INVALID_ARGUMENTS;
  }
}

nbg_status_e nbg_parser_destroy(nbg_parser_data nbg) {
  if (nbg != nullptr) std::free(nbg->ports);
  std::free(nbg);
  return NBG_SUCCESS;
}
