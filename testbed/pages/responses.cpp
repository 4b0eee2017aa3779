#include <algorithm>
#include <array>
#include <cmath>

#include "protocol/text.hpp"
#include "testbed/pages/charts.hpp"
#include "testbed/pages/contenders.hpp"

namespace potluck::testbed {
namespace {

constexpr std::size_t most_response_panels = 12;
constexpr double finest_trial_share = 0.001;  // A trial keeps no more than its thousandths.

struct ResponseCurve {
  struct Step {
    double seconds = 0;
    double share = 0;  // Of the tasks that took no longer.
  };

  std::string name;
  Pen pen;
  std::vector<Step> steps;

  [[nodiscard]] const Step& reaching(double share) const {
    return *std::ranges::lower_bound(steps.begin(), steps.end() - 1, share - 1e-9, {}, &Step::share);
  }
};

// Each sample is ascending, and counts as much as any other.
std::vector<ResponseCurve::Step> pooled_steps(std::vector<std::span<const double>> samples) {
  std::erase_if(samples, [](std::span<const double> sample) { return sample.empty(); });
  std::vector<ResponseCurve::Step> steps;
  for (const std::span<const double> sample : samples) {
    for (const double seconds : sample)
      steps.push_back({seconds, 1 / static_cast<double>(sample.size() * samples.size())});
  }
  if (samples.size() > 1) std::ranges::stable_sort(steps, {}, &ResponseCurve::Step::seconds);
  for (std::size_t index = 1; index < steps.size(); ++index) steps[index].share += steps[index - 1].share;
  return steps;
}

// Logarithmic if a linear axis would squeeze a quarter of some curve into its first twentieth.
Axis response_axis(std::span<const ResponseCurve> curves, int most_steps) {
  double high = 0;
  for (const ResponseCurve& curve : curves) high = std::max(high, curve.steps.back().seconds);
  double low = high;
  double quartile = high;
  for (const ResponseCurve& curve : curves) {
    low = std::min(low, curve.reaching(0.01).seconds);
    quartile = std::min(quartile, curve.reaching(0.25).seconds);
  }
  const Measured measured{"Response time", "response_s"};
  return quartile * 20 < high ? logarithmic_axis(measured, std::max(low, high / 1e6), high)
                              : linear_axis(measured, 0, high, most_steps);
}

Axis cumulative_axis() { return linear_axis({"Cumulative share of tasks", "share"}, 0, 1); }

// A plot with a logarithmic share is of the tail.
Point response_point(const Plot& plot, double seconds, double share) {
  return plot.at(seconds, plot.y.logarithmic ? 1 - share : share);
}

void draw_response_curve(Drawing& drawing, const Plot& plot, const ResponseCurve& curve) {
  std::vector<Point> points{response_point(plot, curve.steps.front().seconds, 0)};
  for (const ResponseCurve::Step& step : curve.steps) {
    const Point last = points.back();
    const Point point = response_point(plot, step.seconds, step.share);
    const double distance = std::abs(point.x - last.x) + std::abs(point.y - last.y);
    if (distance < 1.5 && &step != &curve.steps.back()) continue;
    if (distance > 3) points.push_back({point.x, last.y});
    points.push_back(point);
    if (point.y >= plot.box.bottom() && plot.y.logarithmic) break;
  }
  drawing.begin_group("curve");
  drawing.line(points, curve.pen, curve.name);
  drawing.end_group();
  for (const double share : {0.5, 0.9, 0.99}) {
    const double seconds = curve.reaching(share).seconds;

    drawing.mark(response_point(plot, seconds, share), curve.pen,
                 sprint("{}: {:.0f}% within {}", curve.name, share * 100, in_words("response_s", seconds)));
  }
}

std::array<Plot, 2> body_and_tail(std::span<const ResponseCurve> curves, double top, double finest_share) {
  const Axis across = response_axis(curves, 7);
  std::size_t most = 100;  // So that the 99th percentile is in view.
  for (const ResponseCurve& curve : curves) most = std::max(most, curve.steps.size());
  const double least = std::max(finest_share, 1 / static_cast<double>(most));
  return {{{panel_box(0, 2, top, 250), across, cumulative_axis()},
           {panel_box(1, 2, top, 250), across, logarithmic_axis({"Tasks that took longer", "share"}, least, 1)}}};
}

std::vector<ResponseCurve> curves_of(const Heat& heat, const Policies& policies) {
  std::vector<ResponseCurve> curves;
  for (const Contender* contender : heat.contenders) {
    std::vector<std::span<const double>> samples;
    samples.reserve(contender->trials.size());
    for (const Trial& trial : contender->trials) samples.emplace_back(trial.responses);
    curves.push_back({contender->policy, policies.pen_of(*contender), pooled_steps(samples)});
    if (curves.back().steps.empty()) curves.pop_back();
  }
  return curves;
}

}  // namespace

std::optional<Illustration> response_chart(const History& history, std::span<const Figure> figures) {
  const std::vector<double> responses = responses_of(history);
  if (responses.empty()) return std::nullopt;
  const std::array curves{ResponseCurve{"tasks", {.colour = series_pen(0).colour}, pooled_steps({responses})}};
  constexpr std::array percentiles{50, 90, 99};
  std::vector<LegendEntry> entries;
  std::vector<double> times;
  for (const int percent : percentiles) {
    times.push_back(value_of(figures, sprint("p{}_response_s", percent)).value_or(0));
    entries.push_back({sprint("{}% within {}", percent, in_words("response_s", times.back())),
                       {.marker = static_cast<Marker>(entries.size()), .width = 0}});
  }
  Drawing drawing;
  const std::array plots = body_and_tail(curves, drawing.legend(entries), 0);
  for (const Plot& plot : plots) {
    drawing.axes(plot);
    draw_response_curve(drawing, plot, curves.front());
    drawing.begin_group("percentiles");
    for (std::size_t index = 0; index < percentiles.size(); ++index) {
      const Point point = response_point(plot, times[index], percentiles.at(index) / 100.0);
      drawing.segment(point, {point.x, plot.box.bottom()}, {.colour = "#777", .dash = "2 3", .width = 1});
      drawing.mark(point, entries[index].pen, entries[index].label);
    }
    drawing.end_group();
  }
  return Illustration{
      drawing.svg(plots[0].box.bottom() + axis_depth, "responses"),
      sprint("Response time, from submission to result, of the {} with a result: the cumulative "
             "distribution (left) and its tail on a logarithmic scale (right).",
             responses.size() == 1 ? "one task" : in_words("tasks", static_cast<double>(responses.size())) + " tasks")};
}

std::optional<Illustration> response_chart(const Comparison& comparison) {
  const Policies policies(comparison);
  const std::vector<Heat> heats = heats_of(comparison);
  const std::size_t shown = std::min(heats.size(), most_response_panels);
  std::vector<ResponseCurve> curves;
  std::vector<std::size_t> starts{0};
  for (const Heat& heat : std::span(heats).first(shown)) {
    std::ranges::move(curves_of(heat, policies), std::back_inserter(curves));
    starts.push_back(curves.size());
  }
  if (curves.empty()) return std::nullopt;
  Drawing drawing;
  const double top = drawing.legend(policies.legend());
  double bottom = 0;
  const auto draw = [&](const Plot& plot, std::size_t heat) {
    drawing.axes(plot);
    for (std::size_t index = starts[heat]; index < starts[heat + 1]; ++index)
      draw_response_curve(drawing, plot, curves[index]);
    bottom = plot.box.bottom();
  };
  if (shown == 1) {
    for (const Plot& plot : body_and_tail(curves, top, finest_trial_share)) draw(plot, 0);
  }
  const Axis across = response_axis(curves, 5);
  for (std::size_t heat = 0; shown > 1 && heat < shown; ++heat) {
    const std::vector<std::string>& values = heats[heat].contenders.front()->values;
    const Box box = panel_box(heat, shown == 2 || shown == 4 ? 2 : 3, top, 190, 20);
    drawing.text({box.left + (box.width / 2), box.top - 16}, shortened_to(box.width, join(values, ", ")),
                 Drawing::Anchor::middle, true);
    draw({box, across, cumulative_axis()}, heat);
  }
  return Illustration{
      drawing.svg(bottom + axis_depth, "responses"),
      sprint("Response time of the tasks with a result, pooled over {}: the cumulative distribution {}{}. Markers "
             "are at 50%, 90% and 99%.",
             counted(seeds_of(comparison), "seed"),
             shown == 1 ? "(left) and its tail on a logarithmic scale (right)"
                        : "for each value of " + join(comparison.varied, " and "),
             shown < heats.size() ? sprint(" (the first {} of {})", shown, heats.size()) : "")};
}

}  // namespace potluck::testbed
