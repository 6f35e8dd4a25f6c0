#include "plan/collective/layered.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>

#include "plan/congestion/thresholds.hpp"

namespace topoplan::planner::collectives {
namespace {

/// A set of one receiver's inlets.
using Inlets = std::uint64_t;

struct Inlet {
  Rank from;
  ArcIndex arc;
};

/// The sources at one distance from a receiver whose shortest paths end on the same inlets.
struct SourceClass {
  std::uint32_t distance;
  Inlets inlets;
  std::uint32_t size;

  auto operator<=>(const SourceClass&) const = default;
};

/// For each class, the shards that it sends over each inlet.
using Division = std::vector<std::vector<double>>;

/// Pours `amount` into the least busy of the `open` inlets until they are level.
void pour(double amount, Inlets open, const std::vector<double>& capacity, std::vector<double>& load,
          std::vector<double>& poured) {
  double level = 0;
  for (Inlets before = 0; before != open;) {
    before = open;
    double volume = amount;
    double width = 0;
    for (Inlets rest = open; rest != 0; rest &= rest - 1) {
      volume += load[std::countr_zero(rest)];
      width += capacity[std::countr_zero(rest)];
    }
    level = volume / width;
    for (Inlets rest = open; rest != 0; rest &= rest - 1) {
      const int inlet = std::countr_zero(rest);
      open &= load[inlet] > level * capacity[inlet] ? ~(Inlets{1} << inlet) : open;
    }
  }
  for (std::size_t inlet = 0; inlet < load.size(); ++inlet) {
    poured[inlet] = (open >> inlet & 1U) != 0 ? level * capacity[inlet] - load[inlet] : 0;
    load[inlet] += poured[inlet];
  }
}

/// Layer by layer, each class in turn is taken out and poured in again until nothing moves.
Division divide(const std::vector<SourceClass>& classes, const std::vector<double>& capacity) {
  constexpr int most_rounds = 200;
  Division division(classes.size(), std::vector<double>(capacity.size()));
  std::vector<double> load(capacity.size());
  std::vector<double> before;
  for (std::size_t first = 0, end = 0; first < classes.size(); first = end) {
    while (end < classes.size() && classes[end].distance == classes[first].distance) {
      ++end;
    }
    double moved = 1;
    for (int round = 0; round < most_rounds && moved > 1e-7; ++round) {
      moved = 0;
      for (std::size_t number = first; number < end; ++number) {
        before = division[number];
        std::transform(load.begin(), load.end(), before.begin(), load.begin(), std::minus<>());
        pour(classes[number].size, classes[number].inlets, capacity, load, division[number]);
        for (std::size_t inlet = 0; inlet < load.size(); ++inlet) {
          moved += std::abs(division[number][inlet] - before[inlet]);
        }
      }
    }
  }
  // A sliver would cost a message and carry next to nothing.
  for (auto& amounts : division) {
    for (double& amount : amounts) {
      amount = std::round(amount * 5040) / 5040;
    }
  }
  return division;
}

/// Works out what one receiver after another gets from whom.
class Intake {
 public:
  Intake(const Network& network, const std::vector<std::vector<Inlet>>& inlets) : network_(network), inlets_(inlets) {}

  /// Calls visit(distance, inlet, first, last) for each stretch of a class that takes one inlet. The stretch runs from
  /// `first` to `last` in sources(), and both may lie inside a shard.
  template <typename Visit>
  void for_each_stretch(Rank receiver, const Visit& visit) {
    search_back(receiver);
    classify_sources();
    std::vector<double> capacity;
    for (const Inlet& inlet : inlets_[receiver]) {
      capacity.push_back(network_.arc(inlet.arc).capacity);
    }
    // On a regular fabric nearly every receiver poses the same problem.
    constexpr std::size_t most_remembered = 4096;
    if (known_.size() >= most_remembered) {
      known_.clear();
    }
    const auto [entry, is_new] = known_.try_emplace({classes_, capacity});
    if (is_new) {
      entry->second = divide(classes_, capacity);
    }
    double end = 0;
    for (std::size_t number = 0; number < classes_.size(); ++number) {
      double first = end;
      end += classes_[number].size;
      const auto& amounts = entry->second[number];
      const auto final = std::find_if(amounts.rbegin(), amounts.rend(), [](double a) { return a > 0; }).base() - 1;
      for (auto amount = amounts.begin(); amount <= final; ++amount) {
        const double last = amount == final ? end : std::min(first + *amount, end);
        if (last > first) {
          visit(classes_[number].distance, static_cast<std::size_t>(amount - amounts.begin()), first, last);
        }
        first = last;
      }
    }
  }

  [[nodiscard]] const std::vector<Rank>& sources() const { return sources_; }

 private:
  void search_back(Rank receiver) {
    distance_.assign(inlets_.size(), absent);
    ends_on_.assign(inlets_.size(), 0);
    distance_[receiver] = 0;
    sources_.clear();
    for (const Inlet& inlet : inlets_[receiver]) {
      distance_[inlet.from] = 1;
      ends_on_[inlet.from] = Inlets{1} << sources_.size();
      sources_.push_back(inlet.from);
    }
    for (std::size_t next = 0; next < sources_.size(); ++next) {
      const Rank near = sources_[next];
      for (const Inlet& inlet : inlets_[near]) {
        if (distance_[inlet.from] == absent) {
          distance_[inlet.from] = distance_[near] + 1;
          sources_.push_back(inlet.from);
        }
        ends_on_[inlet.from] |= distance_[inlet.from] == distance_[near] + 1 ? ends_on_[near] : 0;
      }
    }
    if (sources_.size() + 1 < inlets_.size()) {
      throw Unsuited("direct links between the ranks do not join them all");
    }
  }

