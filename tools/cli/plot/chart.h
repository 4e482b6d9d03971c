#pragma once

#include <span>
#include <string>
#include <string_view>

#include "cli/plot/curve.h"

namespace qflint::cli {

/// One or more curves as an SVG image. It has no background, and only colours of middling
/// lightness, so that it reads on a light page and on a dark one.
std::string draw_chart(std::span<const Curve> curves, std::string_view x_name,
                       std::string_view y_name);

}  // namespace qflint::cli
