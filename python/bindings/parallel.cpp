#include "topoplan/parallel.hpp"

#include "arrays.hpp"
#include "module.hpp"

namespace topoplan::python {
namespace {

Parallelism parallelism_in(const Input& input) {
  if (input.is_text()) {
    return input.parsed(parse_parallelism);
  }
  const auto degree = [&](const char* name) { return input[name].as<std::uint32_t>(); };
  return {degree("tp"), degree("cp"), degree("dp"), degree("pp"), degree("ep")};
}

Output call_parse_parallelism(const Input& in) {
  const auto [tp, cp, dp, pp, ep] = parse_parallelism(in["text"].as<std::string>());
  return record("Parallelism", {{"tp", tp}, {"cp", cp}, {"dp", dp}, {"pp", pp}, {"ep", ep}});
}

Output call_rank_count(const Input& in) { return rank_count(parallelism_in(in["parallelism"])); }

Output call_training_traffic(const Input& in) {
  const Parallelism parallelism = parallelism_in(in["parallelism"]);
  ModelShape model;
  if (const Input shape = in["model"]; shape.given()) {
    shape["layers"].into(model.layers);
    shape["hidden"].into(model.hidden);
    shape["sequence"].into(model.sequence);
    shape["batch"].into(model.batch);
    shape["top_k"].into(model.top_k);
  }
  return array_of(without_gil([&] { return training_traffic(parallelism, model); }), "TRAFFIC");
}

}  // namespace

void bind_parallel(nb::module_& module) {
  define(module, {{"parse_parallelism", call_parse_parallelism},
                  {"rank_count", call_rank_count},
                  {"training_traffic", call_training_traffic}});
}

}  // namespace topoplan::python
