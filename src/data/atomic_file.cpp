#include "data/atomic_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <random>
#include <system_error>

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

AtomicFile::AtomicFile(const std::filesystem::path& path) : shown_(path), target_(path) {
  struct stat old {};
  const bool replaces = stat(path.c_str(), &old) == 0;
  require(path.has_filename() && (!replaces || S_ISREG(old.st_mode)),
          "{}: it is a folder or a device; name a regular file to write", path);
  if (replaces) target_ = std::filesystem::canonical(path);  // a link stays a link
  temporary_ = target_.parent_path() / message(".nnferry-{}-{:x}.tmp", getpid(), std::random_device()());
  file_.reset(open_nameless(target_.has_parent_path() ? target_.parent_path() : "."));
  if (file_ == nullptr) {
    file_.reset(std::fopen(temporary_.c_str(), "w+bxe"));
    has_temporary_name_ = file_ != nullptr;
  }
  expect(file_ != nullptr);
  if (replaces) fchmod(fileno(file_.get()), old.st_mode & ACCESSPERMS);
}

AtomicFile::~AtomicFile() {
  if (has_temporary_name_) unlink(temporary_.c_str());
}

void AtomicFile::write(std::string_view bytes) {
  expect(bytes.empty() || std::fwrite(bytes.data(), 1, bytes.size(), file_.get()) == bytes.size());
  size_ += bytes.size();
}

void AtomicFile::start_saving() {
  expect(std::fflush(file_.get()) == 0);
  sync_file_range(fileno(file_.get()), 0, 0, SYNC_FILE_RANGE_WRITE);  // a hint: `commit` learns of any failure
}

Buffer AtomicFile::contents() const {
  if (size_ == 0) return {};
  void* start = mmap(nullptr, size_, PROT_READ, MAP_SHARED | MAP_POPULATE, fileno(file_.get()), 0);
  expect(start != MAP_FAILED);
  return {start, size_, std::shared_ptr<void>(start, [size = size_](void* memory) { munmap(memory, size); })};
}

void AtomicFile::commit() {
  expect(std::fflush(file_.get()) == 0 && fsync(fileno(file_.get())) == 0);
  if (!has_temporary_name_) {
    const std::string self = message("{}/{}", kOpenFiles, fileno(file_.get()));
    expect(linkat(AT_FDCWD, self.c_str(), AT_FDCWD, temporary_.c_str(), AT_SYMLINK_FOLLOW) == 0);
    has_temporary_name_ = true;
  }
  expect(std::rename(temporary_.c_str(), target_.c_str()) == 0);
  has_temporary_name_ = false;
}

void AtomicFile::expect(bool succeeded) const {
  if (succeeded) return;
  fail("cannot write {}: {}; check that its folder exists, may be written and has room", shown_,
       std::generic_category().message(errno));
}

}  // namespace nnferry
