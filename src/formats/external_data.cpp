#include "formats/external_data.h"

#include <charconv>

#include "graph/message.h"
#include "graph/stand_in.h"

namespace nnferry {
namespace {

size_t number(const std::map<std::string, std::string>& entries, const std::string& key, size_t absent) {
  const auto found = entries.find(key);
  if (found == entries.end()) return absent;
  const std::string& text = found->second;
  size_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  require(error == std::errc() && end == text.data() + text.size(), "its external data has the {} \"{}\"", key, text);
  return value;
}

}  // namespace

Buffer ExternalData::read(const std::map<std::string, std::string>& entries, size_t size) {
  if (folder_.empty()) refuse("external data needs a model that is loaded from a file");
  require(entries.contains("location"), "its external data has no location");
  const size_t length = number(entries, "length", size), offset = number(entries, "offset", 0);
  require(length == size, "its external data has {} bytes, where its shape needs {}", length, size);
  const std::string& location = entries.at("location");
  const Buffer& bytes = file(location);
  require(offset <= bytes.size() && size <= bytes.size() - offset, "{} is truncated; fetch or export it again",
          location);
  return bytes.slice(offset, size);
}

const Buffer& ExternalData::file(const std::string& location) {
  namespace fs = std::filesystem;
  std::error_code error;
  const fs::path root = fs::canonical(folder_, error);
  require(!error, "{}: {}", folder_, error.message());
  const fs::path path = fs::canonical(root / location, error);
  require(!error, "its external data {} cannot be found; put that file beside the model", location);
  const fs::path inner = path.lexically_relative(root);
  require(!inner.empty() && *inner.begin() != "..",
          "its external data {} lies outside the model's folder; copy both files into one folder", location);
  if (const auto known = files_.find(path); known != files_.end()) return known->second;
  const Buffer bytes = Buffer::read(path);
  at_place(location, [&] { expect_no_stand_in(bytes.text()); });
  return files_[path] = bytes;
}

}  // namespace nnferry
