#include "data/atomic_folder.h"

#include <fcntl.h>

#include <cerrno>
#include <cstdio>

#include "graph/message.h"

namespace nnferry {
namespace {

/// A link stays a link.
std::filesystem::path real_place(const std::filesystem::path& path) {
  std::error_code error;
  const std::filesystem::path real = std::filesystem::weakly_canonical(std::filesystem::absolute(path, error), error);
  if (error) fail_to_write(path, error.value());
  return real.has_filename() ? real : real.parent_path();
}

}  // namespace

AtomicFolder::AtomicFolder(const std::filesystem::path& path)
    : shown_(path), target_(real_place(path)), staging_(target_, path) {}

void AtomicFolder::commit() {
  std::error_code absent;
  const std::filesystem::file_status old = std::filesystem::status(target_, absent);
  if (std::filesystem::exists(old)) std::filesystem::permissions(path(), old.permissions(), absent);
  if (std::rename(path().c_str(), target_.c_str()) == 0) return;
  if (errno != ENOTEMPTY && errno != EEXIST) fail_to_write(shown_, errno);
  // The old folder then goes with the staging folder.
  if (renameat2(AT_FDCWD, path().c_str(), AT_FDCWD, target_.c_str(), RENAME_EXCHANGE) == 0) return;
  fail("cannot replace {}: {}; remove it first, or name a new folder", shown_, std::generic_category().message(errno));
}

}  // namespace nnferry
