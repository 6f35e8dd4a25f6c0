#include "read/formats/fabric/slurm_layout.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <unordered_map>
#include <unordered_set>

#include "base/messages.hpp"
#include "topoplan/cluster.hpp"

namespace topoplan::read::fabric {
namespace {

/// In all lists together. `scontrol` repeats each host at every level.
constexpr std::size_t most_names = 1'000'000;

class Layout {
 public:
  explicit Layout(const std::vector<SlurmEntry>& entries) : entries_(&entries) {
    for (const SlurmEntry& entry : entries) {
      if (entry.name.empty()) {
        fail_at(entry.line, "the name is missing");
      }
      if (!by_name_.emplace(entry.name, by_name_.size()).second) {
        fail_at(entry.line, fmt::format("'{}' is defined twice, first on line {}", excerpt(entry.name),
                                        entries[by_name_[entry.name]].line));
      }
    }
  }

  void add_tree() {
    add_switches();
    for (std::size_t leaf = 0; leaf < entries_->size(); ++leaf) {
      if ((*entries_)[leaf].children.empty()) {
        plug(hosts_of((*entries_)[leaf]), leaf);
      }
    }
    // scontrol lists on an upper switch all the hosts beneath it. Only those on no lower switch are its own.
    for (const std::size_t upper : add_uplinks()) {
      if (const SlurmEntry& entry = (*entries_)[upper]; !entry.children.empty()) {
        for (std::string& name : expand(entry.hosts, entry.line)) {
          if (const auto [host, is_new] = add_host(std::move(name)); is_new) {
            plug({host}, upper);
          }
        }
      }
    }
  }

  void add_blocks() {
    add_switches();
    cabling_.is_blocks = true;
    cabling_.domains = {.source = "Slurm's blocks", .are_blocks = true};
    for (std::size_t block = 0; block < entries_->size(); ++block) {
      const std::vector<std::size_t> hosts = hosts_of((*entries_)[block]);
      plug(hosts, block);
      for (const std::size_t host : hosts) {
        cabling_.domains.by_host[cabling_.hosts[host].name] = (*entries_)[block].name;
      }
      if (entries_->size() > 1) {
        cabling_.uplinks.push_back({block, entries_->size()});
      }
    }
    if (entries_->size() > 1) {
      cabling_.switches.emplace_back("spine");
      cabling_.warnings.emplace_back("the file does not say what joins the blocks; assumed one switch above them");
    }
  }

  void add_rings() {
    for (const SlurmEntry& entry : *entries_) {
      std::map<Point, std::size_t> cells;
      for (const std::size_t host : hosts_of(entry)) {
        cells.emplace(Point{cells.size(), 0, 0}, host);
      }
      link_neighbours(cells, {cells.size(), 1, 1});
    }
    join_all("rings");
  }

  void add_toruses() {
    for (const SlurmEntry& entry : *entries_) {
      std::map<Point, std::size_t> cells;
      for (const Region& region : entry.regions) {
        fill(cells, region, entry);
      }
      link_neighbours(cells, entry.sides);
    }
    join_all("toruses");
  }

  Cabling finish() && {
    if (cabling_.hosts.empty()) {
      fail_at(entries_->front().line,
              "this Slurm topology lists no nodes; `scontrol show topology` prints the one in use");
    }
    if (!repeated_.empty()) {
      cabling_.warnings.push_back(
          fmt::format("'{}' is listed in more than one place, and is linked in each (hosts so listed: {})",
                      cabling_.hosts[*std::min_element(repeated_.begin(), repeated_.end())].name, repeated_.size()));
    }
    cabling_.from_slurm = true;
    return std::move(cabling_);
  }

 private:
  std::vector<std::string> expand(const std::string& list, std::size_t line) {
    std::vector<std::string> names;
    try {
      names = expand_hosts(list);
    } catch (const Error& error) {
      fail_at(line, error.what());
    }
    names_ += names.size();
    if (names_ > most_names) {
      fail_at(line, fmt::format("the lists up to here have more than {} names", most_names));
    }
    return names;
  }

  std::pair<std::size_t, bool> add_host(std::string name) {
    const auto [found, is_new] = hosts_.try_emplace(name, hosts_.size());
    if (is_new) {
      cabling_.hosts.push_back({std::move(name)});
    }
    return {found->second, is_new};
  }

  std::vector<std::size_t> hosts_of(const SlurmEntry& entry) { return hosts_in(entry.hosts, entry.line); }

  /// Each once.
  std::vector<std::size_t> hosts_in(const std::string& list, std::size_t line) {
    std::vector<std::size_t> hosts;
    std::unordered_set<std::size_t> seen;
    for (std::string& name : expand(list, line)) {
      if (const auto [host, is_new] = add_host(std::move(name)); seen.insert(host).second) {
        hosts.push_back(host);
        if (!is_new) {
          repeated_.insert(host);
        }
      }
    }
    return hosts;
  }

