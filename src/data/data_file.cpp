#include "data/data_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>

#include "graph/message.h"

namespace nnferry {
namespace {

namespace fs = std::filesystem;

fs::path folder_of(const fs::path& file) { return file.has_parent_path() ? file.parent_path() : "."; }

bool move_unless_taken(const fs::path& from, const fs::path& to) {
  if (renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), RENAME_NOREPLACE) == 0) return true;
  // Network file systems lack the flag.
  return (errno == EINVAL || errno == ENOSYS) && access(to.c_str(), F_OK) != 0 &&
         std::rename(from.c_str(), to.c_str()) == 0;
}

}  // namespace

fs::path DataFile::folder() const { return staging_ ? staging_->path() : folder_of(model_); }

std::string DataFile::open() {
  std::error_code absent;
  const fs::path real = fs::canonical(model_, absent);
  require(absent || equivalent(real.parent_path(), folder_of(model_), absent),
          "{} is a link into another folder, and its weights cannot lie beside both; name a new file, or {}", model_,
          real);
  path_ = message("{}.data", model_);
  staging_.emplace(path_, path_);
  for (int i = 2; exists(symlink_status(path_, absent)); ++i) path_ = message("{}.{}.data", model_, i);
  file_.emplace(folder() / path_.filename(), path_);
  return path_.filename();
}

void DataFile::save() {
  if (file_) file_->commit();
}

fs::path DataFile::commit_with(AtomicFile& model) {
  if (!file_) {
    model.commit();
    return {};
  }
  model.save();  // first, so that the two follow each other at once
  if (!move_unless_taken(folder() / path_.filename(), path_)) {
    const int error = errno;
    require(error != EEXIST, "{}: another program has made this file meanwhile; convert again", path_);
    fail_to_write(path_, error);
  }
  try {
    model.commit();
  } catch (const Error&) {
    unlink(path_.c_str());
    throw;
  }
  return path_;
}

}  // namespace nnferry
