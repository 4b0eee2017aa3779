#include <array>
#include <cmath>
#include <map>
#include <set>

#include "protocol/text.hpp"
#include "testbed/pages/activity.hpp"
#include "testbed/pages/charts.hpp"

namespace potluck::testbed {
namespace {

// Beyond any of these, executions are summed instead of drawn one by one.
constexpr std::size_t most_drawn_nodes = 150;
constexpr std::size_t most_drawn_periods = 10'000;
constexpr double thinnest_lane = 2;

constexpr std::size_t most_summed_rows = 40;
constexpr std::size_t most_unshared_rows = 80;
constexpr std::size_t most_marked_migrations = 500;
constexpr double rows_height = 680;
constexpr double cluster_gap = 6;
constexpr double widest_name = 130;

struct Shade {
  std::string_view name;
  std::string_view label;
  std::string_view colour;
};

// In the order of `Use`, and then down time. They differ in lightness too.
constexpr std::array<Shade, 5> shades{{{"useful", "useful", "#6fb1e0"},
                                       {"churn", "lost to churn", "#c23b00"},
                                       {"copies", "lost to copies", "#f5c542"},
                                       {"open", "open at the end", "#009e73"},
                                       {"down", "node down", "#d4d4d4"}}};
constexpr std::size_t down_shade = 4;

struct Hatch {
  std::string_view kind;
  std::string_view label;
  std::string_view strokes;
};

constexpr std::array<Hatch, 5> hatches{{{"partition", "partition", "M0 7L7 0"},
                                        {"slow", "slowed", "M0 0L7 7"},
                                        {"slow_disk", "slow disk", "M0 3.5H7"},
                                        {"full_disk", "full disk", "M0 7L7 0M0 0L7 7"},
                                        {"clock_jump", "clock wrong", "M3.5 2.7V4.3M2.7 3.5H4.3"}}};

constexpr Pen migration_pen{.marker = Marker::wedge, .width = 0, .radius = 2.6};
constexpr Pen alarm_pen{.colour = "#882255", .marker = Marker::cross, .width = 0};

class Timeline {
 public:
  explicit Timeline(const History& history) : history_(history), row_of_(history.nodes.size()) {
    std::uint32_t most_slots = 1;
    for (const NodeRecord& node : history.nodes) most_slots = std::max(most_slots, node.slots);
    const auto fitting_height = [most_slots](std::size_t rows) {
      return std::min(rows_height / static_cast<double>(std::max<std::size_t>(rows, 1)),
                      std::max(26.0, std::min(5.0 * most_slots, 200.0)));
    };
    summed_ = history.nodes.size() > most_drawn_nodes ||
              history.executions.size() + history.troubles.size() > most_drawn_periods ||
              fitting_height(history.nodes.size()) / most_slots < thinnest_lane;
    form_rows();
    row_height_ = fitting_height(rows_.size());
  }

  Illustration draw() && {
    place_rows(drawing_.legend(legend_entries(), 10));
    drawing_.x_axis(plot_, history_.migrations.empty());
    label_rows();
    summed_ ? draw_sums() : draw_each();
    draw_faults();
    mark_events();
    const double bottom = history_.migrations.empty() ? plot_.box.bottom() : draw_migration_strip();
    return {drawing_.svg(bottom + axis_depth, "timeline"), caption()};
  }

 private:
  struct Row {
    std::vector<NodeIndex> nodes;
    double top = 0;
  };

  struct Band {  // A cluster's rows.
    std::string name;
    std::size_t first_row = 0;
    std::size_t rows = 0;
  };

  void form_rows() {
    std::map<std::string_view, std::size_t> places;
    std::vector<std::vector<NodeIndex>> clusters;
    for (NodeIndex node = 0; node < history_.nodes.size(); ++node) {
      const auto [place, fresh] = places.emplace(history_.nodes[node].cluster, clusters.size());
      (fresh ? clusters.emplace_back() : clusters[place->second]).push_back(node);
    }
    const bool too_many = clusters.size() > most_summed_rows;
    if (too_many) {
      std::vector<NodeIndex> all;
      for (const std::vector<NodeIndex>& nodes : clusters) all.insert(all.end(), nodes.begin(), nodes.end());
      clusters = {all};
    }
    if (summed_ && history_.nodes.size() > most_unshared_rows)
      nodes_per_row_ = (history_.nodes.size() + most_summed_rows - 1) / most_summed_rows;
    for (const std::vector<NodeIndex>& nodes : clusters) {
      const Band& band =
          bands_.emplace_back(Band{too_many ? counted(places.size(), "cluster") : history_.nodes[nodes.front()].cluster,
                                   rows_.size(), (nodes.size() + nodes_per_row_ - 1) / nodes_per_row_});
      rows_.resize(rows_.size() + band.rows);
      for (std::size_t index = 0; index < nodes.size(); ++index) {
        row_of_[nodes[index]] = band.first_row + (index * band.rows / nodes.size());
        rows_[row_of_[nodes[index]]].nodes.push_back(nodes[index]);
      }
    }
  }

