#include <fmt/core.h>

#include <cmath>
#include <limits>
#include <sstream>

#include "cli/commands.h"
#include "cli/plot/chart.h"
#include "cli/report.h"
#include "cli/train/run_groups.h"
#include "core/require.h"
#include "core/text.h"
#include "io/file.h"
#include "os/path.h"

namespace qflint::cli {
namespace {

constexpr std::size_t max_metrics_size = 1'000'000'000;

/// Prints a note about any rows or files that it leaves out.
std::vector<Curve> read_curves(const std::vector<RunGroup>& groups, const std::string& x,
                               const std::string& y) {
  std::vector<Curve> curves;
  std::vector<std::string> notes;
  for (const RunGroup& group : groups) {
    std::vector<std::vector<Point>> runs;
    for (const std::filesystem::path& file : group.files) {
      std::vector<Point> points = parse_csv(read_file(file, max_metrics_size), file.string(), x, y);
      const auto not_finite = std::erase_if(points, [](const Point& point) {
        return !(std::abs(point.x) + std::abs(point.y) <= std::numeric_limits<float>::max());
      });
      if (not_finite > 0) {
        notes.push_back(
            fmt::format("{} is not finite in {} of the rows of {}", y, not_finite, file.string()));
      }
      if (points.empty()) notes.push_back(fmt::format("{} has no values of {}", file.string(), y));
      if (!points.empty()) runs.push_back(std::move(points));
    }
    if (!runs.empty()) curves.push_back(make_curve(group.label, std::move(runs)));
  }
  if (curves.empty()) refuse("there is nothing to draw: {}", notes.back());
  for (const std::string& note : notes) remark(note);
  return curves;
}

/// `group_return` and `eval_group_return` stand for a column of each group of a team.
std::vector<Curve> read_each_side(const std::vector<RunGroup>& groups, const std::string& x,
                                  const std::string& y) {
  const std::string text = read_file(groups[0].files[0], max_metrics_size);
  std::istringstream heading(text.substr(0, text.find_first_of("\r\n")));
  std::vector<Curve> curves;
  for (std::string column; std::getline(heading, column, ',');) {
    if (!column.starts_with(y + '_')) continue;
    for (Curve& curve : read_curves(groups, x, column)) {
      const std::string side = column.substr(y.size() + 1);
      curve.label = groups.size() > 1 ? fmt::format("{}, {}", curve.label, side) : side;
      curves.push_back(std::move(curve));
    }
  }
  require(!curves.empty(), "{} is not of a team with several groups", groups[0].files[0].string());
  return curves;
}

Value curve_as_json(const Curve& curve) {
  Value::List samples;
  for (const Curve::Sample& sample : curve.samples) {
    Value point;
    point.put("x", {sample.x});
    put_aggregate(point, sample.y);
    point.put("runs", {std::int64_t{sample.runs}});
    samples.push_back(std::move(point));
  }
  Value object;
  object.put("label", {curve.label});
  object.put("runs", {std::int64_t{curve.runs}});
  object.put("points", {std::move(samples)});
  return object;
}

}  // namespace

int plot(const Arguments& arguments) {
  const std::filesystem::path out = os::path_of(arguments.out.value_or("curves.svg"));
  require(fold(out.extension().string()) == ".svg", "--out takes FILE.svg, not '{}'", out.string());
  const std::string x = fold(arguments.against.value_or("steps"));
  const std::string y = fold(arguments.column.value_or("return"));
  const auto read = y == "group_return" || y == "eval_group_return" ? read_each_side : read_curves;
  const std::vector<Curve> curves = read(group_runs(arguments.runs), x, y);
  write_file(out, draw_chart(curves, x, y));

  if (!arguments.json) {
    fmt::print("{}\n", printable(out.string()));
    return 0;
  }
  Value::List listed;
  for (const Curve& curve : curves) listed.push_back(curve_as_json(curve));
  Value object;
  object.put("file", {out.string()});
  object.put("curves", {std::move(listed)});
  print_json(object);
  return 0;
}

}  // namespace qflint::cli
