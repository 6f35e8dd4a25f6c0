// What `neuron-ls` says, as a table or as JSON, before anything is inferred from it.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "topoplan/units.hpp"

namespace topoplan::read::neuron_ls {

inline constexpr int max_devices = 1024;
inline constexpr int max_cores = 64;  ///< On one device.

struct Device {
  std::size_t line = 0;
  int number = 0;
  int cores = 0;  ///< Logical ones.
  std::optional<int> first_core{};
  Bytes memory{};
  std::vector<int> neighbours{};  ///< Some may have no entry, as in a container.
  std::string pci_address{};
  std::optional<int> numa_node{};
};

struct Listing {
  std::string instance_type;  ///< Empty if the text does not say.
  std::optional<int> lnc;     ///< Physical cores in each logical one.
  std::vector<Device> devices;
};

/// Both are also true of a damaged listing, so that the readers can say what is wrong with it.
bool shows_table(std::string_view text);
bool shows_json(std::string_view text);

/// These check each entry by itself, and throw Error with the line.
Listing read_table(std::string_view text);
Listing read_json_listing(std::string_view text);

}  // namespace topoplan::read::neuron_ls
