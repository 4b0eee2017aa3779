// How long hosts stayed up and down in nine traces of the Failure Trace Archive, as fitted by Javadi, Kondo,
// Iosup and Epema (2013).
#pragma once

#include <optional>
#include <span>

#include "testbed/model/distribution.hpp"

namespace potluck::testbed {

// In hours, as published.
struct Fits {
  double exponential_mean;
  double weibull_shape;
  double weibull_scale;
  double lognormal_mu;
  double lognormal_sigma;
  double gamma_shape;
  double gamma_scale;
};

struct ChurnPreset {
  std::string_view name;
  Fits up;
  Fits down;
};

std::span<const ChurnPreset> churn_presets();

// Nothing unless the family is weibull, gamma, lognormal or exponential.
std::optional<Distribution> fitted(const Fits& fits, std::string_view family);

}  // namespace potluck::testbed
