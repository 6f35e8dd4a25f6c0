// The job's devices within each host: whether others, or another order, would be better joined.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>
#include <set>

#include "advise/doctor/checks.hpp"
#include "advise/doctor/prose.hpp"
#include "base/shell.hpp"
#include "model/symptoms.hpp"
#include "topoplan/launch.hpp"
#include "topoplan/pick.hpp"

namespace topoplan::advise::diagnosis {
namespace {

/// Places in a host's accelerators.
using Places = std::vector<NodeIndex>;

/// A host's accelerators, in their order, then the CPUs and switches that join them.
Topology box_of(const Anatomy& anatomy, const Host& host) {
  const Hosts& hosts = anatomy.all_hosts();
  const auto is_in_host = [&](NodeIndex node) { return hosts.number_of(node) == hosts.number_of(host.nodes.front()); };
  Topology box;
  std::map<NodeIndex, NodeIndex> placed;
  Nodes queue;
  const auto add = [&](NodeIndex index) {
    Node node = anatomy.node(index);
    node.id = std::to_string(queue.size());
    node.host.clear();
    placed[index] = box.add_node(std::move(node));
    queue.push_back(index);
  };
  std::for_each(host.accelerators.begin(), host.accelerators.end(), add);
  for (std::size_t next = 0; next < queue.size();) {
    const NodeIndex near = queue[next++];
    // A switch that hosts share is kept, but not searched for more.
    if (!is_in_host(near)) {
      continue;
    }
    for (const Link* link : anatomy.seat(near).links) {
      const NodeIndex far = far_end(*link, near);
      const bool is_own = is_in_host(far);
      if (anatomy.node(far).kind == NodeKind::nic || !(is_own || hosts.number_of(far) == absent)) {
        continue;
      }
      if (!placed.contains(far)) {
        add(far);
      }
      if (link->from == near || !is_own) {
        box.add_link(placed[link->from], placed[link->to], *link);
      }
    }
  }
  return box;
}

/// Whether the input may have left out links between the GPUs.
bool hides_fabric(const Topology& topology) {
  return note_of(topology, {Symptom::bare_skeleton, Symptom::links_to_itself}) != nullptr;
}

/// The planner's bounds on the job's devices in one host, and on the alternatives.
struct Rating {
  std::optional<Bandwidth> limit{};
  std::optional<Bandwidth> in_largest_domain{};
  Places better{};  ///< Empty unless others are clearly faster.
  Bandwidth better_limit{};
};

class ChoiceCheck {
 public:
  ChoiceCheck(const Anatomy& anatomy, Findings& findings) : anatomy_(anatomy), findings_(findings) {}

  void run(const Host& host) {
    const std::vector<Nodes> domains = anatomy_.domains().split(host.ranks);
    const bool is_part = host.ranks.size() < host.accelerators.size();
    if (domains.size() == 1 && (!is_part || anatomy_.job_spans_hosts())) {
      return;
    }
    const std::vector<Nodes> sockets = by_socket(host.ranks);
    const Rating rating = rate(host, domains);
    const Link* fabric = fabric_link(host);
    Finding finding{.nodes = host.ranks};
    if (domains.size() > 1 && fabric != nullptr) {
      describe_split(domains, rating, link_noun(fabric->kind), finding);
      check_order(host, domains);
    } else if (domains.size() > 1 && sockets.size() > 1 && (is_part || !hides_fabric(anatomy_.topology()))) {
      describe_sockets(sockets, finding);
    } else if (!rating.better.empty()) {
      finding.check = "poor-choice";
      finding.message = fmt::format("other devices have faster links between them than {}", anatomy_.ids(host.ranks));
      finding.evidence =
          fmt::format("they have less link bandwidth between them than others of the {}", host.accelerators.size());
    } else {
      return;
    }
    add_figures(host, rating, finding);
    findings_.push_back(std::move(finding));
  }

 private:
  [[nodiscard]] std::vector<Nodes> by_socket(const Nodes& devices) const {
    return grouped_by(devices, [&](NodeIndex device) { return anatomy_.seat(device).cpu.value_or(absent); });
  }

  [[nodiscard]] const Link* fabric_link(const Host& host) const {
    for (const NodeIndex device : host.accelerators) {
      for (const Link* link : anatomy_.seat(device).links) {
        if (is_scale_up(link->kind) && link->status == LinkStatus::active &&
            anatomy_.node(far_end(*link, device)).kind != NodeKind::cpu) {
          return link;
        }
      }
    }
    return nullptr;
  }

  /// Hosts are mostly alike, so each sort is rated once, and only the first few sorts at all.
  Rating rate(const Host& host, const std::vector<Nodes>& domains) {
    constexpr std::size_t most_devices = 32;
    constexpr std::size_t most_sorts = 8;
    if (host.accelerators.size() > most_devices) {
      return {};
    }
    const auto places_of = [&](const Nodes& devices) {
      Places places;
      for (const NodeIndex device : devices) {
        const Nodes& all = host.accelerators;
        places.push_back(static_cast<NodeIndex>(std::find(all.begin(), all.end(), device) - all.begin()));
      }
      return places;
    };
    const Topology box = box_of(anatomy_, host);
    const Places ranks = places_of(host.ranks);
    for (const Rated& known : rated_) {
      if (known.ranks == ranks && known.links == box.links()) {
        return known.rating;
      }
    }
    if (rated_.size() == most_sorts) {
      return {};
    }
    const auto smaller = [](const Nodes& a, const Nodes& b) { return a.size() < b.size(); };
    Rating rating{allreduce_limit(box, ranks),
                  allreduce_limit(box, places_of(*std::max_element(domains.begin(), domains.end(), smaller)))};
    if (rating.limit && ranks.size() < host.accelerators.size()) {
      find_better(box, ranks, domains.size() > 1, rating);
    }
    rated_.push_back({box.links(), ranks, rating});
    return rating;
  }