  [[nodiscard]] bool marks_migrations() const {
    return !history_.migrations.empty() && history_.migrations.size() <= most_marked_migrations;
  }

  std::vector<LegendEntry> legend_entries() {
    std::array<bool, shades.size()> shown{};
    for (const Use use : uses_) shown.at(std::to_underlying(use)) = true;
    for (NodeIndex node = 0; node < history_.nodes.size(); ++node) shown[down_shade] |= !downtime_.of(node).empty();
    std::vector<LegendEntry> entries;
    for (std::size_t index = 0; index < shades.size(); ++index) {
      if (shown.at(index))
        entries.push_back({std::string(shades.at(index).label), {}, std::string(shades.at(index).colour)});
    }
    for (const Hatch& hatch : hatches) {
      if (std::ranges::find(history_.troubles, hatch.kind, &Trouble::kind) == history_.troubles.end()) continue;
      fills_[hatch.kind] = drawing_.hatching(hatch.kind, hatch.strokes);
      entries.push_back({std::string(hatch.label), {}, fills_[hatch.kind]});
    }
    if (marks_migrations()) entries.push_back({"tasks received", migration_pen});
    if (std::ranges::any_of(history_.suspicions, &Suspicion::false_alarm))
      entries.push_back({"falsely suspected", alarm_pen});
    return entries;
  }

  void place_rows(double top) {
    double bottom = top;
    for (const Band& band : bands_) {
      for (Row& row : std::span(rows_).subspan(band.first_row, band.rows))
        row.top = std::exchange(bottom, bottom + row_height_);
      bottom += cluster_gap;
      cluster_width_ = std::max(cluster_width_, std::min(text_width(band.name), widest_name) * 1.1);
    }
    if (nodes_per_row_ == 1 && row_height_ >= 13) {
      for (const NodeRecord& node : history_.nodes)
        name_width_ = std::max(name_width_, std::min(text_width(node.name), widest_name));
    }
    const double left = std::max(axis_margin, cluster_width_ + name_width_ + 28);
    plot_ = {{left, top, drawing_width - left - 20, bottom - top}, time_axis(seconds_)};
  }

  void label_rows() {
    const double rule = plot_.box.left - 6 - (name_width_ > 0 ? name_width_ + 8 : 0);
    double free_from = 0;
    for (const Band& band : bands_) {
      const double top = rows_[band.first_row].top;
      const double bottom = top + (static_cast<double>(band.rows) * row_height_);
      drawing_.segment({rule, top}, {rule, bottom}, {.colour = "#555", .width = 1.5});
      const double middle = (top + bottom) / 2;
      if (middle < free_from) continue;
      drawing_.text({rule - 6, middle}, shortened_to(widest_name, band.name), Drawing::Anchor::end, true);
      free_from = middle + 14;
    }
    for (const Row& row : rows_) {
      const double floor = row.top + inner_height();
      drawing_.segment({plot_.box.left, floor}, {plot_.box.right(), floor}, {.colour = "#e6e6e6", .width = 0.5});
      if (name_width_ == 0) continue;
      drawing_.text({plot_.box.left - 6, row.top + (inner_height() / 2)}, short_name(row.nodes.front()),
                    Drawing::Anchor::end);
    }
  }

  [[nodiscard]] std::string short_name(NodeIndex node) const {
    return shortened_to(widest_name, history_.nodes[node].name);
  }

  [[nodiscard]] double inner_height() const { return row_height_ - std::min(row_height_ / 7, 3.0); }

