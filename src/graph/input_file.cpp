#include "graph/input_file.h"

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "graph/message.h"
#include "nnferry/host.h"

namespace nnferry {

InputFile::InputFile(std::filesystem::path path) : path_(std::move(path)) {
  FileWatch::announce(path_);
  std::error_code error;
  size_ = std::filesystem::file_size(path_, error);
  require(!error, "{}: {}; check the path", path_, error.message());
  file_.reset(std::fopen(path_.c_str(), "rbe"));
  if (!file_) fail("{}: {}", path_, std::generic_category().message(errno));
  if (!FileWatch::wants_bytes()) return;
  shown_ = read(0, size_);
  FileWatch::show(path_, *shown_);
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
