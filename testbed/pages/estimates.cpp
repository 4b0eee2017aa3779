#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <set>

#include "protocol/text.hpp"
#include "testbed/pages/charts.hpp"
#include "testbed/pages/contenders.hpp"

namespace potluck::testbed {
namespace {

constexpr std::size_t most_sweeps = 12;
constexpr std::size_t most_swept_rows = 30;
constexpr double logarithmic_ratio = 10;
constexpr Pen seed_pen{.colour = "#777", .marker = Marker::circle, .width = 0, .radius = 1.8};

struct Gauge {
  std::string key;
  Axis axis;  // Holds every seed and interval of the comparison.
};

// None if it is zero or absent in every run. Logarithmic if the means lie far apart and no interval reaches 0.
std::optional<Gauge> gauge_of(const Comparison& comparison, const Measured& measured) {
  std::vector<double> values;
  std::vector<double> means;
  for (const Contender& contender : comparison.contenders) {
    for (const Trial& trial : contender.trials) {
      if (const auto value = value_of(trial.figures, measured.key)) values.push_back(*value);
    }
    if (const auto estimate = contender.estimate(measured.key)) {
      means.push_back(estimate->mean);
      for (const double side : {-1, 1}) values.push_back(estimate->mean + (side * estimate->margin.value_or(0)));
    }
  }
  if (values.empty()) return std::nullopt;
  const auto [low, high] = std::ranges::minmax(values);
  if (high <= 0) return std::nullopt;
  const bool wide = low > 0 && !means.empty() && std::ranges::max(means) > std::ranges::min(means) * logarithmic_ratio;
  return Gauge{measured.key, wide ? logarithmic_axis(measured, low, high) : linear_axis(measured, 0, high)};
}

std::vector<Gauge> gauges_of(const Comparison& comparison) {
  std::vector<Gauge> gauges;
  const auto consider = [&](std::initializer_list<Measured> candidates) {
    for (const Measured& measured : candidates) {
      if (auto gauge = gauge_of(comparison, measured)) gauges.push_back(std::move(*gauge));
    }
  };
  consider({{"Makespan", "makespan_s"},
            {"Mean response", "mean_response_s"},
            {"p99 response", "p99_response_s"},
            {"Late jobs", "late_jobs", true},
            {"Wasted work", "wasted_work"},
            {"Migrations", "migrations", true},
            {"Traffic", "bytes"},
            {"Tasks without a result", "lost", true},
            {"False alarms", "false_alarms", true}});
  // These only fill up the last row of three, or stand in where there is no workload.
  const std::size_t wanted = std::max<std::size_t>((gauges.size() + 2) / 3 * 3, 3);
  consider({{"Utilisation", "utilisation"},
            {"Wide-area traffic", "wide_area_bytes"},
            {"Messages", "messages", true},
            {"Mean time to notice", "mean_time_to_notice_s"}});
  gauges.resize(std::min(gauges.size(), wanted));
  return gauges;
}

// `place` gives the point for a value. Returns the mean's.
template <class Place>
std::optional<Point> draw_estimate(Drawing& drawing, const Contender& contender, std::string_view key, const Pen& pen,
                                   Place place) {
  const std::optional<Estimate> estimate = contender.estimate(key);
  if (!estimate) return std::nullopt;
  const Point from = place(estimate->mean - estimate->margin.value_or(0));
  const Point to = place(estimate->mean + estimate->margin.value_or(0));
  if (from.x != to.x || from.y != to.y) {
    const Point cap = from.y == to.y ? Point{0, 3.5} : Point{3, 0};
    const auto capped = [cap](Point end, double side) { return Point{end.x + (cap.x * side), end.y + (cap.y * side)}; };
    drawing.begin_group("interval");
    const double low_cap = estimate->margin > estimate->mean ? 0 : 1;  // One that goes on below 0 is left open.
    drawing.line(std::array{capped(from, -low_cap), capped(from, low_cap), from, to, capped(to, -1), capped(to, 1)},
                 {.colour = pen.colour, .width = 1.3});
    drawing.end_group();
  }
  drawing.begin_group("mean");
  drawing.mark(place(estimate->mean), pen, sprint("{}: {}", contender.policy, in_words(key, estimate)));
  drawing.end_group();
  return place(estimate->mean);
}

void draw_contender_row(Drawing& drawing, const Plot& plot, double y, const Contender& contender, std::string_view key,
                        const Pen& pen) {
  const auto place = [&plot, y](double value) { return Point{plot.at(value, 0).x, y - 2}; };
  const bool estimated = draw_estimate(drawing, contender, key, pen, place).has_value();
  std::set<long> taken;  // A seed that another would hide is left out.
  drawing.begin_group("seeds");
  for (const Trial& trial : contender.trials) {
    const std::optional<double> value = value_of(trial.figures, key);
    if (!value || contender.trials.size() == 1 || !taken.insert(std::lround(place(*value).x)).second) continue;
    drawing.mark({place(*value).x, y + 6.5}, seed_pen, sprint("seed {}: {}", trial.seed, in_words(key, value)));
  }
  drawing.end_group();
  if (!estimated) drawing.text({plot.box.left + 5, y - 2}, "n/a", Drawing::Anchor::start);
}

std::string estimates_in_words(const Comparison& comparison) {
  return seeds_of(comparison) == 1
             ? "one seed, and so no intervals"
             : sprint("means of {} seeds with 95% confidence intervals (cut off at 0)", seeds_of(comparison));
}

bool lacks_an_estimate(std::span<const Contender> contenders, std::span<const Gauge> gauges) {
  return std::ranges::any_of(contenders, [gauges](const Contender& contender) {
    return std::ranges::any_of(gauges, [&contender](const Gauge& gauge) { return !contender.estimate(gauge.key); });
  });
}

// The values of one varied key, laid along an axis.
struct Sweep {
  std::size_t key = 0;
  std::vector<std::string> values;
  std::vector<double> places;
  Axis axis;
  std::string glossary;  // For labels that had to be numbered.

