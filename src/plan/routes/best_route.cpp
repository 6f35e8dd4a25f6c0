#include <fmt/format.h>

#include "model/paths/route_search.hpp"
#include "topoplan/routes.hpp"

namespace topoplan {

Route best_route(const Topology& topology, NodeRef from, NodeRef to, std::optional<Bytes> size) {
  const NodeIndex source = from.index_in(topology);
  const NodeIndex target = to.index_in(topology);
  const auto found = RouteSearch(topology, true).route(source, target, size);
  if (!found) {
    throw Error(fmt::format("'{}' cannot reach '{}': no active links lead there", topology.nodes()[source].id,
                            topology.nodes()[target].id));
  }
  Route route{found->connection, {}, found->time};
  for (std::size_t place = 1; place + 1 < route.route.size(); ++place) {
    if (!forwards_traffic(topology.nodes()[route.route[place]])) {
      route.relays.push_back(route.route[place]);
    }
  }
  return route;
}

}  // namespace topoplan
