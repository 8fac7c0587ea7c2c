#include <malloc.h>

#include <cmath>
#include <thread>

#include "api/convert.h"
#include "api/difference.h"
#include "formats/tflite/format.h"
#include "nnferry/nnferry.h"
#include "scratch.h"

namespace nnferry {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using Api = ScratchTest;

Model digits() { return Model::load(demo_file("digits.pb")); }

Tensor sevens(const Model& model, int64_t batch) {
  const std::vector<float> one =
      to_vector<float>(read_picture(demo_file("seven.png"), model.inputs()[0], {.range = {{0, 1}}}));
  std::vector<float> all;
  for (int64_t i = 0; i < batch; ++i) all.insert(all.end(), one.begin(), one.end());
  return Tensor::of(all, {batch, 8, 8, 1});
}

std::vector<float> scores(const Session& session, const Tensor& image) {
  return to_vector<float>(session.run(std::span(&image, 1))[0]);
}

/// y = op(x), for an x of unknown rank unless a shape is given.
Model unary_model(const std::string& op, const std::map<std::string, Shape>& shapes = {}) {
  const std::string text = R"(
      node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } }
      node { name: "y" op: ")" +
                           op + R"(" input: "x" attr { key: "T" value { type: DT_FLOAT } } })";
  return Model::from_bytes(Buffer::adopt(text), {.shapes = shapes});
}

/// Writes TFLite after tampering with the graph.
class FaultyWriter : public Format {
 public:
  explicit FaultyWriter(std::function<void(Graph&)> tamper) : tamper_(std::move(tamper)) {}

  std::string name() const override { return "faulty"; }
  bool recognises(const Buffer& /*bytes*/) const override { return false; }
  ModelFile read(const Buffer& /*bytes*/, const std::string& /*signature*/) const override { return {}; }
  const Reader* reader(std::string_view /*name*/) const override { return nullptr; }
  std::vector<OperatorSupport> operators() const override { return {}; }
  void write(ModelFile file, const Sink& sink) const override {
    tamper_(file.graph);
    tflite::format().write(std::move(file), sink);
  }

 private:
  std::function<void(Graph&)> tamper_;
};

TEST(Model, DescribesItsInputsAndOutputs) {
  const Model model = digits();
  EXPECT_EQ(model.format(), "graphdef");
  EXPECT_EQ(model.inputs().at(0).shape, (Shape{kOpen, 8, 8, 1}));
  EXPECT_EQ(model.outputs().at(0).shape, (Shape{kOpen, 10}));
  EXPECT_THAT(model.output_names(), ElementsAre("probabilities"));
  EXPECT_EQ(model.input_index("image:0"), 0);
}

TEST(Session, NamesASeven) {
  const Model model = digits();
  const NamedTensors results = Session(model).run({{"image", sevens(model, 1)}});
  EXPECT_GT(results.at("probabilities").values<float>()[7], 0.5f);
}

TEST(Session, ChecksItsInputs) {
  const Session session(digits());
  const Tensor image = sevens(session.model(), 1);
  EXPECT_THAT([&] { session.run(std::vector{image, image}); }, FailsWith("takes 1 inputs"));
  EXPECT_THAT([&] { session.run(NamedTensors{}); }, FailsWith("nothing was given for the input \"image\""));
  EXPECT_THAT([&] { session.run({{"imgae", image}}); }, FailsWith("nearest names are \"image\""));
  EXPECT_THAT([&] { scores(session, image.converted(DataType::Float64)); }, FailsWith("was given float64"));
  EXPECT_THAT([&] { scores(session, image.reshaped({1, 4, 16, 1})); }, FailsWith("--shape image=1x4x16x1"));
}

TEST(Session, AMillionRunsFromEightThreadsAreRightAndLeaveNothing) {
#ifdef NNFERRY_SANITIZED
  constexpr int kRuns = 4000;
#else
  constexpr int kRuns = 1'000'000;
#endif
  constexpr int kThreads = 8, kBatches = 5;
  const Model model = digits();
  std::vector<Tensor> images;
  std::vector<std::vector<float>> expected;
  for (int batch = 1; batch <= kBatches; ++batch) {
    for (float& pixel : images.emplace_back(sevens(model, batch)).values<float>()) pixel /= static_cast<float>(batch);
    expected.push_back(scores(Session(model, {.threads = 1}), images.back()));
  }
  const Session shared(model, {.threads = 2});
  const auto held_after = [&](int runs) {
    std::vector<std::jthread> threads;
    for (int first = 0; first < kThreads; ++first) {
      threads.emplace_back([&, first] {
        for (int i = first; i < first + runs / kThreads; ++i)
          ASSERT_EQ(scores(shared, images[i % kBatches]), expected[i % kBatches]);
      });
    }
    threads.clear();
    return mallinfo2().uordblks + allocated_bytes();
  };
  const size_t warm = held_after(kRuns / 10);
  // Leaves room for each thread's working memory, which the first runs may not all have needed at once. One leaked
  // allocation per run would be 32 MB.
  EXPECT_LE(held_after(kRuns), warm + (size_t{512} << 10));
}

TEST(Session, TakesEveryRankWhereTheFileStatesNone) {
  const Session session(unary_model("Neg"));
  std::vector<std::jthread> threads;
  for (const Shape& shape : {Shape{2}, Shape{1, 2}, Shape{2, 1}, Shape{1, 1, 2}}) {
    threads.emplace_back([&session, shape] {
      EXPECT_THAT(scores(session, Tensor::of<float>({1, -2}, shape)), ElementsAre(-1, 2));
    });
  }
}

