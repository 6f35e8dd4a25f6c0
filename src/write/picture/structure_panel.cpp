#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <limits>

#include "write/picture/folding.hpp"
#include "write/picture/labels.hpp"
#include "write/picture/panels.hpp"
#include "write/picture/style.hpp"

namespace topoplan::write::picture {
namespace {

constexpr std::size_t most_boxes = 90;
constexpr std::size_t most_lines = 160;
constexpr std::size_t most_labels = 28;
constexpr double widest_row = 1300;

using Hosts = HostLikeness;
using Nodes = NodeLikeness;

/// From the most detailed. The last has a bounded number of boxes, and is taken whether it fits or not.
constexpr auto ladder = std::to_array<Likeness>({
    {Hosts::never, Nodes::never, Nodes::never},
    {Hosts::cabled, Nodes::never, Nodes::never},
    {Hosts::wired, Nodes::never, Nodes::twins},
    {Hosts::cabled, Nodes::twins, Nodes::twins},
    {Hosts::wired, Nodes::never, Nodes::links},
    {Hosts::wired, Nodes::twins, Nodes::links},
    {Hosts::parts, Nodes::links, Nodes::links},
    {Hosts::parts, Nodes::links, Nodes::rates},
    {Hosts::parts, Nodes::links, Nodes::kind},
    {Hosts::common, Nodes::links, Nodes::kind},
    {Hosts::common, Nodes::rates, Nodes::kind},
    {Hosts::common, Nodes::kind, Nodes::kind},
});

class StructureDrawer {
 public:
  StructureDrawer(const Subject& subject, const Folder& folder, Folding folding)
      : subject_(subject), folder_(folder), folding_(std::move(folding)) {
    add_frames();
    add_boxes();
  }

  /// Nothing if it would have more lines than that.
  std::optional<Panel> draw(std::size_t limit) && {
    Bundler bundler(subject_);
    for (std::size_t index = 0; index < subject_.links.size(); ++index) {
      const Link& link = subject_.links[index];
      if (folder_.is_drawn(link)) {
        const std::size_t from = folding_.part_of[link.from];
        const std::size_t to = folding_.part_of[link.to];
        const bool one_host = folder_.host_of(link.from) == folder_.host_of(link.to);
        const bool one_frame = panel_.boxes[from].frame && panel_.boxes[from].frame == panel_.boxes[to].frame;
        bundler.add(index, from, to, !one_host || is_shown(link.from), one_frame && !one_host);
      }
      if (bundler.size() > limit) {
        return std::nullopt;
      }
    }
    panel_.lines = bundler.lines(panel_.boxes);
    return std::move(panel_);
  }

 private:
  /// A host of one node needs no frame.
  void add_frames() {
    for (const HostGroup& group : folding_.groups) {
      std::vector<std::string_view> names;
      for (const std::size_t host : group.hosts) {
        names.emplace_back(folder_.name_of(host));
      }
      frame_of_.emplace_back();
      if (group.mixed || folder_.nodes_of(group.hosts.front()).size() > 1) {
        frame_of_.back() = panel_.frames.size();
        const std::string count = grouped(names.size());
        const std::string lead = group.mixed ? count + " other hosts, together: " : "each of " + count + " hosts: ";
        panel_.frames.push_back({(names.size() > 1 ? lead : "") + listed(names, short_text), listed(names, long_text),
                                 group.mixed ? 1 : names.size()});
      }
    }
  }

  /// Otherwise its like in another host stands for it.
  [[nodiscard]] bool is_shown(NodeIndex node) const {
    const std::size_t host = folder_.host_of(node);
    if (host == Folder::no_host) {
      return true;
    }
    const std::size_t group = folding_.group_of[host];
    return !frame_of_[group] || folding_.groups[group].mixed || folding_.groups[group].hosts.front() == host;
  }

