#include "nnferry/buffer.h"

#include <sys/mman.h>

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <system_error>
#include <utility>

#include "graph/message.h"
#include "nnferry/host.h"

namespace nnferry {
namespace {

constexpr size_t kHugePage = size_t{2} << 20;
constexpr size_t kLargest = size_t{1} << 46;

std::atomic<size_t> owned_bytes = 0;
thread_local FileWatch* innermost_watch = nullptr;

/// Counts `size` bytes as allocated until the last owner lets go.
template <class Release>
std::shared_ptr<void> counted(void* memory, size_t size, Release release) {
  owned_bytes.fetch_add(size, std::memory_order_relaxed);
  return {memory, [size, release](void* owned) {
            release(owned);
            owned_bytes.fetch_sub(size, std::memory_order_relaxed);
          }};
}

/// Faulting memory in costs more than filling it, and far less in huge pages.
Buffer allocate_huge(size_t size) {
  const size_t mapped = size + 2 * kHugePage;
  void* start = mmap(nullptr, mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  require(start != MAP_FAILED, "out of memory: cannot allocate {} bytes", size);
  const std::shared_ptr<void> owner = counted(start, size, [mapped](void* memory) { munmap(memory, mapped); });
  void* aligned = start;
  size_t space = mapped;
  std::align(kHugePage, size, aligned, space);
  // A last page that would be mostly unused stays in small pages.
  madvise(aligned, (size + kHugePage * 3 / 4) / kHugePage * kHugePage, MADV_HUGEPAGE);
  return {aligned, size, owner};
}

}  // namespace

size_t allocated_bytes() { return owned_bytes.load(std::memory_order_relaxed); }

FileWatch::FileWatch(BeforeRead before_read, AfterRead after_read)
    : before_read_(std::move(before_read)),
      after_read_(std::move(after_read)),
      outer_(std::exchange(innermost_watch, this)) {}

FileWatch::~FileWatch() { innermost_watch = outer_; }

void FileWatch::announce(const std::filesystem::path& path) {
  for (const FileWatch* watch = innermost_watch; watch != nullptr; watch = watch->outer_) watch->before_read_(path);
}

void FileWatch::show(const std::filesystem::path& path, const Buffer& bytes) {
  for (const FileWatch* watch = innermost_watch; watch != nullptr; watch = watch->outer_) {
    if (watch->after_read_) watch->after_read_(path, bytes);
  }
}

Buffer::Buffer(void* data, size_t size, const std::shared_ptr<void>& owner)
    : data_(owner, static_cast<std::byte*>(data)), size_(size) {}

Buffer Buffer::allocate(size_t size) {
  require(size <= kLargest, "out of memory: cannot allocate {} bytes", size);
  if (size >= kHugePage) return allocate_huge(size);
  void* data = nullptr;
  require(posix_memalign(&data, kAlignment, std::max<size_t>(size, 1)) == 0, "out of memory");
  return {data, size, counted(data, size, [](void* memory) { std::free(memory); })};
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
  auto* text = new std::string(std::move(bytes));
  return {text->data(), text->size(),
          counted(text, text->size(), [](void* owned) { delete static_cast<std::string*>(owned); })};
}

Buffer Buffer::read(const std::filesystem::path& path) {
  FileWatch::announce(path);
  std::error_code error;
  const size_t size = std::filesystem::file_size(path, error);
  require(!error, "{}: {}; check the path", path, error.message());
  const std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen(path.c_str(), "rbe"), std::fclose);
  if (!file) fail("{}: {}", path, std::generic_category().message(errno));
  Buffer buffer = allocate(size);
  require(std::fread(buffer.data(), 1, size, file.get()) == size, "{}: the file changed while it was read", path);
  FileWatch::show(path, buffer);
  return buffer;
}

Buffer Buffer::slice(size_t offset, size_t size) const {
  require(offset <= size_ && size <= size_ - offset, "{} bytes at offset {} lie outside the {} that there are", size,
          offset, size_);
  return {data() + offset, size, data_};
}

}  // namespace nnferry
