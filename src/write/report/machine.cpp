#include <fmt/ranges.h>

#include "base/words.hpp"
#include "write/report/sections.hpp"

namespace topoplan::write::reporting {
namespace {

Html bottleneck_text(const Study& study, const Plan& plan) {
  constexpr std::size_t most_named = 4;
  const std::vector<Node>& nodes = study.topology.nodes();
  Bandwidth total;
  std::vector<std::string> names;
  for (const LimitingLink& link : plan.bottleneck) {
    total = total + link.bandwidth;
    if (names.size() < most_named) {
      names.push_back(fmt::format("{} → {}", shortened(nodes[link.from].id), shortened(nodes[link.to].id)));
    }
  }
  const std::size_t unnamed = plan.bottleneck.size() - names.size();
  return html(R"(<p id="bottleneck"><b class="limiting">The bottleneck</b> is {} with {} in all: {}.</p>)"
              R"(<p class="note">Each direction counts as a link: {}{}.</p>)",
              words::counted(plan.bottleneck.size(), "link"), total, plan.bottleneck_reason,
              fmt::format("{}", fmt::join(names, ", ")), unnamed > 0 ? fmt::format(" and {} more", unnamed) : "");
}

}  // namespace

Html machine_section(const Study& study) {
  Html out;
  if (study.plan.value && !study.plan.value->bottleneck.empty()) {
    out += bottleneck_text(study, *study.plan.value);
  }
  return out += study.picture.value ? html(R"(<div class="wide drawing">{}</div>)", Html{*study.picture.value})
                                    : absence("drawing", study.picture.obstacle);
}

}  // namespace topoplan::write::reporting
