#include "nnferry/samples.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "graph/message.h"

namespace nnferry {
namespace {

namespace fs = std::filesystem;

/// `above` has the folders that lead to this one, and `prefix` is its path within the first.
void collect(const fs::path& folder, const std::string& prefix, std::vector<fs::path> above,
             std::vector<std::string>& files) {
  if (std::ranges::any_of(above, [&](const fs::path& outer) { return fs::equivalent(outer, folder); })) return;
  above.push_back(folder);
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    const std::string name = entry.path().filename();
    if (name.starts_with('.')) continue;
    std::error_code broken;  // such a link is listed, so that reading it reports it
    if (entry.is_directory(broken)) {
      collect(entry.path(), prefix + name + '/', above, files);
    } else if (entry.is_regular_file(broken) || broken) {
      files.push_back(prefix + name);
    }
  }
}

}  // namespace

std::vector<std::string> list_files(const fs::path& folder) {
  std::vector<std::string> files;
  try {
    collect(folder, "", {}, files);
  } catch (const fs::filesystem_error& error) {
    fail("cannot read the folder {}: {}", error.path1().empty() ? folder : error.path1(), error.code().message());
  }
  std::ranges::sort(files);
  return files;
}

bool is_named_like_a_sample(const fs::path& file) {
  constexpr std::array kExtensions{".npy", ".npz", ".png", ".jpg", ".jpeg", ".bmp", ".gif", ".wav"};
  std::string extension = file.extension();
  std::ranges::transform(extension, extension.begin(), [](unsigned char c) { return std::tolower(c); });
  return std::ranges::find(kExtensions, extension) != kExtensions.end();
}

}  // namespace nnferry