  [[nodiscard]] double place_of(const Contender& contender) const {
    return places.at(std::ranges::find(values, contender.values.at(key)) - values.begin());
  }
};

// If all the values are numbers with the same unit.
bool lay_out_numbers(Sweep& sweep, const std::string& name) {
  std::set<std::string_view> units;
  for (const std::string& value : sweep.values) {
    double number = 0;
    const auto [rest, error] = std::from_chars(value.data(), value.data() + value.size(), number);
    if (error != std::errc{} || !(std::abs(number) < 1e15)) return false;
    units.insert(std::string_view(value).substr(rest - value.data()));
    sweep.places.push_back(number);
  }
  const auto [low, high] = std::ranges::minmax(sweep.places);
  if (units.size() > 1 || high - low < 1e-12 || units.begin()->find_first_of("0123456789") != std::string_view::npos)
    return false;
  const std::string_view unit = *units.begin();
  const Measured measured{unit.empty() ? name : sprint("{} ({})", name, unit), "as_typed",
                          std::ranges::all_of(sweep.places, [](double each) { return each == std::floor(each); })};
  const bool logarithmic = low > 0 && high > low * logarithmic_ratio && sweep.places.size() > 2;
  Axis& axis = sweep.axis = logarithmic ? logarithmic_axis(measured, low, high) : linear_axis(measured, low, high);
  const double margin = logarithmic ? std::pow(axis.high / axis.low, 0.08) : (axis.high - axis.low) * 0.08;
  axis.low = logarithmic ? axis.low / margin : axis.low - margin;
  axis.high = logarithmic ? axis.high * margin : axis.high + margin;
  return true;
}

void lay_out_categories(Sweep& sweep, const std::string& name, double width) {
  const double room = (width / static_cast<double>(sweep.values.size())) - 6;
  const bool fit =
      std::ranges::all_of(sweep.values, [room](const std::string& each) { return text_width(each) <= room; });
  std::vector<std::string> labels;
  sweep.places.clear();
  for (const std::string& value : sweep.values) {
    sweep.places.push_back(static_cast<double>(labels.size()));
    labels.push_back(fit ? value : sprint("#{}", labels.size() + 1));
    if (!fit) sweep.glossary += sprint("{}{} is {}", labels.size() == 1 ? "" : "; ", labels.back(), value);
  }
  sweep.axis = category_axis(name, labels);
}

Sweep sweep_of(const Comparison& comparison, double width) {
  Sweep sweep;
  for (std::size_t key = 0; key < comparison.varied.size(); ++key) {
    std::vector<std::string> values;
    for (const Contender& contender : comparison.contenders) {
      if (std::ranges::count(values, contender.values.at(key)) == 0) values.push_back(contender.values.at(key));
    }
    if (values.size() > sweep.values.size()) sweep = {key, values};
  }
  if (sweep.values.size() > 1 && !lay_out_numbers(sweep, comparison.varied[sweep.key]))
    lay_out_categories(sweep, comparison.varied[sweep.key], width);
  return sweep;
}

// A missing estimate leaves a gap in its policy's line.
void draw_sweep(Drawing& drawing, const Plot& plot, std::string_view key, const Sweep& sweep, const Heat& heat,
                const Policies& policies) {
  drawing.axes(plot);
  const auto count = static_cast<double>(policies.size());
  std::vector<std::optional<Point>> previous(policies.size());
  for (const Contender* contender : heat.contenders) {
    const std::size_t policy = policies.place_of(*contender);
    const double shift = (static_cast<double>(policy) - ((count - 1) / 2)) * std::min(3.0, 18 / count);
    const auto place = [&](double value) {
      const Point point = plot.at(sweep.place_of(*contender), value);
      return Point{point.x + shift, point.y};
    };
    const std::optional<Point> mean = draw_estimate(drawing, *contender, key, series_pen(policy), place);
    const std::optional<Point> before = std::exchange(previous[policy], mean);
    if (before && mean) drawing.segment(*before, *mean, series_pen(policy));
  }
}

}  // namespace

std::optional<Illustration> side_by_side_chart(const Comparison& comparison) {
  const std::vector<Gauge> gauges = gauges_of(comparison);
  const std::vector<Contender>& contenders = comparison.contenders;
  if (gauges.empty() || (!comparison.varied.empty() && contenders.size() > most_swept_rows)) return std::nullopt;
  constexpr double row_height = 24;
  const Policies policies(comparison);
  std::vector<std::string> labels;
  double left = 0;
  for (const Contender& contender : contenders) {
    const std::string values = contender.values.empty() ? "" : " at " + join(contender.values, ", ");
    labels.push_back(shortened_to(250, contender.policy + values));
    left = std::max(left, text_width(labels.back()) + 16);
  }
  Drawing drawing;
  std::vector<LegendEntry> entries;
  if (seeds_of(comparison) > 1)
    entries = {{"mean and 95% interval", {.marker = Marker::circle, .width = 1.3}}, {"one seed", seed_pen}};
  const double cell = (drawing_width + 14 - left) / 3;
  Box box{left, drawing.legend(entries, left) - 6, cell - 34, row_height * static_cast<double>(contenders.size())};
  for (std::size_t index = 0; index < gauges.size(); ++index) {
    box.left = left + (static_cast<double>(index % 3) * cell);
    if (index > 0 && index % 3 == 0) box.top += box.height + axis_depth + 10;
    const Plot plot{box, gauges[index].axis};
    const auto top_of = [&box](std::size_t row) { return box.top + (static_cast<double>(row) * row_height); };
    for (std::size_t row = 0; row < contenders.size(); ++row) {
      if (row / (comparison.varied.empty() ? 1 : policies.size()) % 2 == 0)
        drawing.rectangle({box.left, top_of(row), box.width, row_height}, "#f5f5f5");
    }
    drawing.x_axis(plot);
    for (std::size_t row = 0; row < contenders.size(); ++row) {
      const double y = top_of(row) + (row_height / 2);
      if (index % 3 == 0) drawing.text({left - 10, y - 1}, labels[row], Drawing::Anchor::end);
      draw_contender_row(drawing, plot, y, contenders[row], gauges[index].key, policies.pen_of(contenders[row]));
    }
  }
  return Illustration{
      drawing.svg(box.bottom() + axis_depth, "side-by-side"),
      sprint("The policies side by side: {}.{}", estimates_in_words(comparison),
             lacks_an_estimate(contenders, gauges) ? " There is no mean (n/a) where a run lacks the measure." : "")};
}

std::vector<Illustration> sweep_charts(const Comparison& comparison) {
  const std::vector<Gauge> gauges = gauges_of(comparison);
  const Sweep sweep = sweep_of(comparison, panel_box(0, 3, 0, 0).width);
  if (gauges.empty() || sweep.values.size() < 2) return {};
  const Policies policies(comparison);
  std::vector<Heat> heats = heats_of(comparison, sweep.key);
  std::vector<Illustration> charts;
  for (Heat& heat : std::span(heats).first(std::min(heats.size(), most_sweeps))) {
    std::ranges::stable_sort(heat.contenders, {}, [&sweep](const Contender* each) { return sweep.place_of(*each); });
    Drawing drawing;
    const double top = drawing.legend(policies.legend());
    Box box;
    for (std::size_t index = 0; index < gauges.size(); ++index) {
      box = panel_box(index, 3, top, 190);
      draw_sweep(drawing, {box, sweep.axis, gauges[index].axis}, gauges[index].key, sweep, heat, policies);
    }
    std::string caption = sprint("The measures against {}{}{}: {}.", comparison.varied[sweep.key],
                                 sweep.glossary.empty() ? "" : " (" + sweep.glossary + ")",
                                 heat.values.empty() ? "" : ", with " + heat.values, estimates_in_words(comparison));
    if (policies.size() > 1) caption += " The policies are set slightly apart sideways.";
    if (lacks_an_estimate(comparison.contenders, gauges))
      caption += " A point is missing where a run lacks the measure.";
    charts.push_back({drawing.svg(box.bottom() + axis_depth, "sweep"), caption});
  }
  if (heats.size() > charts.size())
    charts.back().caption +=
        sprint(" {} more such figures are left out; the table has them.", heats.size() - charts.size());
  return charts;
}

}  // namespace potluck::testbed
