#include "plan/collective/butterfly.hpp"

#include <bit>
#include <utility>

namespace topoplan::planner::collectives {
namespace {

class Butterfly : public Pattern {
 public:
  Butterfly(const Wiring& wiring, const std::vector<Rank>& order) : router_(wiring.router()) {
    const std::size_t surplus = order.size() - std::bit_floor(order.size());
    for (std::size_t place = 0; place < order.size(); ++place) {
      (place < 2 * surplus && place % 2 == 1 ? extras_ : core_).push_back(order[place]);
    }
  }

  void add_loads(LinkLoads& loads) const override {
    std::uint32_t open_stage = 0;
    for_each_transfer([&](const Path& path, std::uint32_t stage, Operation /*operation*/, bool /*with_previous*/) {
      if (std::exchange(open_stage, stage) != stage) {
        loads.end_stage();
      }
      loads.send(path, 1, 1);
    });
    loads.end_stage();
  }

  void unroll(const Layout& layout, std::uint32_t /*pieces*/, Emitter& emitter) const override {
    for_each_transfer([&](const Path& path, std::uint32_t stage, Operation operation, bool with_previous) {
      emitter.send(emitter.route(path), layout.whole(), {stage, 0}, operation, with_previous);
    });
  }

  [[nodiscard]] double steps(std::uint32_t /*pieces*/) const override {
    return static_cast<double>(core_.size() * std::countr_zero(core_.size()) + 2 * extras_.size());
  }
  [[nodiscard]] std::uint32_t most_pieces() const override { return 1; }

 private:
  template <typename Visit>
  void for_each_transfer(const Visit& visit) const {
    Path path;
    std::uint32_t stage = 0;
    const auto transfer = [&](Rank from, Rank to, Operation operation, bool with_previous) {
      path.clear();
      if (!router_.route(from, to, path)) {
        throw Unsuited(no_route);
      }
      visit(path, stage, operation, with_previous);
    };
    for (std::size_t extra = 0; extra < extras_.size(); ++extra) {
      transfer(extras_[extra], core_[extra], Operation::reduce, false);
    }
    stage += extras_.empty() ? 0 : 1;
    for (std::size_t bit = 1; bit < core_.size(); bit *= 2, ++stage) {
      for (std::size_t low = 0; low < core_.size(); ++low) {
        if ((low & bit) == 0) {
          transfer(core_[low], core_[low | bit], Operation::reduce, false);
          transfer(core_[low | bit], core_[low], Operation::reduce, true);
        }
      }
    }
    for (std::size_t extra = 0; extra < extras_.size(); ++extra) {
      transfer(core_[extra], extras_[extra], Operation::copy, false);
    }
  }

  const Router& router_;
  std::vector<Rank> core_;
  std::vector<Rank> extras_;  // Each beside the core rank of the same number.
};

}  // namespace

std::shared_ptr<const Pattern> make_butterfly(const Wiring& wiring, const std::vector<Rank>& order) {
  return std::make_shared<Butterfly>(wiring, order);
}

}  // namespace topoplan::planner::collectives
