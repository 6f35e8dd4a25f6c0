#include "collective/candidate.hpp"

#include <algorithm>

namespace topoplan {

Candidate::Candidate(Job job, const Recipe& recipe, Scratch& scratch)
    : job_(std::move(job)), algorithm_(recipe.algorithm), description_(recipe.description) {
  const Network& network = job_.fabric->network();
  const bool one_pattern = job_.spreads() && network.symmetric();
  LinkLoads& outward = scratch.outward;
  LinkLoads& inward = one_pattern ? outward : scratch.inward;
  const auto build = [&](const Wiring& wiring, LinkLoads& loads) {
    auto pattern = recipe.build(wiring);
    loads.restart(wiring.network);
    pattern->add_loads(loads);
    return pattern;
  };
  const auto add_stages = [&](const LinkLoads& loads) {
    std::uint32_t count = 0;
    for (const Stage& stage : loads.stages()) {
      stages_.push_back(stage);
      count += stage.repeats;
    }
    return count;
  };
  if (job_.spreads()) {
    spread_ = build(job_.fabric->outward(), outward);
    spread_stages_ = add_stages(outward);
  }
  if (job_.gathers() && !recipe.self_contained) {
    gather_ = one_pattern ? spread_ : build(job_.fabric->inward(), inward);
    gather_stages_ = add_stages(inward);
  }
  if (description_.empty()) {
    description_ = (spread_ ? spread_ : gather_)->describe();
  }
  for (ArcIndex arc = 0; arc < network.arcs().size(); ++arc) {
    ArcLoad traffic = spread_ ? outward.total(arc) : ArcLoad();
    if (gather_) {
      add(traffic, inward.total(network.symmetric() ? network.twin(arc) : arc));
    }
    if (traffic.messages > 0) {
      busiest_.include(traffic, network.arc(arc).capacity);
    }
  }
}

double Candidate::steps(std::uint32_t pieces) const {
  return (gather_ ? gather_->steps(pieces) : 0) + (spread_ ? spread_->steps(pieces) : 0);
}

std::uint32_t Candidate::most_pieces() const { return (spread_ ? spread_ : gather_)->most_pieces(); }

double Candidate::latency() const {
  double sum = 0;
  for (const Stage& stage : stages_) {
    sum += stage.latency * stage.repeats;
  }
  return sum;
}

double Candidate::passage(double size, double pieces, double message_cost) const {
  double sum = 0;
  for (const Stage& stage : stages_) {
    const double sending = stage.busiest.seconds(size, pieces, message_cost) / pieces;
    sum += (sending + stage.further_per_byte * size / pieces + stage.further_hops * message_cost) * stage.repeats;
  }
  return sum;
}

Schedule Candidate::unroll(Bytes size, std::uint32_t pieces, NodeIndex focus) const {
  const Layout layout(job_.collective, size, job_.ranks());
  Emitter emitter(focus);
  if (gather_) {
    emitter.begin(job_.fabric->inward().network, true, gather_stages_, 0);
    gather_->unroll(layout, pieces, emitter);
  }
  if (spread_) {
    // Piece k can follow piece k of the gather only if that is the same range.
    const bool in_turn = gather_ && gather_ != spread_ && spread_->cuts_depend_on_links();
    emitter.begin(job_.fabric->network(), false, spread_stages_,
                  Emitter::pieces_per_stage * gather_stages_ + (in_turn ? pieces : 0));
    spread_->unroll(layout, pieces, emitter);
  }
  Schedule schedule{job_.collective, size, job_.root, job_.fabric->network().ranks()};
  emitter.finish(schedule);
  return schedule;
}

}  // namespace topoplan
