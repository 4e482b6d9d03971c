#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace qflint {

struct Point {
  double x;
  double y;
};

/// Reads two columns of numbers, from the rows that have both. The heading is the first line with a
/// cell named `x`. The text may be as a spreadsheet saves it: in UTF-16, with quotes, with tabs, or
/// with semicolons and decimal commas. An unfinished last line is skipped, since it may still be
/// being written.
std::vector<Point> parse_csv(std::string_view bytes, const std::string& name, std::string_view x,
                             std::string_view y);

}  // namespace qflint
