#include <csv.h>

#include "protocol/text.hpp"
#include "testbed/report/data.hpp"
#include "testbed/report/words.hpp"

namespace potluck::testbed {
namespace {

// A spreadsheet would take text that starts like a formula for one.
std::string text_cell(std::string_view text) {
  std::string plain = printable(text);
  if (plain.find_first_of("=+-@") == 0) plain.insert(0, "'");
  std::string quoted(csv_write(nullptr, 0, plain.data(), plain.size()), '\0');
  csv_write(quoted.data(), quoted.size(), plain.data(), plain.size());
  return quoted;
}

}  // namespace

std::string to_csv(const Comparison& comparison) {
  std::vector<std::string> cells{"scenario", "policy"};
  for (const std::string& key : comparison.varied) cells.push_back(text_cell(key));
  cells.emplace_back("seed");
  for (const Figure& figure : comparison.contenders.front().trials.front().figures) cells.push_back(figure.key);
  cells.insert(cells.end(), {"violations", "digest"});
  std::string csv = join(cells, ",") + "\n";
  for (const Contender& contender : comparison.contenders) {
    for (const Trial& trial : contender.trials) {
      cells = {text_cell(comparison.scenario), text_cell(contender.policy)};
      for (const std::string& value : contender.values) cells.push_back(text_cell(value));
      cells.push_back(std::to_string(trial.seed));
      for (const Figure& figure : trial.figures) cells.push_back(figure.value ? sprint("{}", *figure.value) : "");
      cells.insert(cells.end(), {std::to_string(trial.violations.size()), text_cell(digest_in_words(trial.digest))});
      csv += join(cells, ",") + "\n";
    }
  }
  return csv;
}

}  // namespace potluck::testbed
