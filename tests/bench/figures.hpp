// Taking figures, and summing them up.
#pragma once

#include <functional>
#include <string>
#include <vector>

namespace potluck::bench {

double seconds_of(const std::function<void()>& action);

// Throws if `text` lacks the label.
double number_after(const std::string& text, std::string_view label);

double median(std::vector<double> values);
std::string median_and_range(const std::vector<double>& values, int decimals = 2);

}  // namespace potluck::bench
