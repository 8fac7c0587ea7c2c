#include "formats/external_data.h"

#include <sys/stat.h>

#include <charconv>

#include "formats/model_folder.h"
#include "graph/input_file.h"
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
  if (const auto known = by_location_.find(location); known != by_location_.end()) return known->second;
  const std::filesystem::path path = at_place("its external data", [&] { return path_inside(folder_, location); });
  struct stat found {};
  stat(path.c_str(), &found);  // reading reports a failure
  const auto [file, is_new] = files_.try_emplace({found.st_dev, found.st_ino});
  if (is_new) {
    file->second = Buffer::read(path);
    const std::string_view content = file->second.text();
    at_place(location, [&] { expect_no_stand_in(content); });
  } else {
    InputFile::announce_alias(path, file->second);
  }
  return by_location_[location] = file->second;
}

}  // namespace nnferry
