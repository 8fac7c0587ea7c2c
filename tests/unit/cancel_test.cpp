#include "nnferry/cancel.h"

#include "nnferry/convert.h"
#include "nnferry/data.h"
#include "nnferry/session.h"
#include "scratch.h"

namespace nnferry {
namespace {

struct Stop {};
constexpr std::chrono::milliseconds kAlways{0};

using Cancel = ScratchTest;

TEST_F(Cancel, AConversionEndsAtAnyPointAndLeavesNoFile) {
  const Model model = Model::load(demo_file("digits.pb"));
  int polls = 0, stop_at = -1;
  const CancelWatch watch(
      [&] {
        if (polls++ == stop_at) throw Stop();
      },
      kAlways);
  model.outputs();  // worked out once only
  polls = 0;
  convert(model, folder / "whole.tflite");
  const int all = polls;
  ASSERT_GT(all, 20);
  for (stop_at = 0; stop_at < all; stop_at += all / 20) {
    polls = 0;
    EXPECT_THROW(convert(model, folder / "cancelled.tflite"), Stop);
  }
  EXPECT_THAT(listing(), testing::ElementsAre("whole.tflite"));
}

TEST_F(Cancel, ASessionGoesOnAfterACancelledRun) {
  const Session session(Model::load(demo_file("digits.pb"), {.shapes = {{"image", {1000, 8, 8, 1}}}}));
  const std::vector<Tensor> inputs = seeded_inputs(session.model());
  const Tensor before = session.run(inputs)[0];
  {
    const CancelWatch watch([] { throw Stop(); }, kAlways);
    EXPECT_THROW(session.run(inputs), Stop);
    const CancelWatch patient([] { throw Stop(); }, std::chrono::hours(1));
    EXPECT_NO_THROW(session.run(inputs));
  }
  EXPECT_EQ(session.run(inputs)[0].buffer().text(), before.buffer().text());
}

}  // namespace
}  // namespace nnferry
