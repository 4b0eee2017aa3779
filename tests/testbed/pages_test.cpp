#include "testbed/pages/pages.hpp"

#include <pugixml.hpp>

#include <algorithm>
#include <cmath>

#include "protocol/text.hpp"
#include "testbed/pages/axis.hpp"
#include "testbed/pages/drawing.hpp"
#include "tests/support/check.hpp"

namespace potluck::testbed {
namespace {

// A history made by hand. Each job has one task, and times are seconds after the start.
struct PagedRun {
  History history{.scenario = "sketch", .policy = "adaptive"};

  PagedRun(std::size_t nodes, std::uint32_t slots, double seconds, std::size_t clusters = 1) {
    history.start = Instant(1min);
    history.end = at(seconds);
    for (std::size_t node = 0; node < nodes; ++node)
      history.nodes.push_back({sprint("n{}", node), sprint("c{}", node % clusters), slots});
    history.capacity.push_back({history.start, nodes * slots, static_cast<double>(nodes * slots)});
    history.traffic.sent_by.resize(nodes);
  }

  [[nodiscard]] Instant at(double seconds) const { return history.start + to_duration(seconds); }

  JobIndex submit() {
    history.jobs.push_back({.first_task = history.tasks.size(), .tasks = 1, .submitted = at(0), .id = JobId{}});
    history.tasks.push_back({1s});
    return static_cast<JobIndex>(history.jobs.size() - 1);
  }

  void attempt(JobIndex job, NodeIndex node, double from, double to, Execution::Ending ending) {
    const bool useful = ending == Execution::Ending::finished;
    if (useful) {
      history.tasks[job] = {1s, at(to), history.executions.size()};
      history.jobs[job].finished = at(to);
    }
    history.executions.push_back(
        {node, {}, Task{1}, {}, at(from), at(to), to_duration(to - from), ending, job, useful});
  }

  void serve(NodeIndex node, double from, double to) { attempt(submit(), node, from, to, Execution::Ending::finished); }

  [[nodiscard]] std::string page() const { return run_page(history, figures_of(history), "potluck-testbed run"); }
};

class ParsedPage {
 public:
  explicit ParsedPage(const std::string& html) {
    REQUIRE(document_.load_string(html.c_str()));
    for (const pugi::xpath_node& found : document_.select_nodes("//svg//@*")) {
      const std::string_view value = found.attribute().value();
      if (value.contains("nan") || value.contains("inf")) FAIL_CHECK(value);
    }
    CHECK(number("count(//svg//text[contains(., 'nan') or contains(., 'inf')] | //rect[@width < 0 or @height < 0])") ==
          0);
    CHECK(number("count(//@href | //@src | //link | //@*[contains(., 'url(') and not(starts-with(., 'url(#'))])") == 0);
    CHECK(number("count(//script)") == 1);
  }

  [[nodiscard]] double number(const std::string& path) const {
    return pugi::xpath_query(path.c_str()).evaluate_number(document_);
  }
  [[nodiscard]] std::string text(const std::string& path) const {
    return pugi::xpath_query(path.c_str()).evaluate_string(document_);
  }
  [[nodiscard]] double count(std::string_view figure, std::string_view group) const {
    return number(sprint("count({})", within(figure, group)));
  }
  [[nodiscard]] double tick(std::string_view figure, std::string_view label) const {
    return number(sprint("//svg[@class='{}']/text[@text-anchor='middle'][.='{}']/@x", figure, label));
  }
  [[nodiscard]] Box bar(std::string_view group, int place = 1) const {
    const auto of = [&](const char* name) {
      return number(sprint("({})[{}]/@{}", within("timeline", group), place, name));
    };
    return {of("x"), of("y"), of("width"), of("height")};
  }
  [[nodiscard]] Point mark(std::string_view figure, std::string_view group, int place = 1) const {
    const std::string moved = text(sprint("substring-after(({})[{}]/@transform, '(')", within(figure, group), place));
    return {std::stod(moved), std::stod(moved.substr(moved.find(' ')))};
  }

  static std::string within(std::string_view figure, std::string_view group) {
    return sprint("//svg[@class='{}']/g[@class='{}']/*", figure, group);
  }

