#include "topoplan/picture.hpp"

#include <fmt/format.h>
#include <gvc.h>

#include <array>
#include <mutex>

#include "picture/markup.hpp"

extern "C" {
extern gvplugin_library_t gvplugin_core_LTX_library;
extern gvplugin_library_t gvplugin_dot_layout_LTX_library;
}

namespace topoplan {

std::string to_dot(const Topology& topology, const PictureOptions& /*options*/) {
  constexpr NodeIndex most = 60;
  std::string text = "graph {\n";
  for (NodeIndex node = 0; node < std::min<std::size_t>(most, topology.nodes().size()); ++node) {
    text += fmt::format("n{} [label=<{}>]\n", node, markup_escaped(topology.nodes()[node].id));
  }
  for (const Link& link : topology.links()) {
    text += link.from < most && link.to < most ? fmt::format("n{} -- n{}\n", link.from, link.to) : "";
  }
  return text + "}\n";
}

std::string to_svg(const Topology& topology, const PictureOptions& options) {
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  static const std::array<lt_symlist_t, 3> plugins{
      {{"gvplugin_core_LTX_library", &gvplugin_core_LTX_library},
       {"gvplugin_dot_layout_LTX_library", &gvplugin_dot_layout_LTX_library},
       {}}};
  static GVC_t* const context = gvContextPlugins(plugins.data(), 0);
  Agraph_t* graph = agmemread(to_dot(topology, options).c_str());
  char* data = nullptr;
  unsigned length = 0;
  gvLayout(context, graph, "dot");
  gvRenderData(context, graph, "svg", &data, &length);
  const std::string text(data, length);
  gvFreeRenderData(data);
  gvFreeLayout(context, graph);
  agclose(graph);
  return text.substr(text.find("<svg"));
}

}  // namespace topoplan
