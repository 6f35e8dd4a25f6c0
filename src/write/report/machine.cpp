#include "write/report/sections.hpp"

namespace topoplan::write::reporting {

Html machine_section(const Study& study) {
  Html out;
  if (study.plan.value && !study.plan.value->bottleneck.empty()) {
    out += html(R"(<p id="bottleneck"><b class="limiting">What sets the limit:</b> {}.</p>)",
                study.plan.value->bottleneck_reason);
  }
  return out += study.picture.value ? html(R"(<div class="wide drawing">{}</div>)", Html{*study.picture.value})
                                    : absence("drawing", study.picture.obstacle);
}

}  // namespace topoplan::write::reporting
