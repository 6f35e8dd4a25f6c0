#include "write/picture/graphviz.hpp"

#include <gvc.h>

#include <array>
#include <mutex>
#include <span>

#include "topoplan/error.hpp"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#endif

extern "C" {
extern gvplugin_library_t gvplugin_dot_layout_LTX_library;
extern gvplugin_library_t gvplugin_neato_layout_LTX_library;
}

namespace topoplan::write::picture {
namespace {

Point flipped(const pointf& point) { return {point.x, -point.y}; }

/// A graph and its layout. While it lives, Graphviz's messages go nowhere.
class LaidOutGraph {
 public:
  LaidOutGraph(const std::string& dot, const char* engine) : earlier_handler_(agseterrf([](char*) { return 0; })) {
#ifdef __SANITIZE_ADDRESS__
    const __lsan::ScopedDisabler theirs;  // Graphviz 2 loses a little memory in each layout.
#endif
    static const std::array<lt_symlist_t, 3> plugins{
        {{"gvplugin_dot_layout_LTX_library", &gvplugin_dot_layout_LTX_library},
         {"gvplugin_neato_layout_LTX_library", &gvplugin_neato_layout_LTX_library},
         {}}};
    static GVC_t* const context = gvContextPlugins(plugins.data(), 0);
    context_ = context;
    graph_ = agmemread(dot.c_str());
    laid_out_ = graph_ != nullptr && gvLayout(context_, graph_, engine) == 0;
  }
  LaidOutGraph(const LaidOutGraph&) = delete;
  LaidOutGraph& operator=(const LaidOutGraph&) = delete;
  ~LaidOutGraph() {
    if (graph_ != nullptr) {
      gvFreeLayout(context_, graph_);
      agclose(graph_);
    }
    agseterrf(earlier_handler_);
  }

  // NOLINTBEGIN(cppcoreguidelines-pro-type-cstyle-cast): Graphviz's accessors are macros that cast.
  [[nodiscard]] GraphvizLayout read() const {
    if (!laid_out_) {
      throw Error("Graphviz could not lay out the picture");
    }
    GraphvizLayout layout;
    // Clusters count from 1, and the place before them holds no value.
    for (int number = 1; number <= GD_n_cluster(graph_); ++number) {
      Agraph_t* cluster = GD_clust(graph_)[number];
      const boxf& area = GD_bb(cluster);
      layout.clusters[agnameof(cluster)] = {{area.LL.x, -area.UR.y}, {area.UR.x, -area.LL.y}};
    }
    for (Agnode_t* node = agfstnode(graph_); node != nullptr; node = agnxtnode(graph_, node)) {
      layout.nodes[agnameof(node)] = flipped(ND_coord(node));
      for (Agedge_t* edge = agfstout(graph_, node); edge != nullptr; edge = agnxtout(graph_, edge)) {
        read_edge(edge, layout);
      }
    }
    return layout;
  }

 private:
  static void read_edge(Agedge_t* edge, GraphvizLayout& layout) {
    const char* id = agget(edge, std::string("id").data());
    if (id == nullptr || *id == '\0' || ED_spl(edge) == nullptr || ED_spl(edge)->size == 0) {
      return;
    }
    RoutedEdge& routed = layout.edges[id];
    for (const pointf& point : std::span(ED_spl(edge)->list->list, ED_spl(edge)->list->size)) {
      routed.curve.push_back(flipped(point));
    }
    if (ED_label(edge) != nullptr) {
      routed.label = flipped(ED_label(edge)->pos);
    }
  }
  // NOLINTEND(cppcoreguidelines-pro-type-cstyle-cast)

  agusererrf earlier_handler_;
  GVC_t* context_ = nullptr;
  Agraph_t* graph_ = nullptr;
  bool laid_out_ = false;
};

}  // namespace

GraphvizLayout run_graphviz(const std::string& dot, const char* engine) {
  static std::mutex mutex;
  const std::scoped_lock turn(mutex);
  return LaidOutGraph(dot, engine).read();
}

}  // namespace topoplan::write::picture
