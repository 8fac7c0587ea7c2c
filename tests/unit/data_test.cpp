// NumPy and Pillow judge the same code in tests/command.
#include "nnferry/data.h"

#include <fcntl.h>
#include <stb/stb_image_write.h>
#include <unistd.h>

#include <random>

#include "data/atomic_file.h"
#include "data/data_file.h"
#include "data/exif.h"
#include "data/npy.h"
#include "data/staging_folder.h"
#include "graph/type.h"
#include "graph/zip.h"
#include "scratch.h"

namespace nnferry {
namespace {

using namespace std::string_literals;
using enum DataType;
using testing::ElementsAre;
using testing::FloatNear;
using testing::Pointwise;
using Data = ScratchTest;

std::string zipped(const std::map<std::string, Buffer>& files, std::string before = "") {
  write_zip(
      files, [&](std::string_view bytes) { before += bytes; }, before.size());
  return before;
}

Buffer npy(const std::string& header, const std::string& elements) {
  return Buffer::adopt("\x93NUMPY\1\0"s + static_cast<char>(header.size()) + '\0' + header + elements);
}

TEST(Zip, ReadsWhatFollowsOtherBytes) {
  const std::map<std::string, Buffer> files{{"a/b:0", Buffer::adopt("first")}, {"empty", {}}};
  for (const std::string& archive : {zipped(files), zipped(files, "a model"), "a model" + zipped(files)}) {
    const auto read = read_zip(Buffer::adopt(archive));
    ASSERT_EQ(read.size(), 2);
    EXPECT_EQ(read.at("a/b:0").text(), "first");
    EXPECT_TRUE(read.at("empty").empty());
  }
  EXPECT_TRUE(read_zip(Buffer::adopt(zipped({}))).empty());
}

TEST(Zip, NoticesAChangedByte) {
  std::string archive = zipped({{"name", Buffer::adopt("content")}});
  archive[archive.find("content")] = 'k';
  EXPECT_THAT([&] { read_zip(Buffer::adopt(archive)); }, FailsWith("damaged"));
}

TEST(Zip, RefusesToUnpackPastTheLimit) {
  constexpr size_t kUnpackedSizeAt = 24;
  std::string archive = zipped({{"name", Buffer::adopt("content")}});
  archive[archive.find("PK\1\2") + kUnpackedSizeAt + 3] = '\xf0';
  EXPECT_THAT([&] { read_zip(Buffer::adopt(archive)); }, FailsWith("limit"));
}

TEST(Npy, ReadsFortranOrderAndBigEndian) {
  const Tensor read =
      parse_npy(npy("{'descr': '>i2', 'fortran_order': True, 'shape': (2L, 3L), }", "\0\1\0\4\0\2\0\5\0\3\1\0"s));
  EXPECT_EQ(read.shape(), (Shape{2, 3}));
  EXPECT_THAT(to_vector<int16_t>(read), ElementsAre(1, 2, 3, 4, 5, 256));
}

TEST(Npy, SaysWhatItCannotRead) {
  const auto reading = [](const std::string& type, const std::string& shape) {
    return [=] { parse_npy(npy("{'descr': " + type + ", 'fortran_order': False, 'shape': " + shape + "}", "abcd")); };
  };
  EXPECT_THAT(reading("'|S5'", "(1,)"), FailsWith("truncated"));
  EXPECT_THAT(reading("'|O'", "(1,)"), FailsWith("pickled"));
  EXPECT_THAT(reading("[('a', '<f4')]", "(1,)"), FailsWith("named fields"));
  EXPECT_THAT(reading("'<f4'", "(2,)"), FailsWith("truncated"));
  EXPECT_THAT(reading("'<f4'", "(-1,)"), FailsWith("damaged"));
  EXPECT_THAT(reading("'<f4'", "(4611686018427387904, 4)"), FailsWith("overflows"));
}

TEST(Npy, DamageEndsInAResultOrAnError) {
  const Buffer array = to_npy(Tensor::of<float>({1, 2, 3, 4, 5, 6}, {2, 3}));
  std::mt19937 random(1);
  int refused = 0;
  for (const std::string& whole : {std::string(array.text()), zipped({{"x.npy", array}})}) {
    for (int trial = 0; trial < 2000; ++trial) {
      std::string bytes = trial % 4 == 0 ? whole.substr(0, 1 + random() % whole.size()) : whole;
      bytes[random() % bytes.size()] = static_cast<char>(random());
      const Buffer damaged = Buffer::copy_of(bytes.data(), bytes.size());
      try {
        whole.starts_with("PK") ? void(parse_npz(damaged)) : void(parse_npy(damaged));
      } catch (const Error&) {
        ++refused;
      }
    }
  }
  EXPECT_GT(refused, 2000);
}

TEST_F(Data, NpzKeepsNamesShapesAndValues) {
  write_npz(folder / "a.npz", {{"scope/out:1", Tensor::of<int8_t>({-1, 2}, {2, 1})},
                               {"x.npy", Tensor::scalar(0.5).converted(BFloat16)},
                               {"none", Tensor(Float32, {0, 3})}});
  const NamedTensors read = read_npz(folder / "a.npz");
  EXPECT_EQ(read.at("scope/out:1").shape(), (Shape{2, 1}));
  EXPECT_EQ(read.at("scope/out:1").values<int8_t>()[0], -1);
  EXPECT_EQ(read.at("x.npy").values<float>()[0], 0.5f);
  EXPECT_EQ(read.at("none").shape(), (Shape{0, 3}));
}

TEST_F(Data, AnAtomicFileReplacesOnlyOnCommit) {
  const auto path = put("file", "old");
  AtomicFile(path).write("abandoned");
  EXPECT_THAT(listing(), ElementsAre("file"));
  AtomicFile file(path);
  file.write("new");
  file.start_saving();
  EXPECT_EQ(file.contents().text(), "new");
  EXPECT_EQ(Buffer::read(path).text(), "old");
  file.commit();
  EXPECT_EQ(Buffer::read(path).text(), "new");
  EXPECT_THAT(listing(), ElementsAre("file"));
}

TEST_F(Data, AnAtomicFileLeavesNothingIfTheProcessEnds) {
  const int probe = open(folder.c_str(), O_TMPFILE | O_RDWR, 0);
  if (probe < 0) GTEST_SKIP() << "this file system has no files without a name";
  close(probe);
  AtomicFile file(folder / "file");
  file.write("half");
  file.start_saving();
  EXPECT_THAT(listing(), testing::IsEmpty());
}

TEST_F(Data, AnAtomicFileKeepsLinksAndPermissions) {
  namespace fs = std::filesystem;
  const auto private_to_owner = fs::perms::owner_read | fs::perms::owner_write;
  fs::permissions(put("file", "old"), private_to_owner);
  fs::create_symlink("file", folder / "link");
  AtomicFile file(folder / "link");
  file.write("new");
  file.commit();
  EXPECT_EQ(Buffer::read(folder / "file").text(), "new");
  EXPECT_EQ(fs::status(folder / "file").permissions(), private_to_owner);
}

TEST_F(Data, AStagingFolderThatIsInUseIsLeftAlone) {
  {
    const StagingFolder first(folder / "out", "out");
    std::ofstream(first.path() / "file") << "first";
    EXPECT_TRUE(is_empty(StagingFolder(folder / "out", "out").path()));
    EXPECT_EQ(Buffer::read(first.path() / "file").text(), "first");
  }
  EXPECT_THAT(listing(), testing::IsEmpty());
}

TEST_F(Data, AStagingFolderFollowsNoLinkThatHasItsName) {
  const std::filesystem::path usual = StagingFolder(folder / "out", "out").path();
  create_directories(folder / "precious" / usual.filename());
  const auto file = put("precious" / usual.filename() / "file", "kept");
  create_directory_symlink("precious", usual.parent_path());
  EXPECT_NE(StagingFolder(folder / "out", "out").path(), usual);
  EXPECT_EQ(Buffer::read(file).text(), "kept");
}

TEST_F(Data, OfTwoWritersAtOnceNoneGetsTheWeightsOfTheOther) {
  AtomicFile first(folder / "m"), second(folder / "m");
  DataFile first_data(folder / "m"), second_data(folder / "m");
  const auto write = [](AtomicFile& model, DataFile& data, std::string_view text) {
    EXPECT_EQ(data.open(), "m.data");
    model.write(text);
    data.write(text);
    data.save();
  };
  write(first, first_data, "first");
  write(second, second_data, "second");
  first_data.commit_with(first);
  EXPECT_THAT([&] { second_data.commit_with(second); }, FailsWith("convert again"));
  EXPECT_EQ(Buffer::read(folder / "m").text(), "first");
  EXPECT_EQ(Buffer::read(folder / "m.data").text(), "first");
}

TEST(Fit, NarrowsFloatsAndAddsTheBatchAxis) {
  const Tensor fitted = fit_to_input(Tensor::of<double>({0.1, 2}), {"x", Float32, Shape{kOpen, 2}});
  EXPECT_EQ(fitted.shape(), (Shape{1, 2}));
  EXPECT_EQ(fitted.values<float>()[0], 0.1f);
  EXPECT_EQ(fit_to_input(Tensor::of<int64_t>({255}), {"x", UInt8, Shape{1}, {{0.5f}, {3}}}).values<uint8_t>()[0], 255);
}

TEST(Fit, RefusesCastsThatChangeValues) {
  const auto fitting = [](const Tensor& array, DataType dtype) { return [=] { fit_to_input(array, {"x", dtype}); }; };
  EXPECT_THAT(fitting(Tensor::scalar<int64_t>(256), UInt8), FailsWith("would change"));
  EXPECT_THAT(fitting(Tensor::scalar<int8_t>(-1), UInt8), FailsWith("would change"));
  EXPECT_THAT(fitting(Tensor::scalar(1.5), Int32), FailsWith("would change"));
  EXPECT_THAT(fitting(Tensor::scalar<int64_t>((int64_t{1} << 60) + 1), Float64), FailsWith("would change"));
  EXPECT_THAT(fitting(Tensor::scalar(1e300), Float32), FailsWith("would change"));
  EXPECT_THAT([] { fit_to_input(Tensor::scalar(1.f), {"x", Int8, {}, {{0.5f}, {3}}}); }, FailsWith("x / 0.5"));
}

TEST_F(Data, LabelsReadAlikeHoweverTheyAreSaved) {
  for (const char* text : {"cat\nbig dog", "\ufeffcat\r\nbig dog\r\n\r\n", "0 cat\n1 big dog\n", "0: cat\r1: big dog",
                           "1,cat\n2,big dog\n", "__background__\ncat\nbig dog\n"}) {
    EXPECT_THAT(fit_labels(read_labels(put("labels", text)), 2), testing::Optional(ElementsAre("cat", "big dog")))
        << text;
  }
}

TEST_F(Data, NumbersThatAreNoIndicesStayInLabels) {
  EXPECT_THAT(read_labels(put("labels", "0\n1\n")), ElementsAre("0", "1"));
  EXPECT_THAT(read_labels(put("labels", "20 km/h\n30 km/h\n")), ElementsAre("20 km/h", "30 km/h"));
  EXPECT_THAT(read_labels(put("labels", "2 euros\n1 euro\n")), ElementsAre("2 euros", "1 euro"));
  EXPECT_THAT(read_labels(put("labels", "0 person\n2 car\n")), ElementsAre("person", "", "car"));
}

TEST(Labels, AreNeverShiftedOnAGuess) {
  EXPECT_FALSE(fit_labels({"cat", "dog", "bird"}, 2));
  EXPECT_FALSE(fit_labels({"cat", "dog"}, 3));
  EXPECT_EQ(fit_labels(std::vector<std::string>(1000, "class"), 1001)->front(), "background");
}

std::filesystem::path two_pixels(const std::filesystem::path& folder) {
  const std::array<uint8_t, 6> pixels{10, 20, 30, 40, 50, 255};
  stbi_write_bmp((folder / "picture").c_str(), /*w=*/2, /*h=*/1, /*comp=*/3, pixels.data());
  return folder / "picture";
}

TEST_F(Data, PicturesFollowTheLayoutAndTypeOfTheInput) {
  const auto path = two_pixels(folder);
  const auto stored = [&](DataType dtype, const Shape& shape) {
    return to_vector<int>(read_picture(path, {"x", dtype, shape}));
  };
  EXPECT_THAT(stored(UInt8, {1, kOpen, kOpen, 3}), ElementsAre(10, 20, 30, 40, 50, 255));
  EXPECT_THAT(stored(Int8, {kOpen, 3, 1, 2}), ElementsAre(-118, -88, -108, -78, -98, 127));
  EXPECT_THAT([&] { stored(UInt8, {1, 3, 3, 3}); }, FailsWith("--layout"));
  EXPECT_THAT([&] { stored(UInt8, {1, 784}); }, FailsWith("not that of one picture"));
}

TEST_F(Data, PicturesAreScaledOnlyAsTold) {
  const auto path = two_pixels(folder);
  const TensorInfo input{"x", Float32, Shape{1, 3, 1, 2}};
  EXPECT_THAT([&] { read_picture(path, input); }, FailsWith("--range -1,1"));
  EXPECT_THAT([&] { read_picture(path, input, {.mean = {0.5f}, .deviation = {0.2f}}); }, FailsWith("--range 0,1"));
  EXPECT_THAT(to_vector<float>(read_picture(path, input, {.mean = {10, 20, 30}, .deviation = {2}})),
              ElementsAre(0, 15, 0, 15, 0, 112.5));
  const TensorInfo quantized{"x", Int8, Shape{1, 3, 1, 2}, {{0.1f}, {-5}}};
  EXPECT_THAT(to_vector<float>(read_picture(path, quantized, {.range = {{-2.5f, 23.f}}})),
              Pointwise(FloatNear(0.05f), {-1.5f, 1.5f, -0.5f, 2.5f, 0.5f, 13.2f}));
}

TEST_F(Data, PicturesPastTheLimitAreRefusedBeforeDecoding) {
  EXPECT_THAT(
      [&] {
        read_picture(put("picture", "GIF89aPPPP\0\0\0"s), {"x", UInt8, Shape{8, 8, 1}});
      },
      FailsWith("past the limit"));
}

TEST(Exif, SurvivesEveryTruncation) {
  const std::string file =
      "\xff\xd8\xff\xe1\0\x1e"
      "Exif\0\0MM\0*\0\0\0\x08\0\1\1\x12\0\3\0\0\0\1\0\6\0\0"s;
  EXPECT_EQ(exif_orientation(file), 6);
  for (size_t size = 0; size < file.size() - 2; ++size) EXPECT_EQ(exif_orientation(file.substr(0, size)), 1) << size;
}

}  // namespace
}  // namespace nnferry
