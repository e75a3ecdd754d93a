#include "cli/chart.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace graft::cli {
namespace {

constexpr double kWidth = 480, kHeight = 300, kLeft = 62, kRight = 470, kTop = 8, kBottom = 256;
constexpr size_t kMostLinePoints = 200;

class Axis {
 public:
  Axis(const std::vector<double>& values, double from, double to) : from_(from), to_(to) {
    const auto [least, most] = std::ranges::minmax(values);
    const double margin = 0.05 * (most > least ? most - least : std::max(std::abs(most), 1e-3));
    least_ = least - margin;
    most_ = most + margin;
  }

  double place(double value) const { return std::lerp(from_, to_, (value - least_) / (most_ - least_)); }

  // A few multiples of 1, 2 or 5 times a power of ten.
  std::vector<double> ticks(double least_step) const {
    const double rough = (most_ - least_) / 6, power = std::pow(10, std::floor(std::log10(rough)));
    const double step = std::max(least_step, power * (rough > 5 * power ? 10 : rough > 2 * power ? 5 : 2));
    std::vector<double> values;
    for (auto index = static_cast<int64_t>(std::ceil(least_ / step));
         static_cast<double>(index) * step <= most_; ++index)
      values.push_back(static_cast<double>(index) * step);
    return values;
  }

 private:
  double from_, to_, least_ = 0, most_ = 0;
};

std::string axes_svg(const Chart& chart, const Axis& x, const Axis& y) {
  std::string svg;
  for (const double tick : x.ticks(chart.whole_x ? 1 : 0)) {
    svg += fmt::format(R"(<path class="grid" d="M{0:.1f} {1}V{2}"/><text x="{0:.1f}" y="{3}">{4:.7g}</text>)",
                       x.place(tick), kTop, kBottom, kBottom + 16, tick);
  }
  for (const double tick : y.ticks(0)) {
    svg += fmt::format(
        R"(<path class="grid" d="M{1} {0:.1f}H{2}"/><text class="y" x="{3}" y="{0:.1f}">{4:.6g}</text>)",
        y.place(tick), kLeft, kRight, kLeft - 6, tick);
  }
  svg += fmt::format(R"(<text x="{}" y="{}">{}</text>)", (kLeft + kRight) / 2, kHeight - 6,
                     html_text(chart.x_label));
  return svg + fmt::format(R"svg(<text transform="translate(12 {}) rotate(-90)">{}</text>)svg",
                           (kTop + kBottom) / 2, html_text(chart.y_label));
}

std::string series_svg(const ChartSeries& series, const Axis& x, const Axis& y) {
  const std::vector<ChartPoint>& points = series.points;
  std::string svg;
  if (series.joined && points.size() > 1) {
    const size_t shown = std::min(points.size(), kMostLinePoints);
    for (size_t index = 0; index < shown; ++index) {
      const ChartPoint& point = points[index * (points.size() - 1) / (shown - 1)];
      svg += fmt::format("{:.1f},{:.1f} ", x.place(point.x), y.place(point.y));
    }
    return fmt::format(R"(<polyline class="{}" points="{}"><title>{}</title></polyline>)", series.style, svg,
                       html_text(series.tip));
  }
  for (const ChartPoint& point : points) {
    svg += fmt::format(R"(<circle class="{}" cx="{:.1f}" cy="{:.1f}" r="4"><title>{}</title></circle>)",
                       series.style, x.place(point.x), y.place(point.y),
                       html_text(point.tip.empty() ? series.tip : point.tip));
  }
  return svg;
}

}  // namespace

std::string html_text(std::string_view text) {
  std::string escaped;
  for (const char letter : text) {
    const bool is_markup = std::string_view("&<>\"'").find(letter) != std::string_view::npos;
    escaped += is_markup ? fmt::format("&#{};", int{letter}) : std::string(1, letter);
  }
  return escaped;
}

std::string chart_html(const Chart& chart) {
  std::vector<double> xs, ys;
  std::string legend;
  for (const ChartSeries& series : chart.series) {
    for (const ChartPoint& point : series.points) {
      xs.push_back(point.x);
      ys.push_back(point.y);
    }
    const std::string key =
        fmt::format(R"(<span class="{}">{}</span> )", series.style, html_text(series.legend));
    if (!series.legend.empty() && !series.points.empty() && legend.find(key) == std::string::npos)
      legend += key;
  }
  if (xs.empty()) return {};
  const Axis x(xs, kLeft, kRight), y(chart.shown_y.empty() ? ys : chart.shown_y, kBottom, kTop);
  std::string marks;
  for (const ChartSeries& series : chart.series) marks += series_svg(series, x, y) + "\n";
  // The inner element cuts off what leaves the range.
  return fmt::format(R"(<figure><figcaption>{0}</figcaption>
<svg viewBox="0 0 {1} {2}" role="img" aria-label="{0}">{3}
<svg x="{4}" y="{5}" width="{6}" height="{7}" viewBox="{4} {5} {6} {7}">
{8}</svg></svg><p class="legend">{9}</p></figure>
)",
                     html_text(chart.title), kWidth, kHeight, axes_svg(chart, x, y), kLeft, kTop,
                     kRight - kLeft, kBottom - kTop, marks, legend);
}

}  // namespace graft::cli
