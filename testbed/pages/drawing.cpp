#include "testbed/pages/drawing.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "protocol/text.hpp"
#include "testbed/pages/markup.hpp"

namespace potluck::testbed {
namespace {

constexpr Pen axis_pen{.colour = "#333", .width = 1};
constexpr Pen grid_pen{.colour = "#e6e6e6", .width = 1};

// For a radius of 1.
constexpr std::array<std::string_view, 9> marker_shapes{"M-1 0A1 1 0 0 0 1 0A1 1 0 0 0-1 0",
                                                        "M-.9-.9H.9V.9H-.9Z",
                                                        "M0-1.2L1.15.9H-1.15Z",
                                                        "M0-1.3L1.2 0L0 1.3L-1.2 0Z",
                                                        "M0 1.2L1.15-.9H-1.15Z",
                                                        "M-1-1L1 1M-1 1L1-1",
                                                        "M0-1.3V1.3M-1.3 0H1.3",
                                                        "M-1.2 0L.9 1.15V-1.15Z",
                                                        "M1.2 0L-.9 1.15V-1.15Z"};

double to_tenths(double length) { return (std::round(length * 10) / 10) + 0.0; }

// Corners in the middle of a level or upright stretch are left out.
std::string path_through(std::span<const Point> points) {
  std::vector<Point> corners;
  for (const Point& exact : points) {
    const Point point{to_tenths(exact.x), to_tenths(exact.y)};
    if (corners.size() >= 2) {
      const Point& before = corners[corners.size() - 2];
      const Point& last = corners.back();
      const bool straight = (before.x == last.x && last.x == point.x) || (before.y == last.y && last.y == point.y);
      if (straight && ((last.x - before.x) * (point.x - last.x)) + ((last.y - before.y) * (point.y - last.y)) >= 0)
        corners.pop_back();
    }
    corners.push_back(point);
  }
  std::string path;
  for (std::size_t index = 0; index < corners.size(); ++index) {
    const auto [x, y] = corners[index];
    path += index == 0                  ? sprint("M{} {}", x, y)
            : y == corners[index - 1].y ? sprint("H{}", x)
            : x == corners[index - 1].x ? sprint("V{}", y)
                                        : sprint("L{} {}", x, y);
  }
  return path;
}

bool continues_a_character(char byte) { return (static_cast<std::uint8_t>(byte) & 0xc0U) == 0x80; }

double width_of_byte(char byte) {
  if (continues_a_character(byte)) return 3;
  if (std::string_view(" .,:;/-()ijlftr").contains(byte)) return 4.2;
  if (std::string_view("mwMW%@").contains(byte)) return 12;
  return byte >= 'A' && byte <= 'Z' ? 9.5 : 7.4;
}

}  // namespace

Box panel_box(std::size_t index, std::size_t columns, double top, double height, double headroom) {
  const double cell = drawing_width / static_cast<double>(columns);
  const std::size_t row = index / columns;
  return {(static_cast<double>(index % columns) * cell) + axis_margin,
          top + headroom + (static_cast<double>(row) * (headroom + height + axis_depth + 8)), cell - axis_margin - 20,
          height};
}

Pen series_pen(std::size_t index) {
  // Okabe and Ito's colours, with wine and grey for their yellow, which is faint on white.
  constexpr std::array<std::string_view, 9> colours{"#0072b2", "#d55e00", "#009e73", "#cc79a7", "#111",
                                                    "#e69f00", "#56b4e9", "#882255", "#808080"};
  constexpr std::array<std::string_view, 9> dashes{"",    "7 3",         "2 2",      "8 3 2 3", "12 4",
                                                   "4 4", "8 2 2 2 2 2", "12 3 4 3", "2 5"};
  const std::size_t shifted = (index + (index / colours.size())) % colours.size();
  return {colours.at(index % colours.size()), dashes.at(shifted), static_cast<Marker>(shifted)};
}

double text_width(std::string_view text) {
  double width = 0;
  for (const char byte : printable(text)) width += width_of_byte(byte);
  return width;
}

std::string shortened_to(double width, std::string_view text) {
  std::string whole = printable(text);
  if (text_width(whole) <= width + 0.01) return whole;
  const double half = (width - text_width("…")) / 2;
  std::size_t head = 0;
  std::size_t tail = whole.size();
  for (double used = 0; head < tail && used + width_of_byte(whole[head]) <= half;) used += width_of_byte(whole[head++]);
  for (double used = 0; head < tail && used + width_of_byte(whole[tail - 1]) <= half;)
    used += width_of_byte(whole[--tail]);
  while (head > 0 && continues_a_character(whole[head])) --head;
  while (continues_a_character(whole[tail])) ++tail;
  return whole.substr(0, head) + "…" + whole.substr(tail);
}

void Drawing::element(std::string_view name, std::string_view attributes, std::string_view tooltip) {
  body_ += tooltip.empty() ? sprint("<{} {}/>\n", name, attributes)
                           : sprint("<{0} {1}><title>{2}</title></{0}>\n", name, attributes, escaped(tooltip));
}

void Drawing::begin_group(std::string_view name) { body_ += sprint("<g class='{}'>", name); }
void Drawing::end_group() { body_ += "</g>\n"; }

std::string Drawing::hatching(std::string_view name, std::string_view strokes) {
  body_ += sprint(
      "<defs><pattern id='{}' width='7' height='7' patternUnits='userSpaceOnUse'>"
      "<path d='{}' fill='none' stroke='#111' stroke-width='.8'/></pattern></defs>\n",
      name, strokes);
  return sprint("url(#{})", name);
}

void Drawing::text(Point middle, std::string_view words, Anchor anchor, bool bold) {
  constexpr std::array<std::string_view, 3> anchors{"start", "middle", "end"};
  body_ += sprint("<text x='{}' y='{}' text-anchor='{}'{}>{}</text>\n", to_tenths(middle.x), to_tenths(middle.y + 4.5),
                  anchors.at(std::to_underlying(anchor)), bold ? " font-weight='bold'" : "", escaped(words));
}

void Drawing::rectangle(const Box& box, std::string_view fill, std::string_view tooltip) {
  element("rect",
          sprint("x='{}' y='{}' width='{}' height='{}' fill='{}'", to_tenths(box.left), to_tenths(box.top),
                 to_tenths(box.width), to_tenths(box.height), fill),
          tooltip);
}

void Drawing::area(std::span<const Point> outline, std::string_view fill) {
  element("path", sprint("d='{}Z' fill='{}'", path_through(outline), fill));
}

void Drawing::line(std::span<const Point> points, const Pen& pen, std::string_view tooltip) {
  if (points.size() < 2 || pen.width == 0) return;
  element("path",
          sprint("d='{}' fill='none' stroke='{}' stroke-width='{}'{}", path_through(points), pen.colour, pen.width,
                 pen.dash.empty() ? "" : sprint(" stroke-dasharray='{}'", pen.dash)),
          tooltip);
}

void Drawing::segment(Point from, Point to, const Pen& pen) { line(std::array{from, to}, pen); }

void Drawing::mark(Point point, const Pen& pen, std::string_view tooltip) {
  if (pen.marker == Marker::none) return;
  const bool strokes = pen.marker == Marker::cross || pen.marker == Marker::plus;
  element("path",
          sprint("transform='translate({} {}) scale({})' d='{}' {}='{}'{}", to_tenths(point.x), to_tenths(point.y),
                 pen.radius, marker_shapes.at(std::to_underlying(pen.marker)), strokes ? "stroke" : "fill", pen.colour,
                 strokes ? " stroke-width='.5'" : ""),
          tooltip);
}

void Drawing::x_axis(const Plot& plot, bool labelled) {
  const Box& box = plot.box;
  double free_from = 0;
  for (const auto& [value, label] : plot.x.ticks) {
    const double x = plot.at(value, 0).x;
    segment({x, box.bottom()}, {x, box.bottom() + (label.empty() ? 2 : 4)}, axis_pen);
    if (label.empty()) continue;
    segment({x, box.top}, {x, box.bottom()}, grid_pen);
    if (!labelled || x - (text_width(label) / 2) < free_from) continue;
    text({x, box.bottom() + 14}, label, Anchor::middle);
    free_from = x + (text_width(label) / 2) + 5;
  }
  segment({box.left, box.bottom()}, {box.right(), box.bottom()}, axis_pen);
  if (!labelled) return;
  text({box.left + (box.width / 2), box.bottom() + 34}, shortened_to(box.width + 36, plot.x.title), Anchor::middle);
}

void Drawing::y_axis(const Plot& plot) {
  const Box& box = plot.box;
  double free_from = box.bottom() + 1;
  for (const auto& [value, label] : plot.y.ticks) {
    const double y = plot.at(0, value).y;
    segment({box.left - (label.empty() ? 2 : 4), y}, {box.left, y}, axis_pen);
    if (label.empty() || y > free_from) continue;
    if (y < box.bottom() - 0.5) segment({box.left, y}, {box.right(), y}, grid_pen);
    text({box.left - 7, y}, label, Anchor::end);
    free_from = y - 14;
  }
  segment({box.left, box.top}, {box.left, box.bottom()}, axis_pen);
  const auto upright = [&](double x, std::string_view words) {
    body_ += sprint("<text transform='translate({} {}) rotate(-90)' text-anchor='middle'>{}</text>\n",
                    to_tenths(box.left - axis_margin + x), to_tenths(box.top + (box.height / 2)), escaped(words));
  };
  const std::string_view title = plot.y.title;
  const std::size_t unit = text_width(title) > box.height + 10 ? title.find(" (") : std::string_view::npos;
  upright(unit == std::string_view::npos ? 16 : 12, title.substr(0, unit));
  if (unit != std::string_view::npos) upright(27, title.substr(unit + 1));
}

void Drawing::axes(const Plot& plot) {
  x_axis(plot);
  y_axis(plot);
}

double Drawing::legend(std::span<const LegendEntry> entries, double left) {
  Point next{left, 12};
  begin_group("legend");
  for (const auto& [whole_label, pen, fill] : entries) {
    const std::string label = shortened_to(drawing_width / 2, whole_label);
    const double sample = !fill.empty() ? 21 : pen.width > 0 ? 38 : 10;
    if (next.x + sample + 6 + text_width(label) > drawing_width) next = {left, next.y + 20};
    if (fill.empty()) {
      segment(next, {next.x + sample, next.y}, pen);
      mark({next.x + (sample / 2), next.y}, pen);
    } else {
      rectangle({next.x, next.y - 6, sample, 12}, fill);
    }
    text({next.x + sample + 6, next.y}, label, Anchor::start);
    next.x += sample + text_width(label) + 22;
  }
  end_group();
  return entries.empty() ? 12 : next.y + 26;
}

std::string Drawing::svg(double height, std::string_view name) const {
  return sprint(
      "<svg xmlns='http://www.w3.org/2000/svg' class='{0}' width='{1}' height='{2}' viewBox='0 0 {1} {2}' "
      "font-family='Helvetica,Arial,sans-serif' font-size='13' fill='#111' stroke-linejoin='round'>\n"
      "<rect width='{1}' height='{2}' fill='#fff'/>\n{3}</svg>",
      name, drawing_width, std::ceil(height), body_);
}

}  // namespace potluck::testbed
