#include "model/spellings.hpp"

namespace topoplan {

std::string_view to_string(NodeKind kind) { return node_kind_names.at(static_cast<std::size_t>(kind)); }
std::string_view to_string(LinkKind kind) { return link_kind_names.at(static_cast<std::size_t>(kind)); }
std::string_view to_string(LinkStatus status) { return link_status_names.at(static_cast<std::size_t>(status)); }
std::string_view to_string(Origin origin) { return origin_names.at(static_cast<std::size_t>(origin)); }

}  // namespace topoplan
