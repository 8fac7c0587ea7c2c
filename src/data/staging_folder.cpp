#include "data/staging_folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <string>
#include <system_error>
#include <utility>

#include "graph/message.h"

namespace nnferry {
namespace {

constexpr const char* kLock = "lock";

/// In a shared folder such as /tmp, anyone may have put something under a name that can be foreseen.
bool is_own_folder(const std::filesystem::path& path) {
  struct stat found {};
  return lstat(path.c_str(), &found) == 0 && S_ISDIR(found.st_mode) && found.st_uid == geteuid();
}

bool is_named(int descriptor, const std::filesystem::path& path) {
  struct stat opened {};
  struct stat named {};
  return fstat(descriptor, &opened) == 0 && stat(path.c_str(), &named) == 0 && opened.st_ino == named.st_ino;
}

}  // namespace

void fail_to_write(const std::filesystem::path& shown, int error) {
  fail("cannot write {}: {}; check that its folder exists, may be written and has room", shown,
       std::generic_category().message(error));
}

StagingFolder::StagingFolder(const std::filesystem::path& target, const std::filesystem::path& shown) {
  constexpr int kMostWriters = 1000;
  const size_t of_name = std::hash<std::string>()(target.filename());  // the name itself may leave no room for more
  for (int writer = 0; lock_ < 0; ++writer) {
    if (writer == kMostWriters) fail_to_write(shown, EBUSY);
    holder_ = target.parent_path() / message(".nnferry-{:x}-{}.tmp", of_name, writer);
    if (!claim(shown) && lock_ >= 0) close(std::exchange(lock_, -1));
  }
  std::error_code ignored;  // what stays makes the next step fail
  std::filesystem::remove_all(path(), ignored);
  if (mkdir(path().c_str(), ACCESSPERMS) == 0) return;
  const int error = errno;
  release();
  fail_to_write(shown, error);
}

StagingFolder::~StagingFolder() { release(); }

bool StagingFolder::claim(const std::filesystem::path& shown) {
  const bool is_new = mkdir(holder_.c_str(), S_IRWXU) == 0;
  if (!is_new && errno != EEXIST) fail_to_write(shown, errno);
  if (!is_new && !is_own_folder(holder_)) return false;
  lock_ = open((holder_ / kLock).c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, S_IRUSR | S_IWUSR);
  if (lock_ < 0) {
    const int error = errno;
    if (!is_new || error == ENOENT) return false;  // another writer has just removed it
    rmdir(holder_.c_str());
    fail_to_write(shown, error);
  }
  // On a file system without locks, a folder is only ever used by the writer that made it.
  if (flock(lock_, LOCK_EX | LOCK_NB) != 0) return errno != EWOULDBLOCK && is_new;
  return is_named(lock_, holder_ / kLock);
}

void StagingFolder::release() {
  std::error_code ignored;
  std::filesystem::remove_all(path(), ignored);
  unlink((holder_ / kLock).c_str());
  close(lock_);
  rmdir(holder_.c_str());
}

}  // namespace nnferry
