// Picks out of any text the lines that look like parts of a `nvidia-smi topo -m` matrix. It judges none of them.
#pragma once

#include <map>
#include <string_view>

#include "read/formats/nvidia_smi/matrix.hpp"

namespace topoplan::read::nvidia_smi {

struct Header {
  std::size_t line = 0;
  std::vector<std::string> labels{};
  std::size_t affinity_columns = 0;
  bool affinity_first = false;  ///< Those columns stand to the left of the row labels.
};

/// A label and the cells that follow it. Prose can look like this too.
struct Row {
  std::string label;
  std::size_t line = 0;
  std::vector<Cell> cells{};
  std::vector<std::string> before{};  ///< The affinities, or what looks like them, on either side.
  std::vector<std::string> after{};
  std::string stray_word{};  ///< What ended the cells, if it is no affinity.
  bool is_wrapped = false;
  bool has_broken_affinity = false;
};

struct Scan {
  std::vector<Header> headers;
  std::vector<Row> rows;
  std::map<std::string, std::string> nic_names;  ///< By label, from the legend.
  std::vector<ListedGpu> listed_gpus;
  bool says_soc = false;
  bool asks_pcie_only = false;  ///< The command `topo -mp` is quoted.
  std::size_t p2p_line = 0;     ///< Of a row of `topo -p2p`; 0 if there is none.
  std::size_t last_line = 0;    ///< The last that has a word.
};

/// Labels come back in nvidia-smi's own letter case. Throws Error only past a limit on size.
Scan scan(std::string_view text);

/// The 3 of GPU3 for the stem "GPU"; nothing if the word is not that stem and a number.
std::optional<int> number_after(std::string_view stem, std::string_view word);
/// GPU3, NIC3 or mlx5_3, rather than just some word with a digit in it, as other makers' NICs are.
bool is_usual_label(std::string_view word);

}  // namespace topoplan::read::nvidia_smi
