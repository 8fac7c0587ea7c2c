#include "graph/page_heap.h"

#include <pthread.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstdint>
#include <iterator>

#include "graph/message.h"

namespace nnferry {
namespace {

constexpr size_t kRange = 2 * PageHeap::kLargestBlock;

std::byte* page_start(std::byte* address) { return address - reinterpret_cast<uintptr_t>(address) % kHugePage; }
std::byte* page_end(std::byte* address) { return page_start(address + kHugePage - 1); }

}  // namespace

HugePages::HugePages(size_t size) {
  constexpr size_t kLargest = size_t{1} << 46;
  require(size <= kLargest, "out of memory: cannot allocate {} bytes", size);
  const size_t mapped = size + 2 * kHugePage;
  void* start = mmap(nullptr, mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  require(start != MAP_FAILED, "out of memory: cannot allocate {} bytes", size);
  mapping_ = {static_cast<std::byte*>(start), mapped};
  data_ = page_end(mapping_.data());
  // A last page that would be mostly unused stays in small pages.
  madvise(data_, (size + kHugePage * 3 / 4) / kHugePage * kHugePage, MADV_HUGEPAGE);
}

HugePages::~HugePages() { munmap(mapping_.data(), mapping_.size()); }

PageHeap& PageHeap::shared() {
  static PageHeap* const heap = [] {
    const auto unlock = [] { shared().mutex_.unlock(); };
    pthread_atfork([] { shared().mutex_.lock(); }, unlock, unlock);
    return new PageHeap();
  }();
  return *heap;
}

std::byte* PageHeap::take(size_t size) {
  const std::scoped_lock lock(mutex_);
  if (gaps_by_size_.empty() || gaps_by_size_.rbegin()->first < size)
    add_gap(ranges_.emplace_back(kRange).data(), kRange);
  const auto [room, block] = *gaps_by_size_.lower_bound({size, nullptr});
  if (room > size) add_gap(block + size, room - size);
  remove_gap(gaps_.find(block));
  return block;
}

void PageHeap::give_back(std::byte* block, size_t size) {
  const std::scoped_lock lock(mutex_);
  std::byte *start = block, *end = block + size;
  if (const auto next = gaps_.find(end); next != gaps_.end()) {
    end += next->second;
    remove_gap(next);
  }
  const auto behind = gaps_.lower_bound(start), before = behind == gaps_.begin() ? gaps_.end() : std::prev(behind);
  if (before != gaps_.end() && before->first + before->second == start) {
    start = before->first;
    remove_gap(before);
  }
  add_gap(start, end - start);
  // A gap keeps its first half page, or runs would get their outputs in a fresh page each time. So what may be in
  // memory is the block, and what the gap behind it kept.
  constexpr size_t kKept = kHugePage / 2;
  std::byte* const first = std::max(page_end(start + kKept), page_start(block));
  std::byte* const last = std::min(page_start(end), page_end(block + size + kKept));
  if (first < last) madvise(first, last - first, MADV_DONTNEED);
}

void PageHeap::add_gap(std::byte* start, size_t size) {
  gaps_.emplace(start, size);
  gaps_by_size_.emplace(size, start);
}

void PageHeap::remove_gap(Gaps::iterator gap) {
  gaps_by_size_.erase({gap->second, gap->first});
  gaps_.erase(gap);
}

}  // namespace nnferry
