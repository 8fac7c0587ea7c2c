// Memory in huge pages. The first touch of a byte costs more than all that loading a model then does with it, and a
// tenth as much in a huge page, so buffers share such pages.
#pragma once

#include <cstddef>
#include <list>
#include <map>
#include <mutex>
#include <set>
#include <span>
#include <utility>

namespace nnferry {

inline constexpr size_t kHugePage = size_t{2} << 20;

/// Zeros that start at a huge page, and cost nothing until they are touched.
class HugePages {
 public:
  explicit HugePages(size_t size);
  HugePages(const HugePages&) = delete;
  HugePages& operator=(const HugePages&) = delete;
  ~HugePages();

  std::byte* data() const { return data_; }

 private:
  std::span<std::byte> mapping_;
  std::byte* data_ = nullptr;
};

/// Gives each block the smallest gap that it fits, and hands pages that fall empty back to the system.
class PageHeap {
 public:
  static constexpr size_t kLargestBlock = 16 * kHugePage;

  /// The one that buffers use. It outlives static objects, and survives `fork`.
  static PageHeap& shared();

  /// For a `size` up to kLargestBlock. A block is aligned as far as all sizes are.
  std::byte* take(size_t size);
  void give_back(std::byte* block, size_t size);

 private:
  using Gaps = std::map<std::byte*, size_t>;

  void add_gap(std::byte* start, size_t size);
  void remove_gap(Gaps::iterator gap);

  std::mutex mutex_;
  std::list<HugePages> ranges_;
  Gaps gaps_;
  std::set<std::pair<size_t, std::byte*>> gaps_by_size_;
};

}  // namespace nnferry
