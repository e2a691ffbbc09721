#pragma once

#include <string>
#include <vector>

#include "tools/report/markup.h"

// Each chart is one SVG element, fit for a page or for a file of its own.
namespace precog::report {

// These stay apart under the common kinds of colour blindness.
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
struct Key {
  std::string name;
  std::string colour;
};

// Points against two axes that start at zero.
struct Plot {
  struct Point {
    double x = 0;
    double y = 0;
    std::string tip;  // Shown under the pointer.
  };
  struct Series {
    Key key;
    std::vector<Point> dots;
    std::vector<Point> line;
  };

  std::string x_title;
  std::string y_title;
  std::vector<Series> series;
};

// Lanes of stacked bars above one another, on one clock and one scale.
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
  double least_top = 0;     // The scale reaches this, or the tallest bar.
  std::vector<Key> layers;  // Of the bars, from the bottom.
  std::vector<Key> strips;  // Thin rows under the bars.
  std::vector<Lane> lanes;
};

Markup as_svg(const Plot& plot);
Markup as_svg(const Timeline& timeline);

}  // namespace precog::report
