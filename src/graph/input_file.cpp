#include "graph/input_file.h"

#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "graph/message.h"
#include "nnferry/host.h"

namespace nnferry {

InputFile::InputFile(std::filesystem::path path) : path_(std::move(path)) {
  FileWatch::announce(path_);
  struct stat found {};
  if (stat(path_.c_str(), &found) != 0) fail("{}: {}; check the path", path_, std::generic_category().message(errno));
  require(!S_ISDIR(found.st_mode), "{}: it is a folder, not a file; check the path", path_);
  require(S_ISREG(found.st_mode), "{}: it is a pipe or a device, and only regular files are read", path_);
  file_.reset(std::fopen(path_.c_str(), "rbe"));
  // Another file may have taken the name meanwhile.
  if (!file_ || fstat(fileno(file_.get()), &found) != 0) fail("{}: {}", path_, std::generic_category().message(errno));
  size_ = found.st_size;
  if (!FileWatch::wants_bytes()) return;
  shown_ = read(0, size_);
  FileWatch::show(path_, *shown_);
}

void InputFile::announce_alias(const std::filesystem::path& path, const Buffer& bytes) {
  FileWatch::announce(path);
  FileWatch::show(path, bytes);
}

Buffer InputFile::read(size_t offset, size_t count) const {
  offset = std::min(offset, size_);
  count = std::min(count, size_ - offset);
  if (shown_) return count == size_ ? *shown_ : Buffer::copy_of(shown_->data() + offset, count);
  Buffer buffer = Buffer::allocate(count);
  const bool is_whole = fseeko(file_.get(), static_cast<off_t>(offset), SEEK_SET) == 0 &&
                        std::fread(buffer.data(), 1, buffer.size(), file_.get()) == buffer.size();
  require(is_whole, "{}: the file changed while it was read", path_);
  return buffer;
}

}  // namespace nnferry
