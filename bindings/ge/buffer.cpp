#include <graph/buffer.h>

#include <algorithm>
#include <new>

namespace ge {

Buffer::Buffer() : Buffer(0) {}
Buffer::Buffer(const Buffer& other) = default;
Buffer& Buffer::operator=(const Buffer& other) = default;

Buffer::Buffer(std::size_t size, std::uint8_t value) {
  try {
    bytes_ = std::make_shared<std::string>(size, static_cast<char>(value));
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): GE's callers test GetData for it
  }
}

Buffer Buffer::CopyFrom(const std::uint8_t* data, std::size_t size) {
  Buffer copy(data == nullptr ? 0 : size);
  std::copy_n(data, copy.GetSize(), copy.GetData());
  return copy;
}

const std::uint8_t* Buffer::GetData() const {
  return bytes_ ? reinterpret_cast<const std::uint8_t*>(bytes_->data()) : nullptr;
}

std::uint8_t* Buffer::GetData() { return GetSize() > 0 ? reinterpret_cast<std::uint8_t*>(bytes_->data()) : nullptr; }

std::size_t Buffer::GetSize() const { return bytes_ ? bytes_->size() : 0; }

void Buffer::ClearBuffer() {
  if (bytes_) bytes_->clear();
}

}  // namespace ge
