#include "cli/plot/curve.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <set>
#include <span>
#include <utility>

namespace qflint::cli {
namespace {

constexpr std::size_t max_samples = 300;  ///< About one for every two pixels.
constexpr int band_resamples = 2000;

/// Averages neighbouring points, in the smallest groups that give at most `max_samples`.
std::vector<Point> thin(std::span<const Point> points) {
  const std::size_t stride = (points.size() + max_samples - 1) / max_samples;
  std::vector<Point> means;
  while (!points.empty()) {
    const std::size_t count = std::min(stride, points.size());
    Point sum = {0, 0};
    for (const Point& point : points.first(count)) sum = {sum.x + point.x, sum.y + point.y};
    means.push_back({sum.x / static_cast<double>(count), sum.y / static_cast<double>(count)});
    points = points.subspan(count);
  }
  return means;
}

std::optional<double> interpolate(std::span<const Point> points, double x) {
  if (x < points.front().x || x > points.back().x) return {};
  const auto after = std::ranges::lower_bound(points, x, {}, &Point::x);
  if (after->x == x) return after->y;
  const Point before = after[-1];
  return std::lerp(before.y, after->y, (x - before.x) / (after->x - before.x));
}

/// Every x at which a run has a point, or evenly spaced ones if those are too many.
std::set<double> places_to_sample(const std::vector<std::vector<Point>>& runs) {
  std::set<double> places;
  for (const std::vector<Point>& run : runs) {
    for (const Point& point : run) places.insert(point.x);
  }
  if (places.size() <= max_samples) return places;
  std::set<double> even;
  for (std::size_t i = 0; i < max_samples; ++i) {
    even.insert(
        std::lerp(*places.begin(), *places.rbegin(), static_cast<double>(i) / (max_samples - 1)));
  }
  return even;
}

}  // namespace

Curve make_curve(std::string label, std::vector<std::vector<Point>> runs) {
  for (std::vector<Point>& run : runs) {
    std::ranges::stable_sort(run, {}, &Point::x);
    run = thin(run);
  }
  Curve curve = {std::move(label), static_cast<int>(runs.size()), {}};
  for (const double x : places_to_sample(runs)) {
    std::vector<double> values;
    for (const std::vector<Point>& run : runs) {
      if (const std::optional<double> y = interpolate(run, x)) values.push_back(*y);
    }
    if (values.empty()) continue;
    curve.samples.push_back(
        {x, aggregate(values, band_resamples), static_cast<int>(values.size())});
  }
  return curve;
}

}  // namespace qflint::cli
