#include "io/csv.h"

#include <algorithm>
#include <optional>
#include <sstream>

#include "core/require.h"
#include "core/text.h"
#include "io/number.h"
#include "io/unicode.h"

namespace qflint {
namespace {

using Cells = std::vector<std::string>;

/// Splits a line into cells, and strips their quotes and surrounding spaces.
Cells split_cells(std::string_view line, char separator) {
  Cells cells(1);
  bool quoted = false;
  for (const char letter : line) {
    if (letter == '"') {
      quoted = !quoted;
    } else if (letter == separator && !quoted) {
      cells.emplace_back();
    } else {
      cells.back() += letter;
    }
  }
  for (std::string& cell : cells) cell = std::string(trim(cell));
  return cells;
}

class CsvReader {
 public:
  CsvReader(std::string_view bytes, const std::string& name)
      : name_(name),
        lines_(to_utf8(bytes, name)),
        has_commas_(lines_.view().find(',') != std::string::npos) {}

  /// Moves past the first line that has this cell, or else takes the first line for the heading.
  void find_heading(std::string_view column) {
    while (next_line()) {
      const auto count = [&](char letter) { return std::ranges::count(line_, letter); };
      separator_ = std::max({',', ';', '\t'}, [&](char a, char b) { return count(a) < count(b); });
      Cells cells = split_cells(line_, separator_);
      for (std::string& cell : cells) {
        cell = fold(cell);
        std::ranges::replace(cell, ' ', '_');
      }
      const bool found = std::ranges::count(cells, fold(column)) > 0;
      if (found || number_ == 1) heading_ = std::move(cells);
      if (found) return;
    }
  }

  [[nodiscard]] std::size_t index_of(std::string_view column) const {
    require(!heading_.empty(), "{} is empty", name_);
    const auto count = std::ranges::count(heading_, fold(column));
    require(count < 2, "{} has {} columns named '{}'", name_, count, column);
    if (count == 0) {
      refuse("{} has no column '{:.80}'{}; its first line gives {:.300}", name_, column,
             suggestion(column, heading_), format_choices(heading_));
    }
    return std::ranges::find(heading_, fold(column)) - heading_.begin();
  }

  bool next_row() {
    if (!next_line()) return false;
    row_ = split_cells(line_, separator_);
    if (lines_.eof() && row_.size() < heading_.size()) return false;
    const bool blank = std::ranges::all_of(row_, &std::string::empty);
    require(blank || row_.size() == heading_.size(),
            "{}:{}: the row's length is {}, but there are {} columns", name_, number_, row_.size(),
            heading_.size());
    row_.resize(heading_.size());
    return true;
  }

  [[nodiscard]] std::optional<double> number(std::size_t column) const {
    std::string cell = row_[column];
    if (cell.empty()) return {};
    if (separator_ == ';' && has_commas_) {
      require(cell.find('.') == std::string::npos,
              "{}:{}: {} is '{:.40}', but the file has decimal commas. Save it without points "
              "between thousands",
              name_, number_, heading_[column], cell);
      std::ranges::replace(cell, ',', '.');
    }
    const std::optional<double> value = parse_number(cell);
    require(value.has_value(), "{}:{}: {} is '{:.40}', which is not a plain number", name_, number_,
            heading_[column], row_[column]);
    return value;
  }

 private:
  bool next_line() {
    ++number_;
    return static_cast<bool>(std::getline(lines_, line_));
  }

  std::string name_;
  std::istringstream lines_;
  bool has_commas_;
  std::string line_;
  int number_ = 0;
  char separator_ = ',';
  Cells heading_;
  Cells row_;
};

}  // namespace

std::vector<Point> parse_csv(std::string_view bytes, const std::string& name, std::string_view x,
                             std::string_view y) {
  CsvReader reader(bytes, name);
  reader.find_heading(x);
  const std::size_t x_column = reader.index_of(x);
  const std::size_t y_column = reader.index_of(y);
  std::vector<Point> points;
  while (reader.next_row()) {
    const std::optional<double> across = reader.number(x_column);
    const std::optional<double> up = reader.number(y_column);
    if (across && up) points.push_back({*across, *up});
  }
  return points;
}

}  // namespace qflint
