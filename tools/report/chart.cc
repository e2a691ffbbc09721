#include "tools/report/chart.h"

#include <algorithm>
#include <cmath>
#include <format>

namespace precog::report {
namespace {

constexpr double width = 1000;
constexpr double left = 80;
constexpr double right = width - 30;
constexpr double top = 36;  // The legend is above this.

class Canvas {
 public:
  explicit Canvas(double height)
      : source_{std::format(R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" )"
                            R"(viewBox="0 0 {0} {1}" font-family="sans-serif" font-size="12">)",
                            width, height)} {
    box(0, 0, width, height, "#fff");
  }

  void box(double x, double y, double box_width, double box_height, std::string_view fill) {
    source_ +=
        std::format(R"(<rect x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}" fill="{}"/>)", x,
                    y, box_width, box_height, html_escaped(fill));
  }

  void path(std::string_view steps, std::string_view fill, std::string_view stroke) {
    source_ += std::format(R"(<path d="{}" fill="{}" stroke="{}" stroke-width="1.5"/>)", steps,
                           html_escaped(fill), html_escaped(stroke));
  }

  void dot(double x, double y, std::string_view fill, std::string_view tip) {
    source_ +=
        std::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="5" fill="{}"><title>{}</title></circle>)",
                    x, y, html_escaped(fill), html_escaped(tip));
  }

  void label(double x, double y, std::string_view anchor, std::string_view text, int angle = 0) {
    source_ += std::format(
        R"svg(<text transform="translate({:.1f} {:.1f}) rotate({})" text-anchor="{}">{}</text>)svg",
        x, y, angle, anchor, html_escaped(text));
  }

  void legend(const std::vector<LegendEntry>& keys) {
    constexpr double letter_width = 6.8;
    double x = left;
    for (const LegendEntry& key : keys) {
      box(x, 8, 11, 11, key.colour);
      label(x + 16, 18, "start", key.name);
      x += 34 + letter_width * static_cast<double>(key.name.size());
    }
  }

  Markup finish() const { return {source_ + "</svg>\n"}; }

 private:
  std::string source_;
};

// Maps values from zero to `most` onto positions between `from` and `to`.
class Scale {
 public:
  Scale(double most, double from, double to) : most_{most > 0 ? most : 1}, from_{from}, to_{to} {}

  double operator()(double value) const { return from_ + value / most_ * (to_ - from_); }

  // Round values for the grid lines, a dozen at most.
  std::vector<double> ticks() const {
    const double power = std::pow(10, std::floor(std::log10(most_)));
    const double step = power / (most_ < 2.4 * power ? 5 : most_ < 5 * power ? 2 : 1);
    std::vector<double> result;
    for (int index = 0; index * step <= most_; ++index) result.push_back(index * step);
    return result;
  }

 private:
  double most_;
  double from_;
  double to_;
};

constexpr const char* grid_colour = "#eaeef2";

void draw_columns(Canvas& canvas, const Scale& x, double bottom, std::string_view unit) {
  for (const double tick : x.ticks()) {
    canvas.box(x(tick), top, 1, bottom - top, grid_colour);
    canvas.label(x(tick), bottom + 16, "middle", std::format("{:.7g}{}", tick, unit));
  }
}

Scale scale_of(const Plot& plot, double Plot::Point::* member, double from, double to) {
  constexpr double headroom = 1.05;
  double most = 0;
  for (const auto& series : plot.series) {
    for (const auto& point : series.dots) most = std::max(most, point.*member);
    for (const auto& point : series.line) most = std::max(most, point.*member);
  }
  return {headroom * most, from, to};
}

// For each layer, the height of each bar up to the top of that layer.
std::vector<std::vector<double>> stacked(std::vector<std::vector<double>> layers) {
  for (std::size_t layer = 1; layer < layers.size(); ++layer) {
    const auto& below = layers[layer - 1];
    layers[layer].resize(std::max(layers[layer].size(), below.size()));
    for (std::size_t bar = 0; bar < below.size(); ++bar) layers[layer][bar] += below[bar];
  }
  return layers;
}

}  // namespace

Markup as_svg(const Plot& plot) {
  constexpr double bottom = 440;
  Canvas canvas{bottom + 50};
  const Scale x = scale_of(plot, &Plot::Point::x, left, right);
  const Scale y = scale_of(plot, &Plot::Point::y, bottom, top);
  draw_columns(canvas, x, bottom, "");
  for (const double tick : y.ticks()) {
    canvas.box(left, y(tick), right - left, 1, grid_colour);
    canvas.label(left - 6, y(tick) + 4, "end", std::format("{:.7g}", tick));
  }
  canvas.label((left + right) / 2, bottom + 40, "middle", plot.x_title);
  canvas.label(14, (top + bottom) / 2, "middle", plot.y_title, -90);

  std::vector<LegendEntry> keys;
  for (const auto& [key, dots, line] : plot.series) {
    keys.push_back(key);
    std::string steps;
    for (const auto& point : line) {
      steps += std::format("{}{:.1f} {:.1f}", steps.empty() ? 'M' : 'L', x(point.x), y(point.y));
    }
    canvas.path(steps, "none", key.colour);
    for (const auto& point : dots) canvas.dot(x(point.x), y(point.y), key.colour, point.tip);
  }
  canvas.legend(keys);
  return canvas.finish();
}

Markup as_svg(const Timeline& timeline) {
  constexpr double bar_height = 34;
  constexpr double strip_height = 4;
  const double lane_height =
      bar_height + strip_height * static_cast<double>(timeline.strips.size() + 2);
  const auto seconds = [&](std::size_t bars) {
    return timeline.bar_seconds * static_cast<double>(bars);
  };

  double end = 0;
  double tallest = timeline.min_scale;
  for (const auto& lane : timeline.lanes) {
    for (const auto& layer : stacked(lane.layers)) {
      end = std::max(end, seconds(layer.size()));
      for (const double height : layer) tallest = std::max(tallest, height);
    }
  }
  const double bottom = top + lane_height * static_cast<double>(timeline.lanes.size());
  Canvas canvas{bottom + 24};
  const Scale x{end, left, right};
  const Scale rise{tallest, 0, bar_height};
  draw_columns(canvas, x, bottom, " s");

  double base = top + bar_height;
  for (const auto& lane : timeline.lanes) {
    canvas.label(left - 8, base - bar_height / 4, "end", lane.name);
    // Draw the tallest outline first, so that each lower layer covers part of it.
    const auto layers = stacked(lane.layers);
    for (std::size_t layer = layers.size(); layer-- > 0;) {
      std::string steps = std::format("M{} {}", left, base);
      for (std::size_t bar = 0; bar < layers[layer].size(); ++bar) {
        steps +=
            std::format("V{:.1f}H{:.1f}", base - rise(layers[layer][bar]), x(seconds(bar + 1)));
      }
      canvas.path(std::format("{}V{}Z", steps, base), timeline.layers.at(layer).colour, "none");
    }
    for (std::size_t strip = 0; strip < lane.strips.size(); ++strip) {
      const double y = base + 1 + strip_height * static_cast<double>(strip);
      for (const auto& [from, to] : lane.strips[strip]) {
        canvas.box(x(from), y, std::max(1.0, x(to) - x(from)), strip_height - 1,
                   timeline.strips.at(strip).colour);
      }
    }
    base += lane_height;
  }
  auto keys = timeline.layers;
  keys.append_range(timeline.strips);
  canvas.legend(keys);
  return canvas.finish();
}

}  // namespace precog::report
