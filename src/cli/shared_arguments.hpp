// The arguments that several commands take, which mean the same in each. The topology's have a file of their own.
#pragma once

#include <string_view>
#include <vector>

#include "cli/command.hpp"
#include "topoplan/damage.hpp"
#include "topoplan/schedule.hpp"

namespace topoplan::cli {

Parameter collective_parameter();

/// SIZE, or with a `purpose` the option --size.
Parameter size_parameter(std::string_view purpose = {});
/// One size, a range such as "1KiB..1GiB" in which each size is twice the last, or a list of those with commas. They
/// are in rising order; none if the option is not given. Throws Error.
std::vector<Bytes> sizes_in(const Arguments& arguments);
/// For the `option` that writes a file for one size. Throws Error if there are more.
void check_one_size(const Arguments& arguments, std::string_view option);
/// As in nccl-tests, each rounded down to whole elements, and to equal shards where there are any. Repeats are dropped.
std::vector<Bytes> usable_sizes(std::vector<Bytes> sizes, Collective collective, std::size_t ranks,
                                std::size_t element_bytes);

Parameter groups_parameter();
/// Places among so many ranks. Empty without --groups.
std::vector<std::vector<std::size_t>> groups_in(const Arguments& arguments, std::size_t ranks);

Parameter without_parameter();
Parameter slow_parameter();
Damage damage_of(const Arguments& arguments, const Topology& topology);

Parameter message_cost_parameter();
Parameter trace_parameter();
void save_trace(const Topology& topology, const Schedule& schedule, Duration message_cost, const std::string& file);

/// Throws Error if both TOPOLOGY and this parameter are "-".
void check_one_standard_input(const Arguments& arguments, const std::string& name);
/// Throws Error if two of these options name one file. Returns whether one is standard output.
bool check_outputs(const Arguments& arguments, const std::vector<std::string>& options);

}  // namespace topoplan::cli