  /// Devices on one CPU beat those on several even where the bound, which knows only rates, is the same.
  static void find_better(const Topology& box, const Places& ranks, bool over_pcie, Rating& rating) {
    Picked best;
    try {
      best = pick(box, {.count = ranks.size()});
    } catch (const Error&) {
      return;  // The rate of another device's link is unknown.
    }
    const auto cpus_of = [seats = find_seats(box)](const Places& devices) {
      return grouped_by(devices, [&](NodeIndex device) { return seats[device].cpu.value_or(absent); }).size();
    };
    const Bandwidth best_limit = best.limit * bus_factor(Collective::allreduce, ranks.size());
    if (best_limit * 0.8 > rating.limit || (over_pcie && cpus_of(best.devices) < cpus_of(ranks))) {
      rating.better = best.devices;
      rating.better_limit = best_limit;
    }
  }

  void describe_split(const std::vector<Nodes>& domains, const Rating& rating, std::string_view noun,
                      Finding& finding) const {
    finding.check = "split-fabric";
    finding.message =
        fmt::format("{}s do not join all of {}, so traffic between them goes over PCIe or through the CPUs", noun,
                    anatomy_.ids(finding.nodes));
    finding.evidence = fmt::format("no {} runs between these groups: {}", noun, anatomy_.listed(domains));
    if (rating.limit && rating.in_largest_domain && rating.better.empty()) {
      finding.cost = fmt::format("the limit for allreduce is {} busbw, against {} busbw within the largest group",
                                 to_string(*rating.limit), to_string(*rating.in_largest_domain));
    }
    finding.fix = "keep tensor parallelism within a group, and put pipeline or data parallelism across the groups";
  }

  void describe_sockets(const std::vector<Nodes>& sockets, Finding& finding) const {
    finding.check = "cross-socket";
    finding.message =
        fmt::format("traffic among {} crosses between CPU sockets or NUMA nodes", anatomy_.ids(finding.nodes));
    finding.evidence = fmt::format("only PCIe joins them, and these groups are under different root complexes: {}",
                                   anatomy_.listed(sockets));
    finding.fix = "keep tensor parallelism within a group, or move the cards to slots of one CPU";
  }

  void add_figures(const Host& host, const Rating& rating, Finding& finding) const {
    if (finding.cost.empty() && rating.limit) {
      const bool gains = rating.better_limit * 0.98 > *rating.limit;
      finding.cost = fmt::format(
          "the limit for allreduce is {} busbw{}", to_string(*rating.limit),
          gains ? fmt::format(", against {} busbw on the best choice of devices", to_string(rating.better_limit))
                : ", and transfers between CPUs usually fall well short of it");
    } else if (finding.cost.empty()) {
      finding.cost = "a collective runs at the rate of the slowest route between the groups";
    }
    if (!rating.better.empty()) {
      Nodes devices;
      for (const NodeIndex place : rating.better) {
        devices.push_back(host.accelerators[place]);
      }
      finding.fix = choose_devices(anatomy_, devices);
    }
  }

  /// Frameworks make their tensor-parallel groups of neighbouring ranks.
  void check_order(const Host& host, const std::vector<Nodes>& domains) {
    Nodes order;
    for (const Nodes& domain : domains) {
      order.insert(order.end(), domain.begin(), domain.end());
    }
    if (order != host.ranks) {
      findings_.push_back({.check = "device-order",
                           .message = "the order of the ranks splits devices that are linked to each other",
                           .evidence = fmt::format("the order is {}, and the linked groups are {}",
                                                   anatomy_.ids(host.ranks), anatomy_.listed(domains)),
                           .cost = "neighbouring ranks, which frameworks pair for tensor parallelism, talk over PCIe",
                           .fix = choose_devices(anatomy_, order),
                           .nodes = host.ranks});
    }
  }

  struct Rated {
    std::vector<Link> links;
    Places ranks;
    Rating rating;
  };

  const Anatomy& anatomy_;
  Findings& findings_;
  std::vector<Rated> rated_;
};

}  // namespace

std::string choose_devices(const Anatomy& anatomy, const Nodes& devices) {
  Topology chosen;
  std::vector<std::string_view> ids;
  for (const NodeIndex device : devices) {
    chosen.add_node(anatomy.node(device));
    ids.emplace_back(anatomy.node(device).id);
  }
  const std::string assignments = Launch(chosen, chosen.default_ranks()).hosts().front().visible_devices;
  return assignments.empty() ? "--devices " + shell_quoted(fmt::to_string(fmt::join(ids, ","))) : assignments;
}

void check_choice(const Anatomy& anatomy, Findings& findings) {
  // Where a job has all of a host, lost links that split it have been reported, and no choice is to blame.
  std::set<NodeIndex> at_fault;
  for (const Finding& finding : findings) {
    if (finding.severity == Severity::fault && (finding.check == "inactive-link" || finding.check == "missing-link")) {
      at_fault.insert(finding.nodes.begin(), finding.nodes.end());
    }
  }
  ChoiceCheck check(anatomy, findings);
  for (const Host& host : anatomy.hosts()) {
    const bool is_explained =
        host.ranks.size() == host.accelerators.size() &&
        std::any_of(host.ranks.begin(), host.ranks.end(), [&](NodeIndex rank) { return at_fault.contains(rank); });
    if (host.ranks.size() > 1 && !is_explained) {
      check.run(host);
    }
  }
}

}  // namespace topoplan::advise::diagnosis
