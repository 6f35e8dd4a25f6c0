#include "read/formats/nvidia_smi/link_states.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/letters.hpp"

namespace topoplan::read::nvidia_smi {
namespace {

struct Tally {
  bool known = false;
  int surplus = 0;   ///< Links that the matrix shows beyond those that are active.
  int unplaced = 0;  ///< Inactive links whose far end has yet to be found.
  std::optional<Bandwidth> odd_rate;
};

class LinkStates {
 public:
  LinkStates(const Matrix& matrix, const hardware::GpuModel& model, std::vector<Link> wired, Topology& box)
      : matrix_(matrix),
        model_(model),
        wired_(std::move(wired)),
        lost_(wired_.size()),
        tallies_(box.nodes().size()),
        box_(box) {}

  void run() {
    count_ports();
    // `nvlink -s` names no peers, but a dead link shows at both of its ends.
    take_down([](const Tally& a, const Tally& b) { return std::min(a.surplus, b.surplus); });
    take_down([](const Tally& a, const Tally& b) { return a.known && b.known ? 0 : std::max(a.surplus, b.surplus); });
    take_down([](const Tally& a, const Tally& b) { return std::max(a.surplus, b.surplus); });
    for (std::size_t at = 0; at < wired_.size(); ++at) {
      const Link& link = wired_[at];
      add(link, link.count - lost_[at], is_usable(link) ? LinkStatus::active : LinkStatus::unsupported);
      add(link, lost_[at], LinkStatus::inactive);
    }
    add_unplaced();
  }

 private:
  [[nodiscard]] bool is_gpu(NodeIndex node) const { return node < matrix_.devices.size(); }

  /// A card without a bridge reports all its links as inactive too.
  [[nodiscard]] bool is_meant_to_have_links() const {
    return !wired_.empty() || std::any_of(matrix_.listed_gpus.begin(), matrix_.listed_gpus.end(), [](const auto& gpu) {
      return mentions(gpu.name, "SXM") || mentions(gpu.name, "HBM3");
    });
  }

  void count_ports() {
    if (!is_meant_to_have_links()) {
      return;
    }
    std::vector<int> shown(tallies_.size());
    for (const Link& link : wired_) {
      shown[link.from] += link.count;
      shown[link.to] += link.count;
    }
    for (std::size_t gpu = 0; gpu < matrix_.devices.size(); ++gpu) {
      if (matrix_.devices[gpu].ports) {
        tallies_[gpu] = tally_of(matrix_.devices[gpu], shown[gpu]);
      }
    }
  }

  Tally tally_of(const Device& gpu, int shown) {
    const Ports& ports = gpu.ports.value();
    if (!ports.none_active && ports.listed == ports.active && ports.listed < shown) {
      box_.warn(fmt::format("the list of {}'s links on line {} seems cut short, at {} of {}; kept the matrix's",
                            gpu.label, ports.line, ports.listed, shown));
      return {};
    }
    // Some models list ports that they never use, as an H800 does.
    const int usable = ports.none_active ? model_.nvlinks : std::min(std::max(ports.listed, shown), model_.nvlinks);
    Tally tally{true, std::max(shown - ports.active, 0), std::max(usable - ports.active, 0), std::nullopt};
    if (tally.unplaced > 0) {
      box_.warn(fmt::format("{} has {} of its {} NVLinks inactive", gpu.label, tally.unplaced, usable));
    }
    const Bandwidth nominal = hardware::nvlink(model_, 1).bandwidth.value();
    if (ports.slowest && !hardware::is_nominal(*ports.slowest, nominal)) {
      tally.odd_rate = ports.slowest;
      box_.warn(fmt::format("{} reports an NVLink at {}, not the {}'s {}; took that for all its links", gpu.label,
                            topoplan::to_string(*ports.slowest), model_.name, topoplan::to_string(nominal)));
    }
    return tally;
  }

