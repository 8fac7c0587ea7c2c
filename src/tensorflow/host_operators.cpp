#include "tensorflow/host_operators.h"

#include <algorithm>

#include "data/bitmap.h"
#include "graph/message.h"
#include "graph/type.h"
#include "ops/jpeg.h"

namespace nnferry::tensorflow {
namespace {

const std::string& only_string(const Tensor& tensor) {
  require(tensor.rank() == 0, "the input must be one string, not {}", tensor.shape());
  return tensor.strings()[0];
}

Tensor read_file(const Operation& /*operation*/, std::span<const Tensor> inputs) {
  const std::string& path = only_string(inputs[0]);
  if (std::error_code ignored; !std::filesystem::exists(path, ignored)) {
    throw Failure(Code::NotFound, message("{}: there is no such file", path));
  }
  return Tensor::of_strings({std::string(Buffer::read(path).text())}, {});
}

Tensor decode_picture(const Operation& operation, std::span<const Tensor> inputs) {
  if (operation.output_types[0] != static_cast<int>(DataType::UInt8)) refuse("DecodePng gives only uint8 pixels");
  const int64_t channels = operation.attribute("channels").integers[0];
  require(channels >= 0 && channels <= 4 && channels != 2, "channels must be 0, 1, 3 or 4, not {}", channels);
  if (only_string(inputs[0]).starts_with("\xff\xd8"))
    return Op(DecodeJpeg{channels}).evaluate(inputs);  // as TensorFlow does
  return Bitmap(Buffer::adopt(only_string(inputs[0])), static_cast<int>(channels)).stored();
}

/// As in C, but bytes above 127 stay.
std::string literal_of(std::string_view text) {
  constexpr std::string_view kEscaped = "\n\r\t\"'\\", kLetters = "nrt\"'\\";
  std::string result = "\"";
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (const size_t at = kEscaped.find(c); at != std::string_view::npos) {
      result += {'\\', kLetters[at]};
    } else {
      result += byte < ' ' || byte == 127 ? message("\\{:03o}", byte) : std::string(1, c);
    }
  }
  return result + '"';
}

/// A tensor as text, with only the ends of long axes.
class Summary {
 public:
  Summary(const Tensor& tensor, int64_t ends)
      : tensor_(tensor),
        ends_(ends < 0 ? tensor.size() : ends),
        numbers_(tensor.dtype() == DataType::String
                     ? tensor
                     : tensor.converted(is_float(tensor.dtype()) ? DataType::Float64 : DataType::Int64)) {}

  std::string text(int axis = 0, int64_t outer = 0) const {
    if (axis == tensor_.rank()) return element(outer);
    const int64_t size = tensor_.shape()[axis];
    const std::string gap =
        axis + 1 == tensor_.rank() ? " " : std::string(tensor_.rank() - axis - 1, '\n') + std::string(axis + 1, ' ');
    std::vector<std::string> entries;
    for (int64_t i = 0; i < size; ++i) {
      if (i == ends_ && size - ends_ > ends_) {
        entries.emplace_back("...");
        i = size - ends_;
      }
      if (i < size) entries.push_back(text(axis + 1, outer * size + i));
    }
    return "[" + join(entries, gap) + "]";
  }

 private:
  std::string element(int64_t index) const {
    if (tensor_.dtype() == DataType::String) return literal_of(tensor_.strings()[index]);
    if (tensor_.dtype() == DataType::UInt64) return std::to_string(tensor_.values<uint64_t>()[index]);
    if (!is_float(tensor_.dtype())) return std::to_string(numbers_.values<int64_t>()[index]);
    // Few digits if those give the number back, and otherwise enough.
    const double real = numbers_.values<double>()[index];
    const bool is_double = tensor_.dtype() == DataType::Float64;
    const std::string brief = message("{:.{}g}", real, is_double ? 15 : 6);
    const double read = is_double ? std::strtod(brief.c_str(), nullptr) : std::strtof(brief.c_str(), nullptr);
    return read == real ? brief : message("{:.{}g}", real, is_double ? 17 : 9);
  }

  const Tensor& tensor_;
  const int64_t ends_;
  const Tensor numbers_;
};

Tensor format_string(const Operation& operation, std::span<const Tensor> inputs) {
  const std::string pattern = operation.attribute("template").texts[0],
                    mark = operation.attribute("placeholder").texts[0];
  std::string text;
  size_t start = 0;
  for (const Tensor& input : inputs) {
    const size_t at = pattern.find(mark, start);
    require(at != std::string::npos, "the template has fewer placeholders than the {} inputs", inputs.size());
    text += pattern.substr(start, at - start) + Summary(input, operation.attribute("summarize").integers[0]).text();
    start = at + mark.size();
  }
  require(pattern.find(mark, start) == std::string::npos, "the template has more placeholders than the {} inputs",
          inputs.size());
  return Tensor::of_strings({text + pattern.substr(start)}, {});
}

}  // namespace

HostOperator find_host_operator(std::string_view type) {
  if (type == "ReadFile") return read_file;
  if (type == "DecodePng") return decode_picture;
  return type == "StringFormat" ? format_string : nullptr;
}

}  // namespace nnferry::tensorflow
