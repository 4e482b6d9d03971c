#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "nn/layers/activate.h"
#include "nn/layers/add.h"
#include "nn/layers/concat.h"
#include "nn/layers/conv2d.h"
#include "nn/layers/dense.h"
#include "nn/layers/dueling.h"
#include "nn/layers/embedding.h"
#include "nn/layers/expected_value.h"
#include "nn/layers/factored.h"
#include "nn/layers/input.h"
#include "nn/layers/layer_norm.h"
#include "nn/layers/max_pool.h"
#include "nn/layers/mean_pool.h"
#include "nn/layers/recurrent.h"
#include "nn/layers/rescale.h"

namespace qflint {

/// Every kind of layer. The exporters visit this, so a kind that they lack does not compile.
using Layer = std::variant<layers::Input, layers::Dense, layers::Conv2d, layers::Activate,
                           layers::LayerNorm, layers::Add, layers::Concat, layers::Embedding,
                           layers::Recurrent, layers::MeanPool, layers::Dueling, layers::Factored,
                           layers::MaxPool, layers::Rescale, layers::ExpectedValue>;

/// One of each kind with its defaults, and one for each activation and each recurrent cell.
const std::vector<Layer>& layer_kinds();

/// The entry of `layer_kinds` with that name, in any letter case.
std::optional<Layer> find_kind(std::string_view kind);

std::string kind_of(const Layer& layer);
const layers::Traits& traits_of(const Layer& layer);
Settings declare_layer(Layer& layer);

}  // namespace qflint