  void add_boxes() {
    std::vector<std::vector<NodeIndex>> members(folding_.parts);
    for (NodeIndex node = 0; node < subject_.nodes.size(); ++node) {
      if (is_shown(node)) {
        members[folding_.part_of[node]].push_back(node);
      }
    }
    for (const std::vector<NodeIndex>& part : members) {
      const std::size_t host = folder_.host_of(part.at(0));
      const auto frame = host == Folder::no_host ? std::nullopt : frame_of_[folding_.group_of[host]];
      panel_.boxes.push_back(subject_.box_of(part, frame && !folding_.groups[folding_.group_of[host]].mixed));
      panel_.boxes.back().frame = frame;
    }
  }

  const Subject& subject_;
  const Folder& folder_;
  Folding folding_;
  std::vector<std::optional<std::size_t>> frame_of_;  ///< By group.
  Panel panel_;
};

bool is_readable(const Panel& panel) {
  // A frame is as wide as its widest row, and frames stand side by side.
  std::vector<std::map<int, double>> rows(panel.frames.size() + 1);
  std::vector<double> widths(rows.size());
  for (const Box& box : panel.boxes) {
    const std::size_t frame = box.frame.value_or(panel.frames.size());
    widths[frame] = std::max(widths[frame], rows[frame][box.row] += width_of(box) + 12);
  }
  double framed = 0;
  for (std::size_t frame = 0; frame < panel.frames.size(); ++frame) {
    framed += std::max(widths[frame], text_width(panel.frames[frame].title, title_size)) + 40;
  }
  return std::max(framed, widths.back()) <= widest_row && std::ranges::count_if(panel.lines, [](const Line& line) {
                                                            return !line.label.empty();
                                                          }) <= static_cast<std::ptrdiff_t>(most_labels);
}

/// Keeps what is damaged or marked, and then the largest bundles.
void thin_out(Panel& panel, Sketch& sketch) {
  if (panel.lines.size() <= most_lines / 2) {
    return;
  }
  std::ranges::stable_sort(panel.lines, std::greater(),
                           [](const Line& line) { return std::tuple(line.sort.damaged, line.marked, line.count); });
  std::size_t links = 0;
  for (; panel.lines.size() > most_lines / 2; panel.lines.pop_back()) {
    links += panel.lines.back().count;
  }
  sketch.notes.push_back(fmt::format("Links left out for want of room: {}.", grouped(links)));
}

Panel structure_panel(const Subject& subject, bool without_direct, Sketch& sketch) {
  const Folder folder(subject, without_direct);
  const auto draw = [&](const Likeness& likeness, std::size_t boxes, std::size_t lines) {
    std::optional<Folding> folding = folder.fold(likeness, boxes);
    return folding ? StructureDrawer(subject, folder, std::move(*folding)).draw(lines) : std::nullopt;
  };
  for (const Likeness& likeness : std::span(ladder).first(ladder.size() - 1)) {
    if (std::optional<Panel> panel = draw(likeness, most_boxes, most_lines); panel && is_readable(*panel)) {
      if (likeness.hosts == Hosts::never && panel->frames.size() > 1) {
        continue;  // Even two frames that are alike read better as one.
      }
      return std::move(*panel);
    }
  }
  constexpr std::size_t any = std::numeric_limits<std::size_t>::max();
  Panel panel = draw(ladder.back(), any, any).value_or(Panel());
  thin_out(panel, sketch);
  return panel;
}

}  // namespace

void add_structure_panel(const Subject& subject, bool without_direct, Sketch& sketch) {
  Panel panel = structure_panel(subject, without_direct, sketch);
  std::size_t drawn_elsewhere = 0;
  for (const Panel& other : sketch.panels) {
    drawn_elsewhere += other.boxes.size();
  }
  if (!panel.lines.empty() || drawn_elsewhere < subject.nodes.size()) {
    sketch.panels.insert(sketch.panels.begin(), std::move(panel));
  }
}

}  // namespace topoplan::write::picture
