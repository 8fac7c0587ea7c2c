#include "data/atomic_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "graph/message.h"

namespace nnferry {
namespace {

constexpr const char* kOpenFiles = "/proc/self/fd";

/// A file without a name vanishes even if the process is killed. Null where the system has no such files.
FILE* open_nameless(const std::filesystem::path& folder) {
  if (access(kOpenFiles, X_OK) != 0) return nullptr;
  const int descriptor = open(folder.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, DEFFILEMODE);
  return descriptor < 0 ? nullptr : fdopen(descriptor, "w+b");
}

}  // namespace

AtomicFile::AtomicFile(const std::filesystem::path& path, const std::filesystem::path& shown)
    : shown_(shown.empty() ? path : shown), target_(path) {
  struct stat old {};
  const bool replaces = stat(path.c_str(), &old) == 0;
  require(path.has_filename() && (!replaces || S_ISREG(old.st_mode)),
          "{}: it is a folder or a device; name a regular file to write", path);
  if (replaces) target_ = std::filesystem::canonical(path);  // a link stays a link
  file_.reset(open_nameless(target_.has_parent_path() ? target_.parent_path() : "."));
  if (file_ == nullptr) file_.reset(std::fopen(staged().c_str(), "w+bxe"));
  expect(file_ != nullptr);
  if (replaces) fchmod(fileno(file_.get()), old.st_mode & ACCESSPERMS);
}

void AtomicFile::write(std::string_view bytes) {
  expect(bytes.empty() || std::fwrite(bytes.data(), 1, bytes.size(), file_.get()) == bytes.size());
  size_ += bytes.size();
}

void AtomicFile::start_saving() {
  expect(std::fflush(file_.get()) == 0);
  sync_file_range(fileno(file_.get()), 0, 0, SYNC_FILE_RANGE_WRITE);  // a hint: `commit` learns of any failure
}

void AtomicFile::save() { expect(std::fflush(file_.get()) == 0 && fsync(fileno(file_.get())) == 0); }

Buffer AtomicFile::contents() const {
  if (size_ == 0) return {};
  void* start = mmap(nullptr, size_, PROT_READ, MAP_SHARED | MAP_POPULATE, fileno(file_.get()), 0);
  expect(start != MAP_FAILED);
  return {start, size_, std::shared_ptr<void>(start, [size = size_](void* memory) { munmap(memory, size); })};
}

void AtomicFile::commit() {
  save();
  if (!staging_) {
    if (link_to(target_)) return;
    expect(errno == EEXIST && link_to(staged()));  // only a rename replaces a file
  }
  expect(std::rename(staged().c_str(), target_.c_str()) == 0);
  staging_.reset();
}

std::filesystem::path AtomicFile::staged() {
  if (!staging_) staging_.emplace(target_, shown_);
  return staging_->path() / "file";
}

bool AtomicFile::link_to(const std::filesystem::path& path) const {
  const std::string self = message("{}/{}", kOpenFiles, fileno(file_.get()));
  return linkat(AT_FDCWD, self.c_str(), AT_FDCWD, path.c_str(), AT_SYMLINK_FOLLOW) == 0;
}

void AtomicFile::expect(bool succeeded) const {
  if (!succeeded) fail_to_write(shown_, errno);
}

}  // namespace nnferry