  void classify_sources() {
    classes_.clear();
    for (auto first = sources_.begin(), end = first; first != sources_.end(); first = end) {
      const std::uint32_t distance = distance_[*first];
      end = std::find_if(first, sources_.end(), [&](Rank source) { return distance_[source] != distance; });
      std::sort(first, end, [&](Rank a, Rank b) { return std::pair(ends_on_[a], a) < std::pair(ends_on_[b], b); });
      for (auto source = first; source != end; ++source) {
        if (source == first || ends_on_[*source] != classes_.back().inlets) {
          classes_.push_back({distance, ends_on_[*source], 0});
        }
        ++classes_.back().size;
      }
    }
  }

  const Network& network_;
  const std::vector<std::vector<Inlet>>& inlets_;
  std::vector<std::uint32_t> distance_;
  std::vector<Inlets> ends_on_;
  std::vector<Rank> sources_;
  std::vector<SourceClass> classes_;
  std::map<std::pair<std::vector<SourceClass>, std::vector<double>>, Division> known_;
};

class Layered : public Pattern {
 public:
  Layered(const Network& network, bool ranks_alike) : network_(network), inlets_(network.rank_count()) {
    double work = 0;
    for (Rank rank = 0; rank < network.rank_count(); ++rank) {
      for (const ArcIndex arc : network.in(network.ranks()[rank])) {
        if (network.is_rank(network.arc(arc).from)) {
          inlets_[rank].push_back({network.rank_of(network.arc(arc).from), arc});
        }
      }
      // The first rank's neighbours come too, for the traffic in the other direction of its links.
      if (!ranks_alike || rank == 0 || network.find(network.ranks()[0], network.ranks()[rank]) != absent) {
        counted_.push_back(rank);
        work += static_cast<double>(inlets_[rank].size()) * network.rank_count();
      }
      if (inlets_[rank].size() > std::numeric_limits<Inlets>::digits || work > thresholds::most_layered_work) {
        throw Unsuited("there are too many direct links between the ranks");
      }
    }
  }

  void add_loads(LinkLoads& loads) const override {
    Intake intake(network_, inlets_);
    std::vector<ArcLoad> traffic;
    steps_ = 0;
    for (const Rank receiver : counted_) {
      const std::size_t degree = inlets_[receiver].size();
      traffic.clear();
      intake.for_each_stretch(receiver, [&](std::uint32_t distance, std::size_t inlet, double first, double last) {
        const double messages = std::ceil(last) - std::floor(first);
        traffic.resize(distance * degree);
        add(traffic[(distance - 1) * degree + inlet], {(last - first) / network_.rank_count(), messages});
        steps_ += messages * network_.rank_count() / static_cast<double>(counted_.size());
      });
      for (std::size_t cell = 0; cell < traffic.size(); ++cell) {
        loads.carry_in_stage(cell / degree, inlets_[receiver][cell % degree].arc, traffic[cell]);
      }
    }
  }

  void unroll(const Layout& layout, std::uint32_t pieces, Emitter& emitter) const override {
    Intake intake(network_, inlets_);
    std::vector<Emitter::Route> routes;
    for (Rank receiver = 0; receiver < inlets_.size(); ++receiver) {
      routes.clear();
      for (const Inlet& inlet : inlets_[receiver]) {
        routes.push_back(emitter.route({&inlet.arc, 1}));
      }
      if (std::all_of(routes.begin(), routes.end(), [](Emitter::Route route) { return route == absent; })) {
        continue;
      }
      intake.for_each_stretch(receiver, [&](std::uint32_t distance, std::size_t inlet, double first, double last) {
        for (auto source = static_cast<std::uint32_t>(first); source < last; ++source) {
          const Range shard = layout.shard(intake.sources()[source]);
          for (std::uint32_t piece = 0; piece < pieces; ++piece) {
            const Range range = layout.part(layout.slice(shard, piece, 1, pieces), std::max(first - source, 0.0),
                                            std::min(last - source, 1.0));
            emitter.send(routes[inlet], range, {distance - 1, static_cast<double>(piece)});
          }
        }
      });
    }
  }

  [[nodiscard]] double steps(std::uint32_t pieces) const override { return steps_ * pieces; }
  [[nodiscard]] bool samples_torus() const override { return counted_.size() < inlets_.size(); }

 private:
  const Network& network_;
  std::vector<std::vector<Inlet>> inlets_;
  std::vector<Rank> counted_;
  mutable double steps_ = 0;  // Counted by add_loads, which has to visit every transfer anyway.
};

}  // namespace

double layered_work(const Network& network) {
  const auto direct =
      static_cast<double>(std::count_if(network.arcs().begin(), network.arcs().end(), [&](const Arc& arc) {
        return network.is_rank(arc.from) && network.is_rank(arc.to);
      }));
  // Too much is refused at once.
  return direct * network.rank_count() > thresholds::most_layered_work
             ? 0
             : thresholds::work_per_layered_arc * direct * network.rank_count();
}

std::shared_ptr<const Pattern> make_layered(const Network& network, bool ranks_alike) {
  return std::make_shared<Layered>(network, ranks_alike);
}

}  // namespace topoplan::planner::collectives
