#include "nnferry/host.h"

#include <string>
#include <vector>

#include "graph/input_file.h"
#include "nnferry/model.h"
#include "scratch.h"

namespace nnferry {
namespace {

TEST(Host, WatchesNestAndMayForbid) {
  std::vector<std::filesystem::path> seen;
  const std::filesystem::path model = demo_file("digits.pb");
  {
    const FileWatch outer([&](const std::filesystem::path& path) { seen.push_back(path); });
    {
      const FileWatch inner([](const std::filesystem::path&) { throw Error("forbidden"); });
      EXPECT_THAT([&] { Model::load(model); }, FailsWith("forbidden"));
    }
    Model::load(model);
  }
  Model::load(model);
  EXPECT_THAT(seen, testing::ElementsAre(model));
}

TEST(Host, AWatchIsShownAllOfAFileOfWhichPartsAreRead) {
  const std::filesystem::path model = demo_file("digits.pb");
  Buffer shown;
  const FileWatch watch([](const auto& /*path*/) {}, [&](const auto& /*path*/, const Buffer& bytes) { shown = bytes; });
  const Buffer part = InputFile(model).read(3, 5);
  ASSERT_EQ(shown.size(), file_size(model));
  EXPECT_EQ(part.text(), shown.text().substr(3, 5));
}

TEST(Host, CountsBytesUntilTheLastSliceGoes) {
  constexpr size_t kLarge = size_t{4} << 20;
  const size_t before = allocated_bytes();
  std::vector<Buffer> slices;
  for (const Buffer& whole : {Buffer::allocate(100), Buffer::zeros(kLarge), Buffer::adopt(std::string(50, 'x'))})
    slices.push_back(whole.slice(1, 1));
  EXPECT_EQ(allocated_bytes() - before, kLarge + 150);
  slices.clear();
  EXPECT_EQ(allocated_bytes(), before);
}

}  // namespace
}  // namespace nnferry