  [[nodiscard]] Box box_of(std::size_t row, Period period) const {
    const double left = plot_.at(period.begin, 0).x;
    return {left, rows_[row].top, std::max(plot_.at(period.end, 0).x - left, 0.3), inner_height()};
  }

  static std::string when(Period period) {
    return sprint("from {} for {}", in_words("at_s", period.begin), in_words("for_s", period.end - period.begin));
  }

  void draw_each() {
    std::vector<std::vector<Instant>> busy_until(history_.nodes.size());
    std::vector<std::size_t> lane_of;
    for (const Execution& execution : history_.executions) {
      std::vector<Instant>& lanes = busy_until[execution.node];
      const auto free = std::ranges::find_if(lanes, [&execution](Instant until) { return until <= execution.started; });
      lane_of.push_back(free - lanes.begin());
      (free == lanes.end() ? lanes.emplace_back() : *free) = execution.ended;
    }
    drawing_.begin_group("down");
    for (NodeIndex node = 0; node < history_.nodes.size(); ++node) {
      for (const Period& period : downtime_.of(node)) {
        drawing_.rectangle(box_of(row_of_[node], period), shades[down_shade].colour,
                           sprint("{} down {}", short_name(node), when(period)));
      }
    }
    drawing_.end_group();
    for (std::size_t use = 0; use < down_shade; ++use) {
      drawing_.begin_group(shades.at(use).name);
      for (std::size_t index = 0; index < uses_.size(); ++index) {
        if (std::to_underlying(uses_[index]) != use) continue;
        const Execution& execution = history_.executions[index];
        draw_execution(execution, shades.at(use), lane_of[index],
                       std::max<std::size_t>(busy_until[execution.node].size(), history_.nodes[execution.node].slots));
      }
      drawing_.end_group();
    }
  }

  void draw_execution(const Execution& execution, const Shade& shade, std::size_t lane, std::size_t lanes) {
    downtime_.for_each_awake(execution, [&](Period period) {
      Box box = box_of(row_of_[execution.node], period);
      box.height /= static_cast<double>(lanes);
      box.top += box.height * static_cast<double>(lane);
      if (box.width > 2) box.width -= 0.6;  // So that neighbours can be told apart.
      if (box.height > 4 && lanes > 1) box.height -= 0.6;
      drawing_.rectangle(
          box, shade.colour,
          sprint("task {} on {}, {}", std::to_underlying(execution.task), short_name(execution.node), when(period)));
    });
  }

  void draw_sums() {
    std::vector sums(rows_.size(), std::vector(shades.size(), Columns(seconds_)));
    for (std::size_t index = 0; index < uses_.size(); ++index) {
      const Execution& execution = history_.executions[index];
      Columns& columns = sums[row_of_[execution.node]][std::to_underlying(uses_[index])];
      downtime_.for_each_awake(execution, [&columns](Period period) { columns.add(period); });
    }
    for (std::size_t row = 0; row < rows_.size(); ++row) {
      const auto has_slots = [this](NodeIndex node) { return history_.nodes[node].slots > 0; };
      const bool by_slots = std::ranges::any_of(rows_[row].nodes, has_slots);
      double slots = 0;
      for (const NodeIndex node : rows_[row].nodes) {
        const double weight = by_slots ? history_.nodes[node].slots : 1;
        slots += weight;
        for (const Period& period : downtime_.of(node)) sums[row][down_shade].add(period, weight);
      }
      draw_stack({box_of(row, {0, plot_.x.high}), {}, {.high = slots}}, sums[row]);
    }
  }

  // Work is stacked from the bottom, and down time hangs from the top.
  void draw_stack(const Plot& plot, std::span<const Columns> layers) {
    std::vector<double> stacked(Columns::count);
    for (std::size_t shade = 0; shade < layers.size(); ++shade) {
      const std::vector<double> levels = layers[shade].levels();
      if (std::ranges::max(levels) == 0) continue;
      if (shade == down_shade)
        std::ranges::transform(levels, stacked.begin(), [&](double down) { return plot.y.high - down; });
      std::vector<Point> outline = steps_of(plot, stacked);
      std::ranges::transform(stacked, levels, stacked.begin(), std::plus{});
      const std::vector<Point> upper = steps_of(plot, stacked);
      outline.insert(outline.end(), upper.rbegin(), upper.rend());
      drawing_.begin_group(shades.at(shade).name);
      drawing_.area(outline, shades.at(shade).colour);
      drawing_.end_group();
    }
  }

