#include "nnferry/buffer.h"

#include <malloc.h>

#include <atomic>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "graph/allowance.h"
#include "graph/arithmetic.h"
#include "graph/input_file.h"
#include "graph/message.h"
#include "graph/page_heap.h"
#include "nnferry/host.h"

namespace nnferry {
namespace {

#ifdef NNFERRY_SANITIZED
constexpr bool kIsSanitized = true;
#else
constexpr bool kIsSanitized = false;
#endif

std::atomic<size_t> owned_bytes = 0;
thread_local FileWatch* innermost_watch = nullptr;

/// Memory of one kind, whose size counts as allocated until the last owner lets go.
template <class Memory>
struct Counted : Memory {
  template <class Source>
  Counted(size_t bytes, Source&& source) : Memory(std::forward<Source>(source)), counted(bytes) {
    owned_bytes.fetch_add(counted, std::memory_order_relaxed);
    Allowance::count(static_cast<int64_t>(counted));
  }
  Counted(const Counted&) = delete;
  ~Counted() {
    owned_bytes.fetch_sub(counted, std::memory_order_relaxed);
    Allowance::count(-static_cast<int64_t>(counted));
  }

  size_t counted;
};

template <class Memory, class Source>
Buffer own(size_t size, Source&& source) {
  Allowance::expect_room_for(static_cast<int64_t>(size));
  const auto owner = std::make_shared<Counted<Memory>>(size, std::forward<Source>(source));
  return {owner->data(), size, owner};
}

class SmallBlock {
 public:
  explicit SmallBlock(size_t size) {
    // By hand, the alignment takes a fraction of the time, but a sanitizer must know where the block ends.
    start_ = kIsSanitized ? memalign(Buffer::kAlignment, size) : std::malloc(size + Buffer::kAlignment);
    require(start_ != nullptr, "out of memory");
  }
  SmallBlock(const SmallBlock&) = delete;
  ~SmallBlock() { std::free(start_); }
  std::byte* data() const {
    return static_cast<std::byte*>(start_) + -reinterpret_cast<uintptr_t>(start_) % Buffer::kAlignment;
  }

 private:
  void* start_;
};

class SharedPages {
 public:
  explicit SharedPages(size_t size)
      : size_(round_up(static_cast<int64_t>(size), Buffer::kAlignment)), data_(PageHeap::shared().take(size_)) {}
  SharedPages(const SharedPages&) = delete;
  ~SharedPages() { PageHeap::shared().give_back(data_, size_); }
  std::byte* data() const { return data_; }

 private:
  size_t size_;
  std::byte* data_;
};

/// The first huge page is taken only where half of it would be used anyway.
bool is_worth_sharing_pages(size_t size) {
  constexpr size_t kSmallest = 4 << 10, kLeastInAll = 1 << 20;
  return !kIsSanitized && size >= kSmallest && allocated_bytes() + size >= kLeastInAll;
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

bool FileWatch::wants_bytes() {
  const FileWatch* watch = innermost_watch;
  while (watch != nullptr && !watch->after_read_) watch = watch->outer_;
  return watch != nullptr;
}

void FileWatch::show(const std::filesystem::path& path, const Buffer& bytes) {
  for (const FileWatch* watch = innermost_watch; watch != nullptr; watch = watch->outer_) {
    if (watch->after_read_) watch->after_read_(path, bytes);
  }
}

Buffer::Buffer(void* data, size_t size, const std::shared_ptr<void>& owner)
    : data_(owner, static_cast<std::byte*>(data)), size_(size) {}

Buffer Buffer::allocate(size_t size) {
  if (size > PageHeap::kLargestBlock) return own<HugePages>(size, size);
  return is_worth_sharing_pages(size) ? own<SharedPages>(size, size) : own<SmallBlock>(size, size);
}

Buffer Buffer::zeros(size_t size) {
  if (size >= kHugePage) return own<HugePages>(size, size);
  Buffer buffer = allocate(size);
  std::memset(buffer.data(), 0, size);
  return buffer;
}

Buffer Buffer::copy_of(const void* data, size_t size) {
  Buffer buffer = allocate(size);
  if (size > 0) std::memcpy(buffer.data(), data, size);
  return buffer;
}

Buffer Buffer::adopt(std::string bytes) {
  const size_t size = bytes.size();
  return own<std::string>(size, std::move(bytes));
}

Buffer Buffer::read(const std::filesystem::path& path) {
  const InputFile file(path);
  return file.read(0, file.size());
}

Buffer Buffer::slice(size_t offset, size_t size) const {
  require(offset <= size_ && size <= size_ - offset, "{} bytes at offset {} lie outside the {} that there are", size,
          offset, size_);
  return {data() + offset, size, data_};
}

}  // namespace nnferry
