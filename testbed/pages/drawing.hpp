// One SVG that stands alone: it takes no style from the page. Lengths are in pixels, and texts are plain.
#pragma once

#include <span>

#include "testbed/pages/axis.hpp"

namespace potluck::testbed {

constexpr double drawing_width = 900;
constexpr double axis_margin = 66;  // Left of a plot, for its ticks and title.
constexpr double axis_depth = 52;   // Likewise below.

struct Point {
  double x = 0;
  double y = 0;
};

struct Box {
  double left = 0;
  double top = 0;
  double width = 0;
  double height = 0;

  [[nodiscard]] double right() const { return left + width; }
  [[nodiscard]] double bottom() const { return top + height; }
};

struct Plot {
  Box box;
  Axis x;
  Axis y;

  [[nodiscard]] Point at(double across, double up) const {
    return {box.left + (x.share(across) * box.width), box.bottom() - (y.share(up) * box.height)};
  }
};

// Where the panel `index` stands in a grid that fills the width from `top` down, with room for its axes.
Box panel_box(std::size_t index, std::size_t columns, double top, double height, double headroom = 0);

enum class Marker : std::uint8_t { circle, square, triangle, diamond, wedge, cross, plus, left, right, none };

struct Pen {
  std::string_view colour = "#111";
  std::string_view dash;
  Marker marker = Marker::none;
  double width = 1.7;  // Of lines; 0 for none.
  double radius = 4;   // Of markers.
};

// The first nine differ in colour, dash and marker alike.
Pen series_pen(std::size_t index);

struct LegendEntry {
  std::string label;
  Pen pen;
  std::string fill;  // A swatch of this is shown instead, if there is one.
};

// An estimate: the font is the reader's.
double text_width(std::string_view text);

// Leaves out the middle, since names often differ only at their ends.
std::string shortened_to(double width, std::string_view text);

class Drawing {
 public:
  enum class Anchor : std::uint8_t { start, middle, end };

  // What is drawn until `end_group` has this class.
  void begin_group(std::string_view name);
  void end_group();

  // Returns the fill that gives this pattern of strokes on a tile of 7 by 7.
  std::string hatching(std::string_view name, std::string_view strokes);

  void text(Point middle, std::string_view words, Anchor anchor, bool bold = false);
  void rectangle(const Box& box, std::string_view fill, std::string_view tooltip = {});
  void area(std::span<const Point> outline, std::string_view fill);
  void line(std::span<const Point> points, const Pen& pen, std::string_view tooltip = {});
  void segment(Point from, Point to, const Pen& pen);
  void mark(Point point, const Pen& pen, std::string_view tooltip = {});

  // Gridlines, ticks and titles. A label that would run into the one before is left out.
  void x_axis(const Plot& plot, bool labelled = true);
  void y_axis(const Plot& plot);
  void axes(const Plot& plot);

  // Along the top. Returns where the room below it begins.
  double legend(std::span<const LegendEntry> entries, double left = axis_margin);

  [[nodiscard]] std::string svg(double height, std::string_view name) const;

 private:
  void element(std::string_view name, std::string_view attributes, std::string_view tooltip = {});

  std::string body_;
};

}  // namespace potluck::testbed
