#include "data/atomic_folder.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <random>

#include "graph/message.h"

namespace nnferry {

AtomicFolder::AtomicFolder(const std::filesystem::path& path) : shown_(path) {
  std::error_code error;
  target_ = std::filesystem::weakly_canonical(std::filesystem::absolute(path, error), error);  // a link stays a link
  expect(error);
  if (!target_.has_filename()) target_ = target_.parent_path();
  temporary_ = target_.parent_path() / message(".nnferry-{}-{:x}.tmp", getpid(), std::random_device()());
  std::filesystem::create_directory(temporary_, error);
  expect(error);
}

AtomicFolder::~AtomicFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(temporary_, ignored);  // after `commit`, the folder that was replaced
}

void AtomicFolder::commit() {
  std::error_code error;
  const std::filesystem::file_status old = std::filesystem::status(target_, error);
  if (std::filesystem::exists(old)) std::filesystem::permissions(temporary_, old.permissions(), error);
  std::filesystem::rename(temporary_, target_, error);
  if (error == std::errc::directory_not_empty || error == std::errc::file_exists) {
    const bool swapped = renameat2(AT_FDCWD, temporary_.c_str(), AT_FDCWD, target_.c_str(), RENAME_EXCHANGE) == 0;
    require(swapped, "cannot replace {}: {}; remove it first, or name a new folder", shown_,
            std::generic_category().message(errno));
    return;
  }
  expect(error);
}

void AtomicFolder::expect(const std::error_code& error) const {
  require(!error, "cannot write {}: {}; check that the folder around it exists, may be written and has room", shown_,
          error.message());
}

}  // namespace nnferry
