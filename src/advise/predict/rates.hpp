// Each of these lowers the Summary's figures to what one layer of the topology allows.
#pragma once

#include "advise/predict/layers.hpp"
#include "advise/predict/summary.hpp"

namespace topoplan::advise::prediction {

void limit_by_domains(const Layers& layers, Summary& summary);
void limit_by_pcie(const Layers& layers, Summary& summary);
void limit_by_nics(const Layers& layers, Summary& summary);
void limit_by_switches(const Layers& layers, Summary& summary);

}  // namespace topoplan::advise::prediction
