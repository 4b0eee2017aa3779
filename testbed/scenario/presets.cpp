#include "testbed/scenario/presets.hpp"

#include <array>
#include <cmath>

namespace potluck::testbed {
namespace {

constexpr std::array presets{
    ChurnPreset{"g5k06", {32.41, 0.48, 14.37, 1.51, 2.42, 0.34, 94.35}, {7.41, 0.35, 0.47, -2.00, 2.20, 0.19, 39.92}},
    ChurnPreset{
        "lanl05", {1779.99, 0.48, 816.60, 5.56, 2.39, 0.35, 5102.71}, {5.92, 0.58, 2.18, 0.05, 1.42, 0.38, 15.44}},
    ChurnPreset{"ldns04", {141.06, 0.51, 79.30, 3.25, 2.33, 0.39, 362.43}, {8.61, 0.63, 5.62, 0.91, 1.64, 0.51, 16.87}},
    ChurnPreset{
        "microsoft99", {67.01, 0.55, 35.30, 2.62, 1.84, 0.41, 162.19}, {16.49, 0.60, 9.34, 1.42, 1.54, 0.46, 35.52}},
    ChurnPreset{"nd07cpu", {13.73, 0.45, 4.16, 0.30, 2.20, 0.30, 46.16}, {4.25, 0.51, 0.74, -1.02, 1.27, 0.28, 15.07}},
    ChurnPreset{"overnet03", {2.29, 0.85, 2.04, 0.19, 0.98, 0.91, 2.53}, {12.00, 0.44, 2.98, 0.08, 1.80, 0.29, 41.64}},
    ChurnPreset{"pl05", {159.49, 0.33, 19.35, 1.44, 2.86, 0.20, 788.03}, {49.61, 0.36, 5.59, 0.40, 2.45, 0.21, 237.65}},
    ChurnPreset{"skype06", {16.27, 0.64, 10.86, 1.60, 1.57, 0.53, 30.79}, {14.31, 0.63, 9.48, 1.40, 1.73, 0.50, 28.53}},
    ChurnPreset{
        "websites02", {11.85, 0.46, 3.68, 0.23, 2.02, 0.31, 38.67}, {1.18, 0.65, 0.61, -1.12, 1.13, 0.50, 2.37}},
};

}  // namespace

std::span<const ChurnPreset> churn_presets() { return presets; }

std::optional<Distribution> fitted(const Fits& fits, std::string_view family) {
  constexpr double hour = 3600;
  if (family == "weibull") return Distribution{Distribution::Weibull{fits.weibull_shape, fits.weibull_scale * hour}};
  if (family == "gamma") return Distribution{Distribution::Gamma{fits.gamma_shape, fits.gamma_scale * hour}};
  if (family == "exponential") return Distribution::exponential(fits.exponential_mean * hour);
  if (family != "lognormal") return std::nullopt;
  const double sigma = fits.lognormal_sigma;
  return Distribution{Distribution::Lognormal{std::exp(fits.lognormal_mu + (sigma * sigma / 2)) * hour, sigma}};
}

}  // namespace potluck::testbed
