#include "testbed/model/distribution.hpp"

#include <cmath>
#include <numbers>
#include <numeric>

#include "protocol/overloaded.hpp"
#include "testbed/model/digest.hpp"

namespace potluck::testbed {
namespace {

using D = Distribution;

// Box and Muller.
double draw_normal(Random& random) {
  const double radius = std::sqrt(-2 * std::log(draw_fraction(random)));
  return radius * std::cos(2 * std::numbers::pi * draw_fraction(random));
}

// Marsaglia and Tsang, with a scale of 1.
double draw_gamma(double shape, Random& random) {
  const double factor = shape < 1 ? std::pow(draw_fraction(random), 1 / shape) : 1;
  const double mode = (shape < 1 ? shape + 1 : shape) - (1.0 / 3);
  for (;;) {
    const double normal = draw_normal(random);
    const double root = 1 + (normal / std::sqrt(9 * mode));
    const double cube = root * root * root;
    if (cube > 0 && std::log(draw_fraction(random)) < (normal * normal / 2) + (mode * (1 - cube + std::log(cube)))) {
      return factor * mode * cube;
    }
  }
}

double draw_lognormal(const D::Lognormal& d, double shift, Random& random) {
  return d.mean * std::exp((d.sigma * draw_normal(random)) + (shift * d.sigma * d.sigma));
}

double sum_of(const D::Listed& d) { return std::accumulate(d.values->begin(), d.values->end(), 0.0); }

// Each value as likely as its probability times its length.
double draw_by_length(const Distribution& distribution, Random& random) {
  return std::visit(
      Overloaded{
          [](const D::Constant& d) { return d.value; },
          [&](const D::Uniform& d) {
            return std::sqrt(std::lerp(d.min * d.min, d.max * d.max, draw_fraction(random)));
          },
          [&](const D::Lognormal& d) { return draw_lognormal(d, 0.5, random); },
          [&](const D::Weibull& d) { return d.scale * std::pow(draw_gamma(1 + (1 / d.shape), random), 1 / d.shape); },
          [&](const D::Gamma& d) { return d.scale * draw_gamma(d.shape + 1, random); },
          [&](const D::Listed& d) {
            double left = sum_of(d) * draw_fraction(random);
            for (const double value : *d.values) {
              left -= value;
              if (left <= 0) return value;
            }
            return d.values->back();
          },
      },
      distribution.form);
}

}  // namespace

Random stream_for(std::uint64_t seed, std::string_view purpose, std::uint64_t index) {
  return Random(Random(Digest().add(seed).add(purpose).add(index).value()).next());
}

double draw_fraction(Random& random) { return (static_cast<double>(random.next() >> 12U) + 0.5) * 0x1p-52; }

Duration duration_of(double seconds) {
  constexpr double longest = 10 * 365 * 86400.0;
  return std::chrono::round<std::chrono::microseconds>(std::chrono::duration<double>(std::min(longest, seconds)));
}

double Distribution::mean() const {
  return std::visit(Overloaded{
                        [](const Constant& d) { return d.value; },
                        [](const Uniform& d) { return (d.min + d.max) / 2; },
                        [](const Lognormal& d) { return d.mean; },
                        [](const Weibull& d) { return d.scale * std::tgamma(1 + (1 / d.shape)); },
                        [](const Gamma& d) { return d.scale * d.shape; },
                        [](const Listed& d) { return sum_of(d) / static_cast<double>(d.values->size()); },
                    },
                    form);
}

double Distribution::draw(Random& random) const {
  return std::visit(
      Overloaded{
          [](const Constant& d) { return d.value; },
          [&](const Uniform& d) { return std::lerp(d.min, d.max, draw_fraction(random)); },
          [&](const Lognormal& d) { return draw_lognormal(d, -0.5, random); },
          [&](const Weibull& d) { return d.scale * std::pow(-std::log(draw_fraction(random)), 1 / d.shape); },
          [&](const Gamma& d) { return d.scale * draw_gamma(d.shape, random); },
          [&](const Listed& d) { return (*d.values)[random.below(d.values->size())]; },
      },
      form);
}

double Distribution::draw_remainder(Random& random) const {
  const double whole = draw_by_length(*this, random);
  return whole * draw_fraction(random);
}

}  // namespace potluck::testbed
