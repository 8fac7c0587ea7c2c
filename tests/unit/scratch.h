// Files for tests of the API.
#pragma once

#include <gmock/gmock.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>

#include "nnferry/error.h"

namespace nnferry {

inline std::filesystem::path demo_file(const std::string& name) {
  return std::filesystem::path(NNFERRY_SOURCE_DIR) / "demo" / name;
}

template <class Kind = Error>
auto FailsWith(const std::string& part) {
  return testing::ThrowsMessage<Kind>(testing::HasSubstr(part));
}

/// A test with an empty folder of its own.
class ScratchTest : public testing::Test {
 protected:
  ScratchTest() {
    std::string pattern = testing::TempDir() + "nnferry-XXXXXX";
    folder = mkdtemp(pattern.data());
  }
  ~ScratchTest() override { std::filesystem::remove_all(folder); }

  std::filesystem::path put(const std::string& name, std::string_view content) const {
    std::ofstream(folder / name, std::ios::binary) << content;
    return folder / name;
  }

  std::vector<std::string> listing() const {
    std::vector<std::string> names;
    for (const auto& entry : std::filesystem::directory_iterator(folder)) names.push_back(entry.path().filename());
    return names;
  }

  std::filesystem::path folder;
};

}  // namespace nnferry
