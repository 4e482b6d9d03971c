#include "cli/plot/chart.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "cli/plot/axis.h"
#include "core/text.h"

namespace qflint::cli {
namespace {

// In pixels.
constexpr double chart_width = 720;
constexpr double chart_margin = 16;
constexpr double plot_height = 300;
constexpr double line_height = 20;
constexpr double swatch_width = 26;

/// Its contrast ratio is 4.3 against white, and 4.4 against a dark page's #0d1117.
constexpr const char* ink = "#747b84";

std::string colour_of(std::size_t curve) {
  constexpr std::array palette = {"#2f81d6", "#dd6b20", "#1b9e77", "#c2529b",
                                  "#8a6fdf", "#a68a00", "#dc4450", "#1a9bb0"};
  if (curve < palette.size()) return palette[curve];
  return fmt::format("hsl({}, 40%, 50%)", curve * 137 % 360);  // The golden angle spreads hues.
}

std::string escape_xml(std::string_view text) {
  std::string escaped;
  for (const char letter : printable(text)) {
    const bool markup = letter == '&' || letter == '<' || letter == '>';
    escaped += markup ? fmt::format("&#{};", int{letter}) : std::string(1, letter);
  }
  return escaped;
}

/// A generous estimate in pixels, since the viewer chooses the font. UTF-8 characters of three or
/// four bytes are mostly Chinese, Japanese, Korean and emoji, which are square.
double text_width(std::string_view text) {
  double width = 0;
  for (const unsigned char byte : text) {
    const bool continuation = (byte & 0xc0) == 0x80;
    const bool broad = (byte >= 'A' && byte <= 'Z') || byte == 'm' || byte == 'w';
    width += continuation ? 0 : byte >= 0xe0 ? 14 : broad ? 11 : 7.6;
  }
  return width;
}

/// Shortens a text to fit, and keeps its end, which is where paths differ.
std::string shorten(std::string_view text, double room) {
  if (text_width(text) <= room) return std::string(text);
  while (text_width(text) > room - 14 || (text.front() & 0xc0) == 0x80) text.remove_prefix(1);
  return fmt::format("…{}", text);
}

std::string with_spaces(std::string_view column) {
  std::string words(column);
  std::ranges::replace(words, '_', ' ');
  return words;
}

/// The axis that covers one measure of every sample.
template <class Measure>
Axis axis_over(std::span<const Curve> curves, int intervals, const Measure& ends_of) {
  double least = HUGE_VAL;
  double most = -HUGE_VAL;
  for (const Curve& curve : curves) {
    for (const Curve::Sample& sample : curve.samples) {
      const auto [low, high] = ends_of(sample);
      least = std::min(least, low);
      most = std::max(most, high);
    }
  }
  return {least, most, intervals};
}

class Chart {
 public:
  explicit Chart(std::span<const Curve> curves)
      : curves_(curves),
        x_(axis_over(curves, 7,
                     [](const Curve::Sample& at) { return std::pair(std::min(at.x, 0.0), at.x); })),
        y_(axis_over(curves, 6,
                     [](const Curve::Sample& at) { return std::pair(at.y.low, at.y.high); })) {
    for (const Axis::Tick& tick : y_.ticks) {
      left_ = std::max(left_, chart_margin + text_width(tick.label) + 8);
    }
  }

  std::string draw(const std::string& x_name, const std::string& y_name) {
    add_text(chart_margin, top_, R"(font-size="15" font-weight="bold")", y_name);
    add_legend();
    add_axes(x_name);
    for (std::size_t i = 0; i < curves_.size(); ++i) add_band(curves_[i], colour_of(i));
    for (std::size_t i = 0; i < curves_.size(); ++i) add_line(curves_[i], colour_of(i));
    const double height = add_caption() + chart_margin;
    return fmt::format(
        R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="0 0 {0} {1}" )"
        R"(role="img" font-family="Helvetica, Arial, sans-serif" font-size="13" fill="{2}">)"
        "\n<title>{3} against {4}</title>\n{5}</svg>\n",
        chart_width, height, ink, escape_xml(y_name), escape_xml(x_name), body_);
  }

 private:
  [[nodiscard]] double across(double x) const { return std::lerp(left_, right_, x_.share(x)); }
  [[nodiscard]] double down(double y) const { return top_ + plot_height * (1 - y_.share(y)); }
  [[nodiscard]] std::string vertex(double x, double y) const {
    return fmt::format("{:.1f},{:.1f} ", across(x), down(y));
  }

  void add_text(double x, double y, std::string_view attributes, std::string_view text) {
    body_ += fmt::format("<text x=\"{:.1f}\" y=\"{:.1f}\" {}>{}</text>\n", x, y, attributes,
                         escape_xml(text));
  }

