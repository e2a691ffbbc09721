#pragma once

#include <string>
#include <vector>

#include "tools/report/markup.h"

// Each chart is one SVG element, which can go in a page or be a file of its own.
namespace precog::report {

// These colours stay distinct under the common kinds of colour blindness.
namespace colour {
inline constexpr const char* blue = "#0072b2";
inline constexpr const char* sky = "#56b4e9";
inline constexpr const char* green = "#009e73";
inline constexpr const char* amber = "#e69f00";
inline constexpr const char* red = "#d55e00";
inline constexpr const char* pink = "#cc79a7";
inline constexpr const char* grey = "#c4cad1";
inline constexpr const char* black = "#1f2328";
}  // namespace colour

// An entry in a chart's legend.
struct LegendEntry {
  std::string name;
  std::string colour;
};

// A scatter and line plot whose axes start at zero.
struct Plot {
  struct Point {
    double x = 0;
    double y = 0;
    std::string tip;  // The tooltip.
  };
  struct Series {
    LegendEntry key;
    std::vector<Point> dots;
    std::vector<Point> line;
  };

  std::string x_title;
  std::string y_title;
  std::vector<Series> series;
};

// Rows ("lanes") of stacked bars that share one time axis and one vertical scale.
struct Timeline {
  struct Span {
    double from_seconds = 0;
    double to_seconds = 0;
  };
  struct Lane {
    std::string name;
    std::vector<std::vector<double>> layers;  // For each layer, a height for each bar.
    std::vector<std::vector<Span>> strips;    // For each strip, where it is drawn.
  };

  double bar_seconds = 1;
  // The scale goes up to this or to the tallest bar, whichever is greater.
  double min_scale = 0;
  std::vector<LegendEntry> layers;  // The layers of each bar, from the bottom.
  std::vector<LegendEntry> strips;  // Thin rows under the bars.
  std::vector<Lane> lanes;
};

Markup as_svg(const Plot& plot);
Markup as_svg(const Timeline& timeline);

}  // namespace precog::report