TEST_F(Api, ASessionOutlivesItsFile) {
  const auto path = folder / "digits.tflite";
  convert(digits(), path);
  const Model model = Model::load(path);
  const Session before(model);
  const std::vector<float> expected = scores(Session(model), sevens(model, 1));
  put("digits.tflite", std::string(std::filesystem::file_size(path), 'x'));
  EXPECT_EQ(scores(before, sevens(model, 1)), expected);
  EXPECT_EQ(scores(Session(model), sevens(model, 1)), expected);
}

TEST_F(Api, AModelOwnsTheBytesThatItWasGiven) {
  convert(digits(), folder / "digits.tflite");
  const Buffer bytes = Buffer::read(folder / "digits.tflite");
  const Model model = Model::from_bytes(bytes);
  std::fill_n(bytes.data(), bytes.size(), std::byte{0});
  EXPECT_GT(scores(Session(model), sevens(model, 1))[7], 0.5f);
}

TEST_F(Api, TheCheckRunsOpenSizesTwice) {
  const Model model = digits();
  const Comparison seeded = convert(model, folder / "a.tflite").check;
  EXPECT_THAT(seeded.trials, ElementsAre("seeded 1x8x8x1", "seeded 2x8x8x1"));
  EXPECT_EQ(seeded.not_verified, "");
  EXPECT_THAT(convert(model, folder / "a.tflite", {.check = {{sevens(model, 1)}}}).check.trials,
              ElementsAre("given 1x8x8x1", "seeded 2x8x8x1"));
}

TEST_F(Api, TheCheckCatchesWrongWeightsAndKeepsTheOldFile) {
  const auto path = put("digits.tflite", "old");
  const FaultyWriter writer([](Graph& graph) {
    for (Value& value : graph.values) {
      if (value.constant.dtype() != DataType::Float32) continue;
      std::vector<float> weights = to_vector<float>(value.constant);
      for (float& weight : weights) weight *= 1.002f;
      value.constant = Tensor::of(weights, value.constant.shape());
    }
  });
  EXPECT_THAT([&] { convert_to(writer, digits(), path, {}); }, FailsWith<Mismatch>("\"probabilities\""));
  EXPECT_THAT([&] { convert_to(writer, digits(), path, {}); },
              FailsWith<Mismatch>("they part at CONV_2D \"stem/relu\""));
  EXPECT_THAT(listing(), ElementsAre("digits.tflite"));
  EXPECT_EQ(Buffer::read(path).text(), "old");
}

TEST_F(Api, TheCheckCatchesAnOpenSizeThatWasFixed) {
  const FaultyWriter writer([](Graph& graph) {
    for (Value& value : graph.values) value.type.dims = {1};
  });
  EXPECT_THAT(
      [&] {
        convert_to(writer, unary_model("Neg", {{"x", {kOpen}}}), folder / "a.tflite", {});
      },
      FailsWith<Mismatch>("its input \"x\""));
  EXPECT_THAT(listing(), testing::IsEmpty());
}

TEST_F(Api, EmptyResultsVerifyNothing) {
  const Conversion done = convert(unary_model("Neg", {{"x", {0, 3}}}), folder / "a.tflite");
  EXPECT_THAT(done.check.not_verified, HasSubstr("is empty"));
  EXPECT_THAT(listing(), ElementsAre("a.tflite"));
}

TEST(Compare, TellsModelsApart) {
  const std::map<std::string, Shape> shapes{{"x", {kOpen, 50}}};
  EXPECT_FALSE(compare(unary_model("Relu", shapes), unary_model("Relu6", shapes)).differs());
  EXPECT_TRUE(compare(unary_model("Relu"), unary_model("Relu6"), {{Tensor::scalar(7.f)}}).differs());
  EXPECT_TRUE(compare(unary_model("Relu", shapes), unary_model("Abs", shapes)).differs());
  EXPECT_THAT(compare(unary_model("Relu"), unary_model("Relu6"), {{Tensor::scalar(-1.f)}}).not_verified,
              HasSubstr("zero"));
  EXPECT_THAT(compare(unary_model("Sqrt"), unary_model("Log"), {{Tensor::scalar(-1.f)}}).not_verified,
              HasSubstr("NaN"));
}

TEST(Difference, FloatsAreJudgedByTheLargestValue) {
  const auto alike = [](const std::vector<float>& a, const std::vector<float>& b) {
    return difference(Tensor::of(a), Tensor::of(b), /*quantized=*/false).within_bound();
  };
  EXPECT_TRUE(alike({100, 0, NAN, INFINITY}, {100, 0.019f, NAN, INFINITY}));
  EXPECT_FALSE(alike({100, 0, INFINITY}, {100, 0.021f, INFINITY}));
  EXPECT_FALSE(alike({100, 0}, {100, NAN}));
  EXPECT_FALSE(alike({1, 1}, {1}));
}

TEST(Difference, QuantisedResultsAreJudgedInStepsAndIndicesExactly) {
  const auto steps = [](const std::vector<float>& reals) {
    return Tensor::of(reals).converted(DataType::Int8, {{2}, {0}});
  };
  EXPECT_TRUE(difference(steps({0, 0}), steps({4, 0}), true).within_bound());
  EXPECT_FALSE(difference(steps({0, 0}), steps({4, 2}), true).within_bound());
  const int64_t huge = int64_t{1} << 60;
  EXPECT_FALSE(difference(Tensor::scalar(huge), Tensor::scalar(huge + 1), true).within_bound());
}

}  // namespace
}  // namespace nnferry