 private:
  pugi::xml_document document_;
};

bool within_a_pixel(double one, double other) { return std::abs(one - other) < 1; }

// Each trial is of one task, which takes so many seconds, or never ends for 0.
Contender paged_contender(std::string policy, std::vector<std::string> values, const std::vector<double>& makespans) {
  Contender contender{std::move(policy), std::move(values)};
  for (const double makespan : makespans) {
    PagedRun run(1, 1, 100);
    run.history.seed = contender.trials.size() + 1;
    run.attempt(run.submit(), 0, 0, makespan, makespan > 0 ? Execution::Ending::finished : Execution::Ending::killed);
    contender.trials.push_back(trial_of(run.history));
  }
  return contender;
}

std::string axis_in_brief(const Axis& axis) {
  std::string brief = axis.title + ":";
  for (const Axis::Tick& tick : axis.ticks) brief += tick.label.empty() ? "" : " " + tick.label;
  return brief;
}

TEST_CASE("axes have round ticks in a unit that suits") {
  CHECK(axis_in_brief(time_axis(0.03)) == "Time (ms): 0 5 10 15 20 25 30");
  CHECK(axis_in_brief(time_axis(7460)) == "Time (min): 0 20 40 60 80 100 120");
  CHECK(axis_in_brief(time_axis(7 * 86400)) == "Time (days): 0 1 2 3 4 5 6 7");
  CHECK(axis_in_brief(linear_axis({"Sent", "bytes"}, 0, 2.3e6)) == "Sent (MB): 0 0.5 1 1.5 2 2.5");
  CHECK(axis_in_brief(linear_axis({"Tasks", "", true}, 0, 2)) == "Tasks: 0 1 2");
  CHECK(axis_in_brief(logarithmic_axis({"Wait", "wait_s"}, 0.07, 130)) == "Wait (s), log scale: 0.1 1 10 100");
}

TEST_CASE("a long label loses its middle, but no part of a character") {
  CHECK(shortened_to(100, "short") == "short");
  for (int width = 30; width < 60; ++width) {
    const std::string label = shortened_to(width, "a€€€€€€€€€€€€z");
    CHECK((is_utf8(label) && label.starts_with('a') && label.ends_with('z') && text_width(label) <= width));
  }
}

TEST_CASE("the timeline puts each event at its time and on its node's row") {
  PagedRun run(3, 1, 10, 2);  // The rows are n0, n2 and n1.
  const JobIndex job = run.submit();
  run.attempt(job, 0, 0, 2, Execution::Ending::killed);
  run.attempt(job, 1, 3, 8, Execution::Ending::finished);
  run.attempt(job, 2, 4, 8, Execution::Ending::stopped);
  run.attempt(run.submit(), 2, 9, 10, Execution::Ending::running);
  run.history.troubles = {{0, "crash", Departure::crash, run.at(2)}, {1, "partition", {}, run.at(5), run.at(7)}};
  run.history.migrations = {{run.at(3), 0, 1, job, 1}};
  run.history.suspicions = {{run.at(3), 1, 0, false}, {run.at(6), 1, 2, true}};
  const ParsedPage page(run.page());
  const auto x_of = [&page](int second) { return page.tick("timeline", sprint("{}", second)); };
  const auto row_of = [&page](int node) { return page.number(sprint("//text[.='n{}']/@y", node)); };
  for (const auto& [group, node, from, to] : {std::tuple{"churn", 0, 0, 2},
                                              {"useful", 1, 3, 8},
                                              {"copies", 2, 4, 8},
                                              {"open", 2, 9, 10},
                                              {"down", 0, 2, 10},
                                              {"partition", 1, 5, 7}}) {
    const Box bar = page.bar(group);
    INFO(std::string(group));
    CHECK(page.count("timeline", group) == 1);
    CHECK(within_a_pixel(bar.left, x_of(from)));
    CHECK(within_a_pixel(bar.right(), x_of(to)));
    CHECK((bar.top < row_of(node) && row_of(node) < bar.bottom()));
  }
  CHECK((row_of(0) < row_of(2) && row_of(2) < row_of(1)));
  CHECK(page.count("timeline", "alarms") == 1);
  CHECK(within_a_pixel(page.mark("timeline", "alarms").x, x_of(6)));
  CHECK(within_a_pixel(page.mark("timeline", "alarms").y, page.bar("copies").top + (page.bar("copies").height / 2)));
  CHECK(within_a_pixel(page.mark("timeline", "migrations").x, x_of(3)));
  CHECK(page.text(ParsedPage::within("timeline", "migrations")) == "1 task from n0 to n1");
}

TEST_CASE("executions at once get a lane each, and sleep interrupts them") {
  PagedRun run(1, 2, 10);
  run.serve(0, 0, 3);
  run.serve(0, 1, 10);
  run.history.troubles = {{0, "sleep", Departure::sleep, run.at(4), run.at(6)}};
  const ParsedPage page(run.page());
  REQUIRE(page.count("timeline", "useful") == 3);
  CHECK(page.bar("useful", 1).bottom() <= page.bar("useful", 2).top);
  CHECK(within_a_pixel(page.bar("useful", 2).right(), page.bar("down").left));
  CHECK(within_a_pixel(page.bar("useful", 3).left, page.bar("down").right()));
}

TEST_CASE("a task waits until it starts, and again when its attempt is lost") {
  PagedRun run(1, 1, 10);
  const JobIndex job = run.submit();
  run.attempt(job, 0, 2, 4, Execution::Ending::killed);
  run.attempt(job, 0, 7, 9, Execution::Ending::finished);
  const auto turns_of = [&run](int panel) {
    const ParsedPage page(run.page());
    const std::string path = page.text(sprint("//svg[@class='load']/g[@class='levels'][{}]/path/@d", panel));
    const double second = page.tick("load", "1") - page.tick("load", "0");
    std::string seconds;
    for (const std::string_view part : split(path, 'H')) {
      if (!part.starts_with('M'))
        seconds += sprint("{:.0f} ", (std::stod(std::string(part)) - page.tick("load", "0")) / second);
    }
    return seconds;
  };
  CHECK(turns_of(1).starts_with("2 4 7 9 10 "));
  CHECK(turns_of(2).starts_with("2 4 7 10 "));
  CHECK(turns_of(3).starts_with("9 10 "));

  run.history.executions.back().useful = false;  // Its result never arrives.
  run.history.tasks.front() = {1s};
  CHECK(turns_of(2).starts_with("2 4 7 10 "));
}

TEST_CASE("percentiles are marked at their response times") {
  PagedRun run(100, 1, 100);
  for (NodeIndex node = 0; node < 100; ++node) run.serve(node, 0, node + 1);
  const ParsedPage page(run.page());
  const auto x_of = [&page](double seconds) {
    return std::lerp(page.tick("responses", "0"), page.tick("responses", "100"), seconds / 100);
  };
  CHECK(within_a_pixel(page.mark("responses", "percentiles", 2).x, x_of(50)));
  CHECK(within_a_pixel(page.mark("responses", "percentiles", 6).x, x_of(99)));
}

TEST_CASE("a real run's timeline says why it has no migrations") {
  PagedRun run(2, 1, 10);
  CHECK_FALSE(run.page().contains("Migrations are absent"));
  run.history.real = true;
  CHECK(run.page().contains("Migrations are absent"));
}

TEST_CASE("hostile names stay text") {
  const std::string name = "<b x='\"&\x1b\xff";
  const std::string shown = printable(name);
  PagedRun run(2, 1, 10);
  run.serve(0, 0, 5);
  History& history = run.history;
  history.scenario = history.policy = history.nodes[0].name = history.nodes[0].cluster = name;
  history.notes = {name};
  history.violations = {{run.at(1), name, name}};
  history.migrations = {{run.at(1), 0, 1, 0, 1}};
  const Comparison comparison{name, {name}, {{name, {name}, {trial_of(history)}}, {name, {"1"}, {trial_of(history)}}}};
  for (const std::string& html : {run_page(history, figures_of(history), name), comparison_page(comparison, name)}) {
    const ParsedPage page(html);
    CHECK((is_utf8(html) && !html.contains('\x1b') && !html.contains("<b x")));
    CHECK(page.text("//pre") == shown);
    for (const char* path : {"//h1", "//section[@class='violations']//li", "//section[@class='notes']//li",
                             "//svg//text[starts-with(., '<b')]"})
      CHECK_CONTAINS(page.text(path), shown);
  }
}

TEST_CASE("a huge history is summed into a small page") {
  for (const std::size_t clusters : {1, 10, 5000}) {
    PagedRun run(5000, 1, 1000, clusters);
    for (NodeIndex index = 0; index < 30'000; ++index) {
      const NodeIndex node = index * 7 % 5000;
      const double from = index / 31.0;
      run.serve(node, from, from + 1 + (index % 17));
      run.history.troubles.push_back({node, "crash", Departure::crash, run.at(from + 20), run.at(from + 29)});
      run.history.migrations.push_back({run.at(from), 0, node, index, 1});
      run.history.suspicions.push_back({run.at(from), 0, node, true});
      run.history.violations.push_back({run.at(from), "once", "twice"});
    }
    const std::string html = run.page();
    CHECK(html.size() < 2'500'000);
    const ParsedPage page(html);
    CHECK(page.count("timeline", "useful") == 40);
    CHECK_CONTAINS(page.text("//figcaption"), "up to 125 nodes");
    CHECK(page.text("//section/ul/li[last()]") == "and 29980 more");
  }
}

TEST_CASE("degenerate runs give sound pages") {
  for (const std::uint32_t slots : {0, 1, 4096}) {
    for (const double seconds : {0.0, 1e-9, 3e7}) {
      PagedRun run(2, slots, seconds);
      run.history.troubles = {{1, "vanish", Departure::vanish, Instant{}}};
      CHECK(ParsedPage(run.page()).number("count(//figure)") == 2);
      const JobIndex job = run.submit();
      CHECK(ParsedPage(run.page()).text("//p") == "No task has a result.");
      run.attempt(job, 0, 0, seconds, Execution::Ending::finished);
      CHECK(ParsedPage(run.page()).number("count(//figure)") == 3);
    }
  }
}

TEST_CASE("a comparison shows each mean with its interval and its seeds") {
  const ParsedPage page(comparison_page(
      {"sketch", {}, {paged_contender("a", {}, {10, 20, 30}), paged_contender("b", {}, {40, 0, 60})}}, ""));
  const auto x_of = [&page](const char* label) { return page.tick("side-by-side", label); };
  CHECK(within_a_pixel(page.mark("side-by-side", "mean").x, x_of("20")));
  CHECK(within_a_pixel(page.mark("side-by-side", "seeds", 2).x, x_of("20")));
  CHECK(within_a_pixel(page.mark("side-by-side", "seeds", 5).x, x_of("60")));
  const std::string interval = page.text(ParsedPage::within("side-by-side", "interval") + "/@d");
  CHECK(
      within_a_pixel(std::stod(interval.substr(interval.find('H') + 1)), std::lerp(x_of("0"), x_of("20"), 44.84 / 20)));
  CHECK(page.number("count(//text[.='n/a'])") >= 1);
  CHECK(page.number("count(//text[.='Migrations'])") == 0);
  CHECK(page.count("responses", "curve") == 4);
}

TEST_CASE("varied values are laid out as numbers only if they share a unit") {
  const auto middle_share = [](const std::vector<std::string>& values) {
    Comparison comparison{"sketch", {"rate"}};
    for (const std::string& value : values) comparison.contenders.push_back(paged_contender("a", {value}, {10}));
    const ParsedPage page(comparison_page(comparison, ""));
    CHECK(page.count("sweep", "interval") == 0);
    const auto x_of = [&page](int place) { return page.mark("sweep", "mean", place).x; };
    return std::lround(100 * (x_of(2) - x_of(1)) / (x_of(3) - x_of(1)));
  };
  CHECK(middle_share({"5/s", "1/s", "2/s"}) == 25);
  CHECK(middle_share({"1", "10", "1000"}) == 33);
  CHECK(middle_share({"1s", "2s", "5min"}) == 50);
  CHECK(middle_share({"crash", "vanish", "{exponential: {mean: 4s}}"}) == 50);
}

TEST_CASE("a second varied key gives a figure for each of its values") {
  Comparison comparison{"sketch", {"how", "count"}};
  for (const char* how : {"crash", "sleep"}) {
    for (const char* count : {"1", "2", "3"})
      comparison.contenders.push_back(paged_contender("a", {how, count}, {5, 6}));
  }
  const ParsedPage page(comparison_page(comparison, ""));
  CHECK(page.number("count(//svg[@class='sweep'])") == 2);
  CHECK_CONTAINS(page.text("//figure[2]/figcaption"), "against count, with how=sleep");
  CHECK(page.count("responses", "curve") == 6);
}

}  // namespace
}  // namespace potluck::testbed
