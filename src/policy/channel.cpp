#include "policy/channel.h"

#include <utility>

#include "core/require.h"
#include "io/json.h"
#include "nn/graph.h"

namespace qflint {
namespace {

void require_same(PolicySettings ours, PolicySettings theirs) {
  // Files from the first release hold at most four factors, and only a factored head reads them.
  for (PolicySettings* some : {&ours, &theirs}) {
    if (!some->network.factored && some->action.factors.size() > 4) some->action.factors.clear();
    some->observation.names.clear();  // Those files hold no agent names.
  }
  const Settings expected = declare(ours);
  const Settings given = declare(theirs);
  for (std::size_t i = 0; i < expected.entries().size(); ++i) {
    const std::string before = to_json(expected.entries()[i].get());
    const std::string after = to_json(given.entries()[i].get());
    require(before == after, "cannot publish a policy whose {} is {:.80} in place of {:.80}",
            expected.entries()[i].key, after, before);
  }
}

}  // namespace

Channel::Channel(std::shared_ptr<const PolicyModel> model)
    : settings_(model->settings),
      latest_(std::make_shared<Edition>(Edition{std::move(model), 0})) {}

void Channel::publish(std::shared_ptr<const PolicyModel> model) {
  const std::optional<std::string> difference = first_difference(model->network, latest()->network);
  PolicySettings given = model->settings;
  if (!difference) given.network = settings_.network;  // Several settings can give one graph.
  require_same(settings_, given);
  if (difference) refuse("cannot publish a policy of another network: {}", *difference);
  require(model->finite(), "cannot publish a policy that has diverged: a weight is not finite");

  const std::lock_guard lock(mutex_);
  latest_ = std::make_shared<Edition>(Edition{std::move(model), latest_->version + 1});
  for (Reader* reader : readers_) {
    if (reader->mailbox_.exchange(latest_.get(), std::memory_order_acq_rel) == nullptr) {
      reader->taken_ = reader->offered_;
    }
    reader->offered_ = latest_;
  }
}

std::shared_ptr<const PolicyModel> Channel::latest() const {
  const std::lock_guard lock(mutex_);
  return latest_->model;
}

Channel::Reader::Reader(std::shared_ptr<Channel> channel) : channel_(std::move(channel)) {
  const std::lock_guard lock(channel_->mutex_);
  offered_ = channel_->latest_;
  current_ = offered_.get();
  channel_->readers_.push_back(this);
}

Channel::Reader::~Reader() {
  const std::lock_guard lock(channel_->mutex_);
  std::erase(channel_->readers_, this);
}

}  // namespace qflint
