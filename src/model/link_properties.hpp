#pragma once

#include "topoplan/topology.hpp"

namespace topoplan::inline model {

/// A link without its ends, to be copied elsewhere. The call shows that the slicing is meant.
inline const LinkProperties& properties_of(const Link& link) { return link; }

}  // namespace topoplan::inline model
