// What a picture shows, before anything has a place or a format. Its size is bounded, and all its text is printable.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "write/picture/link_sorts.hpp"

namespace topoplan::write::picture {

/// One node, or several that are alike.
struct Box {
  std::string title;
  std::string subtitle{};
  std::string details{};
  NodeKind kind = NodeKind::other;
  std::size_t count = 1;
  bool pale = false;
  int row = 0;     ///< From the top.
  int column = 0;  ///< Only in a grid.
  int slice = 0;
  std::optional<std::size_t> frame{};
  std::optional<NodeIndex> cpu{};  ///< The one that all its nodes are under.
};

/// A host, which may stand for several.
struct Frame {
  std::string title;
  std::string details{};
  std::size_t count = 1;
};

/// The links of one sort between two boxes.
struct Line {
  std::size_t from = 0;
  std::size_t to = 0;
  LinkSort sort{};
  std::string label{};
  std::string details{};
  std::size_t count = 0;
  bool marked = false;  ///< Part of the bottleneck.
};

enum class Arrangement : std::uint8_t { rows, grid, circle, free };

struct Panel {
  std::string caption{};
  Arrangement arrangement = Arrangement::rows;
  std::vector<Box> boxes{};
  std::vector<Frame> frames{};
  std::vector<Line> lines{};
};

struct Sketch {
  std::string summary;
  std::vector<Panel> panels{};
  std::vector<std::string> notes{};
};

}  // namespace topoplan::write::picture