  void draw_faults() {
    for (const auto& [kind, fill] : fills_) {
      std::vector<std::vector<Period>> periods(rows_.size());
      for (const Trouble& trouble : history_.troubles) {
        if (trouble.kind != kind) continue;
        add_period(periods[row_of_[trouble.node]], period_of(history_, trouble.begin, trouble.end),
                   summed_ ? seconds_ / 100 : 0);
      }
      drawing_.begin_group(kind);
      for (std::size_t row = 0; row < rows_.size(); ++row) {
        for (const Period& period : periods[row]) {
          Box box = box_of(row, period);
          box.width = std::max(box.width, 3.0);
          drawing_.rectangle(box, fill, sprint("{} {}", kind, when(period)));
        }
      }
      drawing_.end_group();
    }
  }

  void mark_events() {
    drawing_.begin_group("migrations");
    for (const Migration& move :
         std::span(history_.migrations).first(marks_migrations() ? history_.migrations.size() : 0)) {
      drawing_.mark(
          {plot_.at(history_.seconds(move.at), 0).x, rows_[row_of_[move.to]].top + 1.5}, migration_pen,
          sprint("{} from {} to {}", counted(move.tasks, "task"), short_name(move.from), short_name(move.to)));
    }
    drawing_.end_group();
    drawing_.begin_group("alarms");
    std::set<std::pair<long, long>> taken;  // A mark that another would hide is left out.
    for (const Suspicion& alarm : history_.suspicions) {
      if (!alarm.false_alarm) continue;
      const Point point{plot_.at(history_.seconds(alarm.at), 0).x, rows_[row_of_[alarm.of]].top + (inner_height() / 2)};
      if (!taken.emplace(std::lround(point.x / 10), std::lround(point.y / 10)).second) continue;
      drawing_.mark(point, alarm_pen, sprint("{} gave up on {}", short_name(alarm.by), short_name(alarm.of)));
    }
    drawing_.end_group();
  }

  double draw_migration_strip() {
    Columns moved(seconds_);
    for (const Migration& move : history_.migrations) moved.add_at(history_.seconds(move.at), move.tasks);
    const std::vector<double> levels = moved.running_totals();
    const Plot strip{{plot_.box.left, plot_.box.bottom() + 20, plot_.box.width, 80},
                     plot_.x,
                     linear_axis({"Migrations", "", true}, 0, std::ranges::max(levels), 3)};
    drawing_.axes(strip);
    drawing_.area(area_under(strip, levels), "#8c8c8c");
    return strip.box.bottom();
  }

  [[nodiscard]] std::string caption() const {
    const std::string rows =
        summed_ ? sprint(
                      "What the nodes did, summed because there is too much to draw: a row stands for {} and "
                      "shows the shares of {} slots in each {}, with idle slots white{}.",
                      nodes_per_row_ == 1 ? "one node" : sprint("up to {} nodes", nodes_per_row_),
                      nodes_per_row_ == 1 ? "its" : "their", Columns(seconds_).width_in_words(),
                      fills_.empty() || nodes_per_row_ == 1 ? "" : " and hatching where any of them had the fault")
                : "What each node did, grouped by cluster: a lane for each slot and a bar for each execution, "
                  "coloured by what became of its work.";
    if (history_.real) return rows + " Migrations are absent: the messages of a real run cannot be read.";
    if (history_.migrations.empty()) return rows + " No task migrated.";
    return rows + sprint(" Below are the migrations of tasks so far{}.",
                         marks_migrations() ? "" : ", in too many batches to mark on the rows");
  }

  const History& history_;
  double seconds_ = history_.seconds(history_.end);
  std::vector<Use> uses_ = uses_of(history_);
  Downtime downtime_{history_};
  bool summed_ = false;
  std::size_t nodes_per_row_ = 1;
  std::vector<std::size_t> row_of_;
  std::vector<Row> rows_;
  std::vector<Band> bands_;
  double row_height_ = 0;
  double cluster_width_ = 0;
  double name_width_ = 0;                          // 0 if rows go unnamed.
  std::map<std::string_view, std::string> fills_;  // Of the kinds of fault that occur.
  Plot plot_;
  Drawing drawing_;
};

}  // namespace

Illustration timeline_chart(const History& history) { return Timeline(history).draw(); }

}  // namespace potluck::testbed
