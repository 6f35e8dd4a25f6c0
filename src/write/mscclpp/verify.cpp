#include "topoplan/mscclpp.hpp"
#include "topoplan/query.hpp"
#include "write/mscclpp/interpreter.hpp"
#include "write/mscclpp/machine.hpp"

namespace topoplan {

bool is_mscclpp_plan(std::string_view text) {
  const auto has = [&](std::string_view word) { return text.find(word) != std::string_view::npos; };
  return !has("\"topoplan-schedule\"") && has("\"gpus\"");
}

MscclppVerdict verify_mscclpp(const Topology& topology, std::string_view json, std::vector<NodeIndex> ranks) {
  if (ranks.empty()) {
    ranks = topology.default_ranks();
  }
  for (NodeIndex& rank : ranks) {
    rank = NodeRef(rank).index_in(topology);
  }
  MscclppVerdict verdict;
  try {
    const write::msccl::Program program = write::msccl::read_program(json, verdict.warnings);
    write::msccl::check_form(program);
    write::msccl::check_machine(topology, ranks, program, verdict.warnings);
    const write::msccl::Proof proof = write::msccl::prove_program(program);
    if (proof.input_overwritten) {
      verdict.warnings.emplace_back("the plan is not in place, but overwrites its input");
    }
    verdict.sizes = proof.sizes;
    verdict.valid = true;
  } catch (const write::msccl::Fault& fault) {
    verdict.fault = fault.what();
  }
  return verdict;
}

}  // namespace topoplan
