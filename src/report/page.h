// What a report shows, and the writing of it. page/main.js reads the same structure.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "nnferry/model.h"

namespace nnferry::report {

/// One bar of a plot.
struct Point {
  int node = -1;  ///< The place among the operators of the top-level graph, or -1.
  double value = 0;
  std::string label = {}, note = {};
  bool is_alarming = false;
  int counterpart = -1;  ///< The operator that it was compared with, in the other view.
};

struct Series {
  enum class Unit { Bytes, Milliseconds, Ratio, Share, GigaFlops };

  std::string name, explanation;
  Unit unit;
  std::vector<Point> points = {};
};

struct View {
  const Model* model;
  /// Those of the sizes of weights and results follow these.
  std::vector<Series> series = {};
  int culprit = -1;
  std::vector<int> suspects = {};
};

struct Table {
  std::string heading;
  std::vector<std::vector<std::string>> rows;  ///< The first has the names of the columns.
};

struct Page {
  enum class Tone { Plain, Good, Bad };

  std::vector<View> views;
  size_t first_shown = 0;
  Tone tone = Tone::Plain;
  std::string verdict = {}, finding = {};
  std::vector<Table> tables = {};
};

void write(const Page& page, const std::filesystem::path& path);

}  // namespace nnferry::report