  void add_stroke(std::string_view vertices, std::string_view colour, std::string_view attributes) {
    body_ +=
        fmt::format(R"(<polyline points="{}" fill="none" stroke="{}" stroke-linejoin="round" {}/>)"
                    "\n",
                    trim(vertices), colour, attributes);
  }

  /// Draws the legend in rows above the plot, which it pushes down.
  void add_legend() {
    double x = chart_margin;
    top_ += line_height + 2;
    for (std::size_t i = 0; i < curves_.size(); ++i) {
      const Curve& curve = curves_[i];
      const std::string text = shorten(
          printable(curve.label) + (curve.runs > 1 ? fmt::format(" ({} runs)", curve.runs) : ""),
          chart_width - 2 * chart_margin - swatch_width);
      const double width = swatch_width + text_width(text);
      if (x + width > chart_width - chart_margin) {
        x = chart_margin;
        top_ += line_height;
      }
      add_stroke(fmt::format("{0:.1f},{2} {1:.1f},{2}", x, x + swatch_width - 6, top_ - 4.5),
                 colour_of(i), R"(stroke-width="3")");
      add_text(x + swatch_width, top_, R"(class="label")", text);
      x += width + 16;
    }
    top_ += line_height;
  }

  void add_axes(const std::string& x_name) {
    const double bottom = top_ + plot_height;
    for (const Axis::Tick& tick : y_.ticks) {
      add_stroke(vertex(x_.low, tick.value) + vertex(x_.high, tick.value), ink,
                 R"(opacity="0.25")");
      add_text(left_ - 8, down(tick.value) + 4.5, R"(class="y" text-anchor="end")", tick.label);
    }
    add_stroke(vertex(x_.low, y_.low) + vertex(x_.high, y_.low), ink, "");
    for (const Axis::Tick& tick : x_.ticks) {
      add_stroke(fmt::format("{0:.1f},{1} {0:.1f},{2}", across(tick.value), bottom, bottom + 5),
                 ink, "");
      add_text(across(tick.value), bottom + line_height, R"(class="x" text-anchor="middle")",
               tick.label);
    }
    add_text((left_ + right_) / 2, bottom + 2 * line_height, R"(text-anchor="middle")", x_name);
  }

  void add_band(const Curve& curve, const std::string& colour) {
    if (curve.runs == 1) return;
    std::string outline;
    for (const Curve::Sample& at :
         curve.samples) {  // Back along the bottom, and out along the top.
      outline = fmt::format("{}{}{}", vertex(at.x, at.y.low), outline, vertex(at.x, at.y.high));
    }
    if (curve.samples.size() == 1)
      add_stroke(outline, colour, R"(stroke-width="8" opacity="0.22")");
    body_ += fmt::format(R"(<polygon points="{}" fill="{}" opacity="0.22"/>)"
                         "\n",
                         trim(outline), colour);
  }

  /// Solid where every run counts, and dotted where some have not begun or have ended.
  void add_line(const Curve& curve, const std::string& colour) {
    const std::vector<Curve::Sample>& samples = curve.samples;
    if (samples.size() == 1) {
      body_ += fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="3.5" fill="{}"/>)"
                           "\n",
                           across(samples[0].x), down(samples[0].y.interquartile_mean), colour);
    }
    const auto at = [&](std::size_t i) {
      return vertex(samples[i].x, samples[i].y.interquartile_mean);
    };
    const auto solid = [&](std::size_t i) {
      return std::min(samples[i].runs, samples[i + 1].runs) == curve.runs;
    };
    for (std::size_t i = 0; i + 1 < samples.size();) {
      const bool whole = solid(i);
      std::string vertices = at(i);
      while (i + 1 < samples.size() && solid(i) == whole) vertices += at(++i);
      add_stroke(vertices, colour,
                 whole ? R"(stroke-width="2")" : R"(stroke-width="2" stroke-dasharray="2 3")");
      dotted_ = dotted_ || !whole;
    }
  }

  /// Returns the y coordinate of the last line.
  double add_caption() {
    const double y = top_ + plot_height + 2 * line_height;
    if (std::ranges::max(curves_, {}, &Curve::runs).runs == 1) return y;
    add_text(chart_margin, y + line_height + 2, R"(font-size="12")",
             fmt::format("Interquartile mean over the runs, with its 95% bootstrap interval.{}",
                         dotted_ ? " Dotted where only some runs have data." : ""));
    return y + line_height;
  }

  std::span<const Curve> curves_;
  Axis x_;
  Axis y_;
  double left_ = 0;  ///< `left_`, `right_` and `top_` are the edges of the plot area.
  double right_ = chart_width - chart_margin - 12;
  double top_ = chart_margin + 10;
  bool dotted_ = false;
  std::string body_;
};

}  // namespace

std::string draw_chart(std::span<const Curve> curves, std::string_view x_name,
                       std::string_view y_name) {
  return Chart(curves).draw(with_spaces(x_name), with_spaces(y_name));
}

}  // namespace qflint::cli