  void add_switches() {
    for (const SlurmEntry& entry : *entries_) {
      cabling_.switches.push_back(entry.name);
    }
  }

  void plug(const std::vector<std::size_t>& hosts, std::size_t leaf) {
    for (const std::size_t host : hosts) {
      cabling_.cables.push_back({{true, host}, {false, leaf}});
    }
  }

  /// Returns the switches, each after those beneath it.
  std::vector<std::size_t> add_uplinks() {
    std::vector<std::vector<std::size_t>> parents(entries_->size());
    std::vector<std::size_t> waiting(entries_->size());
    std::vector<std::size_t> order;
    for (std::size_t parent = 0; parent < entries_->size(); ++parent) {
      const SlurmEntry& entry = (*entries_)[parent];
      for (const std::string& name : expand(entry.children, entry.line)) {
        const auto child = by_name_.find(name);
        if (child == by_name_.end()) {
          fail_at(entry.line, fmt::format("the switch '{}' is not defined", name));
        }
        if (std::vector<std::size_t>& above = parents[child->second]; above.empty() || above.back() != parent) {
          above.push_back(parent);
          ++waiting[parent];
        }
      }
      if (waiting[parent] == 0) {
        order.push_back(parent);
      }
    }
    for (std::size_t next = 0; next < order.size(); ++next) {
      for (const std::size_t parent : parents[order[next]]) {
        cabling_.uplinks.push_back({order[next], parent});
        if (--waiting[parent] == 0) {
          order.push_back(parent);
        }
      }
    }
    if (order.size() < entries_->size()) {
      const SlurmEntry& entry = (*entries_)[std::max_element(waiting.begin(), waiting.end()) - waiting.begin()];
      fail_at(entry.line, fmt::format("the switches beneath '{}' form a loop", excerpt(entry.name)));
    }
    return order;
  }

  void fill(std::map<Point, std::size_t>& cells, const Region& region, const SlurmEntry& torus) {
    for (std::size_t axis = 0; axis < 3; ++axis) {
      if (region.anchor[axis] + region.sides[axis] > torus.sides[axis]) {
        fail_at(torus.line, fmt::format("a region reaches outside the torus '{}'", excerpt(torus.name)));
      }
    }
    const std::vector<std::size_t> hosts = hosts_in(region.hosts, torus.line);
    const auto [wide, deep, high] = region.sides;
    if (hosts.size() > wide * deep * high) {
      fail_at(torus.line, fmt::format("{} nodes do not fit in {}x{}x{}", hosts.size(), wide, deep, high));
    }
    for (std::size_t at = 0; at < hosts.size(); ++at) {
      const auto [x, y, z] = region.anchor;
      if (!cells.emplace(Point{x + at % wide, y + at / wide % deep, z + at / wide / deep}, hosts[at]).second) {
        fail_at(torus.line, fmt::format("two regions of the torus '{}' overlap", excerpt(torus.name)));
      }
    }
  }

  void link_neighbours(const std::map<Point, std::size_t>& cells, const Point& sides) {
    for (const auto& [point, host] : cells) {
      for (std::size_t axis = 0; axis < 3; ++axis) {
        Point next = point;
        next[axis] = (point[axis] + 1) % sides[axis];
        const auto neighbour = cells.find(next);
        // Along a side of two there is one link, not a second that wraps round.
        if (neighbour != cells.end() && neighbour->second != host && (next[axis] > 0 || sides[axis] > 2)) {
          cabling_.cables.push_back({{true, host}, {true, neighbour->second}});
        }
      }
    }
  }

  void join_all(std::string_view shapes) {
    if (entries_->size() > 1) {
      cabling_.switches.emplace_back("network");
      for (std::size_t host = 0; host < cabling_.hosts.size(); ++host) {
        plug({host}, 0);
      }
      cabling_.warnings.push_back(fmt::format(
          "the file does not say what joins the {}; assumed that every host is also on one switch", shapes));
    }
  }

  const std::vector<SlurmEntry>* entries_;
  std::unordered_map<std::string, std::size_t> by_name_;
  std::unordered_map<std::string, std::size_t> hosts_;
  std::unordered_set<std::size_t> repeated_;
  std::size_t names_ = 0;
  Cabling cabling_;
};

}  // namespace

Cabling lay_out(Shape shape, const std::vector<SlurmEntry>& entries) {
  if (entries.empty()) {
    throw Error(
        "this is an empty Slurm topology: it defines no switch, block, ring or torus outside comments; "
        "`scontrol show topology` prints the one in use");
  }
  Layout layout(entries);
  switch (shape) {
    case Shape::tree:
      layout.add_tree();
      break;
    case Shape::block:
      layout.add_blocks();
      break;
    case Shape::ring:
      layout.add_rings();
      break;
    case Shape::torus:
      layout.add_toruses();
      break;
  }
  return std::move(layout).finish();
}

}  // namespace topoplan::read::fabric
