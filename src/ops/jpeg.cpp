#include "ops/jpeg.h"

#include "graph/limits.h"

#include <array>
#include <cstdio>

// After <cstdio>, which it needs.
#include <jpeglib.h>
// And this after that.
#include <jerror.h>

namespace nnferry {
namespace {

/// The library has unwind tables, and all that it allocates goes with its decoder.
[[noreturn]] void throw_error(j_common_ptr decoder) {
  std::array<char, JMSG_LENGTH_MAX> text{};
  decoder->err->format_message(decoder, text.data());
  fail("the bytes are not those of a whole JPEG file: {}", text.data());
}

/// Left alone, it would fill the rest of a picture with grey.
void on_message(j_common_ptr decoder, int level) {
  if (level < 0 && decoder->err->msg_code == JWRN_JPEG_EOF) throw_error(decoder);
}

}  // namespace

std::vector<Type> DecodeJpeg::infer(const Operands& in) const {
  require(in[0].dtype == DataType::String && in[0].rank() == 0, "it takes one string, not {}", in[0]);
  require(channels == 0 || channels == 1 || channels == 3, "it gives 1 or 3 channels, not {}", channels);
  require(ratio == 1 || ratio == 2 || ratio == 4 || ratio == 8, "it cannot shrink a picture by {}", ratio);
  return {{{DataType::UInt8}, to_dims({kOpen, kOpen, channels == 0 ? kOpen : channels})}};
}

std::vector<Tensor> DecodeJpeg::results(Inputs in) const {
  jpeg_error_mgr errors{};
  jpeg_decompress_struct decoder{};
  decoder.err = jpeg_std_error(&errors);
  errors.error_exit = throw_error;
  errors.emit_message = on_message;
  jpeg_create_decompress(&decoder);
  const std::unique_ptr<jpeg_decompress_struct, void (*)(j_decompress_ptr)> owner(&decoder, jpeg_destroy_decompress);
  const std::string& file = in[0].strings()[0];
  jpeg_mem_src(&decoder, reinterpret_cast<const unsigned char*>(file.data()), file.size());
  jpeg_read_header(&decoder, TRUE);
  if (decoder.num_components > 3) refuse("pictures in CMYK are not supported");
  require(int64_t{decoder.image_height} * decoder.image_width <= limit(Limit::Pixels), "the picture is {}",
          past(Limit::Pixels));
  decoder.out_color_space = (channels == 0 ? decoder.num_components : channels) == 1 ? JCS_GRAYSCALE : JCS_RGB;
  decoder.scale_num = 1;
  decoder.scale_denom = ratio;
  decoder.do_fancy_upsampling = smooth_colours ? TRUE : FALSE;
  decoder.dct_method = accurate ? JDCT_ISLOW : JDCT_IFAST;
  jpeg_start_decompress(&decoder);
  const Tensor pixels(DataType::UInt8, {decoder.output_height, decoder.output_width, decoder.output_components});
  while (decoder.output_scanline < decoder.output_height) {
    uint8_t* row = &pixels.values<uint8_t>()[decoder.output_scanline * pixels.shape()[1] * pixels.shape()[2]];
    jpeg_read_scanlines(&decoder, &row, 1);
  }
  return {pixels};
}

}  // namespace nnferry
