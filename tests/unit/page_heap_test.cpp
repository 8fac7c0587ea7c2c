#include "graph/page_heap.h"

#include <gtest/gtest.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <random>
#include <thread>
#include <vector>

#include "nnferry/buffer.h"

namespace nnferry {
namespace {

using Block = std::span<std::byte>;

bool is_in_memory(std::byte* address) {
  const auto page = static_cast<size_t>(getpagesize());
  unsigned char state = 0;
  EXPECT_EQ(mincore(address - reinterpret_cast<uintptr_t>(address) % page, page, &state), 0);
  return (state & 1) != 0;
}

std::vector<Block> filled_blocks(PageHeap& heap, int count, std::mt19937& random) {
  std::vector<Block> blocks;
  for (int i = 0; i < count; ++i) {
    const size_t size = 64 * (1 + random() % ((kHugePage / 32) >> random() % 6));
    std::memset(blocks.emplace_back(heap.take(size), size).data(), static_cast<int>(1 + size % 251), size);
  }
  return blocks;
}

bool is_intact(Block block) {
  const std::vector expected(block.size(), static_cast<std::byte>(1 + block.size() % 251));
  return std::memcmp(block.data(), expected.data(), block.size()) == 0;
}

TEST(PageHeap, BlocksKeepTheirBytesWhileOthersComeAndGo) {
  std::mt19937 random(1);
  PageHeap heap;
  std::vector<Block> blocks;
  for (int round = 0; round < 10; ++round) {
    std::ranges::copy(filled_blocks(heap, 120, random), std::back_inserter(blocks));
    std::ranges::shuffle(blocks, random);
    for (; blocks.size() > 20; blocks.pop_back()) {
      ASSERT_TRUE(is_intact(blocks.back()));
      heap.give_back(blocks.back().data(), blocks.back().size());
    }
  }
}

TEST(PageHeap, HandsEmptyPagesBackAndUsesItsGapsAgain) {
  std::mt19937 random(2);
  PageHeap heap;
  std::vector<Block> blocks = filled_blocks(heap, 30, random);
  std::byte* first = blocks[0].data();
  ASSERT_GT(blocks.back().data(), first + 4 * kHugePage);
  std::ranges::shuffle(blocks, random);
  for (const Block block : blocks) heap.give_back(block.data(), block.size());
  for (const Block block : blocks) EXPECT_EQ(is_in_memory(block.data()), block.data() < first + kHugePage);
  EXPECT_EQ(heap.take(kHugePage - 64), first);
}

TEST(PageHeap, ServesAChildThatIsForkedWhileAnotherThreadAllocates) {
  std::atomic<bool> is_done = false;
  const std::jthread other([&] {
    while (!is_done) Buffer::allocate(1 << 20);
  });
  for (int i = 0; i < 30; ++i) {
    const pid_t child = fork();
    if (child == 0) {
      alarm(20);
      _exit(static_cast<int>(Buffer::zeros(1 << 20).data()[0]));
    }
    int status = -1;
    waitpid(child, &status, 0);
    EXPECT_EQ(status, 0);
  }
  is_done = true;
}

}  // namespace
}  // namespace nnferry
