#include "plan/collective/link_loads.hpp"

#include <algorithm>
#include <utility>

#include "base/interruption.hpp"
#include "plan/congestion/thresholds.hpp"

namespace topoplan::planner::collectives {

namespace {

ArcLoad scaled(const ArcLoad& traffic, const ArcLoad& factors) {
  return {traffic.share * factors.share, traffic.messages * factors.messages, traffic.once * factors.once};
}

}  // namespace

void BusiestArc::scale(const ArcLoad& factors) {
  by_bytes_ = scaled(by_bytes_, factors);
  by_messages_ = scaled(by_messages_, factors);
  by_both_ = scaled(by_both_, factors);
}

void BusiestArc::include(const ArcLoad& traffic, double capacity) {
  const ArcLoad timed{traffic.share / capacity, traffic.messages, traffic.once};
  const auto count = [](const ArcLoad& t) { return t.messages + t.once; };
  if (timed.share > by_bytes_.share) {
    by_bytes_ = timed;
  }
  if (std::pair(count(timed), timed.share) > std::pair(count(by_messages_), by_messages_.share)) {
    by_messages_ = timed;
  }
  if (count(timed) * timed.share > count(by_both_) * by_both_.share) {
    by_both_ = timed;
  }
}

double BusiestArc::seconds(double size, double pieces, double message_cost) const {
  const auto time = [&](const ArcLoad& t) { return t.share * size + (t.messages * pieces + t.once) * message_cost; };
  return std::max({time(by_bytes_), time(by_messages_), time(by_both_)});
}

void Stage::include_trip(const Network& network, std::span<const ArcIndex> path, double share) {
  double delay = 0;
  double per_byte = 0;
  double slowest = 0;
  for (const ArcIndex index : path) {
    const Arc& arc = network.arc(index);
    delay += arc.latency;
    const double time = share / arc.capacity;
    per_byte += time;
    slowest = std::max(slowest, time);
  }
  latency = std::max(latency, delay);
  further_hops = std::max(further_hops, static_cast<double>(path.size()) - 1);
  further_per_byte = std::max(further_per_byte, per_byte - slowest);
}

void LinkLoads::trip_in(Stage& stage, std::span<const ArcIndex> path, double share) const {
  stage.include_trip(*network_, path, share);
  if (path.empty()) {
    return;
  }
  const Arc& first = network_->arc(path.front());
  const NodeIndex end = network_->arc(path.back()).to;
  if (layers_->crosses_network(first.from, end)) {
    stage.crosses_network = true;
  } else if (layers_->share_domain(first.from, end)) {
    stage.ends_at_switch |= !network_->is_rank(end) || !network_->is_rank(first.from);
    stage.takes_side_path |= layers_->of(first) != Layer::scale_up;
  }
}

void LinkLoads::restart(const Network& network, const Layers& layers) {
  used_.clear();
  open_ = {};
  stages_.clear();
  network_ = &network;
  layers_ = &layers;
  accounts_.assign(network.arcs().size(), {});
}

void LinkLoads::carry(std::span<const ArcIndex> path, const ArcLoad& traffic) {
  allow_interruption();
  work_ += work_per_route_ + thresholds::work_per_carried_arc * static_cast<double>(path.size());
  if (work_ > most_work_) {
    throw OutOfTime();
  }
  for (const ArcIndex arc : path) {
    if (accounts_[arc].stage.messages == 0) {
      used_.push_back(arc);
    }
    accounts_[arc].stage.add(traffic);
  }
}

void LinkLoads::end_stages(const std::vector<ArcLoad>& scales, std::uint32_t repeats) {
  ArcLoad in_all;
  for (const ArcLoad& scale : scales) {
    add(in_all, scaled(scale, {1.0 * repeats, 1.0 * repeats, 1.0 * repeats}));
  }
  // Once many are in use, reading all the arcs in order is quicker than jumping between those.
  const bool dense = used_.size() > accounts_.size() / 8;
  for (std::size_t place = 0; place < (dense ? accounts_.size() : used_.size()); ++place) {
    const auto arc = static_cast<ArcIndex>(dense ? place : used_[place]);
    if (accounts_[arc].stage.messages > 0) {
      const ArcLoad traffic = std::exchange(accounts_[arc].stage, {}).traffic();
      open_.busiest.include(traffic, network_->arc(arc).capacity);
      accounts_[arc].total.add(scaled(traffic, in_all));
    }
  }
  used_.clear();
  for (const ArcLoad& scale : scales) {
    Stage& stage = stages_.emplace_back(open_);
    stage.busiest.scale(scale);
    stage.further_per_byte *= scale.share / scale.messages;
    stage.repeats = repeats;
  }
  open_ = {};
}

void LinkLoads::carry_in_stage(std::size_t stage, ArcIndex arc, const ArcLoad& traffic) {
  stages_.resize(std::max(stages_.size(), stage + 1));
  stages_[stage].busiest.include(traffic, network_->arc(arc).capacity);
  trip_in(stages_[stage], {&arc, 1}, 0);
  accounts_[arc].total.add(traffic);
}

}  // namespace topoplan::planner::collectives
