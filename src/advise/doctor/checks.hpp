// The checks on a topology, a file for each family. docs/reference/doctor.md lists what they find.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "advise/doctor/anatomy.hpp"
#include "topoplan/doctor.hpp"

namespace topoplan::advise::diagnosis {

using Findings = std::vector<Finding>;

void check_symptoms(const Anatomy& anatomy, Findings& findings);
void check_link_states(const Anatomy& anatomy, Findings& findings);
void check_link_counts(const Anatomy& anatomy, Findings& findings);
void check_link_rates(const Anatomy& anatomy, Findings& findings);
void check_models(const Anatomy& anatomy, Findings& findings);
void check_pcie(const Anatomy& anatomy, Findings& findings);
void check_acs(const Anatomy& anatomy, const std::string& sysfs, Findings& findings);
void check_nics(const Anatomy& anatomy, Findings& findings);
/// Runs after the checks of links, whose findings it reads.
void check_choice(const Anatomy& anatomy, Findings& findings);
void check_network(const Anatomy& anatomy, Findings& findings);

/// The reader's warning that the input cannot show the links between GPUs, or null.
const std::string* unseen_links(const Topology& topology);

/// A finding if one or two of the host's GPUs lack the NIC that each of the others has beside it.
std::optional<Finding> lost_nic(const Anatomy& anatomy, const Host& host);

/// Makes one finding of those that differ only in their host, and of the tail of a check that has very many.
Findings merged(const Topology& topology, Findings findings);

/// The limit of allreduce, as busbw. Nothing if the topology is too large for it to be quick, or allows no plan.
std::optional<Bandwidth> allreduce_limit(const Topology& topology, const Nodes& ranks);

/// "; the limit for allreduce falls from ... to ..." against a topology with these links in place of its own, or
/// nothing where that is unknown or no different.
std::string loss_against(const Anatomy& anatomy, const std::vector<std::pair<const Link*, LinkProperties>>& repaired);

/// Shell words that give a job these devices of one host, in order.
std::string choose_devices(const Anatomy& anatomy, const Nodes& devices);

/// Equal for the NICs that should be alike, by node; empty for other nodes.
std::vector<std::string> nic_roles(const Anatomy& anatomy);

}  // namespace topoplan::advise::diagnosis
