#include "formats/model_folder.h"

#include <algorithm>

#include "graph/message.h"

namespace nnferry {
namespace {

namespace fs = std::filesystem;

bool is_within(const fs::path& folder, const fs::path& file) {
  return std::ranges::mismatch(folder, file).in1 == folder.end();
}

/// Hugging Face's cache has links in REPOSITORY/snapshots/REVISION, which lead to files in REPOSITORY/blobs. Those may
/// be links again, into a store that all repositories share. Both paths are canonical.
bool is_cached_blob(const fs::path& folder, const fs::path& file) {
  for (fs::path above = folder.parent_path(); above.has_relative_path(); above = above.parent_path()) {
    if (above.filename() != "snapshots") continue;
    const fs::path repository = above.parent_path(), store = repository.parent_path() / "blobs";
    if (file.parent_path() == repository / "blobs") return true;
    std::error_code absent;
    if (file.parent_path().parent_path() == store && exists(store / ".huggingface-shared-blobs", absent)) return true;
  }
  return false;
}

}  // namespace

fs::path path_inside(const fs::path& folder, const std::string& name) {
  require(!name.empty() && name.find('\0') == std::string::npos, "the name of one of its files is damaged");
  const fs::path inner(name);
  require(inner.is_relative() && std::ranges::count(inner, "..") == 0,
          "{} lies outside the model's folder, and is not opened; export the model with its files beside it", name);
  std::error_code error;
  const fs::path root = fs::canonical(folder, error);
  require(!error, "{}: {}", folder, error.message());
  const fs::path real = fs::canonical(root / inner, error);
  require(!error, "{}: {}; put that file beside the model, or fetch its whole folder", name, error.message());
  require(is_within(root, real) || is_cached_blob(root, real),
          "{} is a link to something outside the model's folder, and is not opened; copy the folder with `cp -rL`",
          name);
  return (root / inner).lexically_normal();
}

}  // namespace nnferry
