// Lines and points as inline SVG. The page's style sheet colours them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace graft::cli {

// Safe in an element's text and in a quoted attribute.
std::string html_text(std::string_view text);

struct ChartPoint {
  double x = 0, y = 0;
  std::string tip;  // shown on hovering
};

struct ChartSeries {
  std::string style;   // a class of the style sheet
  std::string legend;  // empty for none
  bool joined = false;
  std::vector<ChartPoint> points;
  std::string tip;
};

struct Chart {
  std::string title, x_label, y_label;
  std::vector<ChartSeries> series;  // later ones lie on top
  bool whole_x = false;             // its ticks are whole numbers
  std::vector<double> shown_y;  // the range need hold only these, if there are any; lines are cut off there
};

// A figure with its caption and legend, or nothing for a chart without points.
std::string chart_html(const Chart& chart);

}  // namespace graft::cli