  template <typename HowMany>
  void take_down(HowMany how_many) {
    for (std::size_t at = 0; at < wired_.size(); ++at) {
      const Link& link = wired_[at];
      const int count = std::min(how_many(tallies_[link.from], tallies_[link.to]), link.count - lost_[at]);
      lost_[at] += count;
      for (const NodeIndex end : {link.from, link.to}) {
        tallies_[end].surplus = std::max(tallies_[end].surplus - count, 0);
        tallies_[end].unplaced = std::max(tallies_[end].unplaced - count, 0);
      }
      if (count > 0 && is_gpu(link.to)) {
        warn_of_guessed_peers();
      }
    }
  }

  /// Without peer access an NVLink carries nothing. One to a switch serves as long as any peer can be reached.
  [[nodiscard]] bool is_usable(const Link& link) const {
    const Device& gpu = matrix_.devices[link.from];
    for (std::size_t peer = 0; peer < gpu.cells.size(); ++peer) {
      if (gpu.cells[peer].nvlinks > 0 && (peer == link.to || !is_gpu(link.to)) && !gpu.unreachable.contains(peer)) {
        return true;
      }
    }
    return false;
  }

  void add(Link link, int count, LinkStatus status) {
    if (count == 0) {
      return;
    }
    const auto a = tallies_[link.from].odd_rate;
    const auto b = tallies_[link.to].odd_rate;
    const auto odd_rate = a && b ? std::min(a, b) : std::max(a, b);
    link.bandwidth = odd_rate ? *odd_rate * count : hardware::nvlink(model_, count).bandwidth;
    link.bandwidth_origin = odd_rate ? Origin::reported : link.bandwidth_origin;
    link.count = count;
    link.status = status;
    box_.add_link(link);
  }

  /// These are the links that the matrix has already left out.
  void add_unplaced() {
    std::vector<NodeIndex> gpus;
    for (NodeIndex gpu = 0; is_gpu(gpu); ++gpu) {
      if (tallies_[gpu].unplaced > 0) {
        gpus.push_back(gpu);
      }
    }
    const auto add_inactive = [&](NodeIndex gpu, NodeIndex end) {
      add(Link{hardware::nvlink(model_, 1), gpu, end}, tallies_[gpu].unplaced, LinkStatus::inactive);
    };
    const auto to_hub = std::find_if(wired_.begin(), wired_.end(), [&](const Link& link) { return !is_gpu(link.to); });
    // Two cards without a bridge, beside a pair that has one, are no pair.
    const auto is_wired = [&](NodeIndex gpu) {
      return wired_.empty() || std::any_of(wired_.begin(), wired_.end(),
                                           [&](const Link& link) { return link.from == gpu || link.to == gpu; });
    };
    if (to_hub == wired_.end() && gpus.size() == 2 && tallies_[gpus[0]].unplaced == tallies_[gpus[1]].unplaced &&
        (is_wired(gpus[0]) || is_wired(gpus[1]))) {
      warn_of_guessed_peers();
      add_inactive(gpus[0], gpus[1]);
      return;
    }
    for (const NodeIndex gpu : gpus) {
      add_inactive(gpu, to_hub != wired_.end() ? to_hub->to : gpu);
    }
  }

  void warn_of_guessed_peers() {
    box_.warn("`nvidia-smi nvlink -s` names no peers; the inactive links' far ends are inferred from the counts");
  }

  const Matrix& matrix_;
  const hardware::GpuModel& model_;
  std::vector<Link> wired_;
  std::vector<int> lost_;       ///< For each of wired_.
  std::vector<Tally> tallies_;  ///< By node.
  Topology& box_;
};

}  // namespace

void add_with_states(const Matrix& matrix, const hardware::GpuModel& model, std::vector<Link> wired, Topology& box) {
  LinkStates(matrix, model, std::move(wired), box).run();
}

}  // namespace topoplan::read::nvidia_smi
