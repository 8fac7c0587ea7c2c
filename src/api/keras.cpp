#include "api/keras.h"

#include "graph/message.h"

namespace nnferry {
namespace {

std::string python_literal(const std::string& text) {
  std::string literal = "\"";
  for (const unsigned char c : text) {
    literal += c < ' ' || c == '"' || c == '\\' ? message("\\{}{}{}", c / 64, c / 8 % 8, c % 8)
                                                : std::string(1, static_cast<char>(c));
  }
  return literal + '"';
}

}  // namespace

void refuse_keras_file(const std::filesystem::path& path, std::string_view bytes) {
  const bool is_archive = bytes.starts_with("PK\3\4") && bytes.rfind("model.weights.") != std::string_view::npos;
  if (!is_archive && !bytes.starts_with("\x89HDF")) return;
  const std::filesystem::path folder = path.parent_path() / (path.stem().string() + "_saved_model");
  refuse(
      "{}: Keras files are not read, but SavedModels are. This line of Python exports the model as one:\n"
      "  import keras; keras.models.load_model({}, compile=False).export({})",
      path, python_literal(path.string()), python_literal(folder.string()));
}

}  // namespace nnferry
