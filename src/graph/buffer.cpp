#include "nnferry/buffer.h"

#include <sys/mman.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <system_error>

#include "graph/message.h"

namespace nnferry {
namespace {

constexpr size_t kHugePage = size_t{2} << 20;
constexpr size_t kLargest = size_t{1} << 46;

/// Faulting memory in costs more than filling it, and far less in huge pages.
Buffer allocate_huge(size_t size) {
  const size_t mapped = size + 2 * kHugePage;
  void* start = mmap(nullptr, mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  require(start != MAP_FAILED, "out of memory: cannot allocate {} bytes", size);
  const std::shared_ptr<void> owner(start, [mapped](void* memory) { munmap(memory, mapped); });
  void* aligned = start;
  size_t space = mapped;
  std::align(kHugePage, size, aligned, space);
  // A last page that would be mostly unused stays in small pages.
  madvise(aligned, (size + kHugePage * 3 / 4) / kHugePage * kHugePage, MADV_HUGEPAGE);
  return {aligned, size, owner};
}

}  // namespace

Buffer::Buffer(void* data, size_t size, const std::shared_ptr<void>& owner)
    : data_(owner, static_cast<std::byte*>(data)), size_(size) {}

Buffer Buffer::allocate(size_t size) {
  require(size <= kLargest, "out of memory: cannot allocate {} bytes", size);
  if (size >= kHugePage) return allocate_huge(size);
  void* data = nullptr;
  require(posix_memalign(&data, kAlignment, std::max<size_t>(size, 1)) == 0, "out of memory");
  return {data, size, std::shared_ptr<void>(data, std::free)};
}

Buffer Buffer::zeros(size_t size) {
  Buffer buffer = allocate(size);
  if (size < kHugePage) std::memset(buffer.data(), 0, size);  // fresh mappings are zero already
  return buffer;
}

Buffer Buffer::copy_of(const void* data, size_t size) {
  Buffer buffer = allocate(size);
  if (size > 0) std::memcpy(buffer.data(), data, size);
  return buffer;
}

Buffer Buffer::adopt(std::string bytes) {
  const auto owner = std::make_shared<std::string>(std::move(bytes));
  return {owner->data(), owner->size(), owner};
}

Buffer Buffer::read(const std::filesystem::path& path) {
  std::error_code error;
  const size_t size = std::filesystem::file_size(path, error);
  require(!error, "{}: {}; check the path", path, error.message());
  const std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen(path.c_str(), "rbe"), std::fclose);
  if (!file) fail("{}: {}", path, std::generic_category().message(errno));
  Buffer buffer = allocate(size);
  require(std::fread(buffer.data(), 1, size, file.get()) == size, "{}: the file changed while it was read", path);
  return buffer;
}

Buffer Buffer::slice(size_t offset, size_t size) const {
  require(offset <= size_ && size <= size_ - offset, "{} bytes at offset {} lie outside the {} that there are", size,
          offset, size_);
  return {data() + offset, size, data_};
}

}  // namespace nnferry
