#include "topoplan/predict.hpp"

#include "module.hpp"
#include "shared.hpp"

namespace topoplan::python {
namespace {

Output call_make_predictor(const Input& in) {
  const Snapshot topology(in["topology"]);
  const std::vector<NodeIndex> ranks = topology.ranks(in["ranks"]);
  return nb::cast(without_gil([&] { return Predictor(*topology, ranks); }));
}

Output call_predict(const Input& in) {
  PredictOptions options;
  in["algorithm"].into(options.algorithm);
  in["protocol"].into(options.protocol);
  in["launch"].into(options.launch);
  return prediction_output(
      predictor_in(in["self"]).predict(in["collective"].as<Collective>(), in["size"].as<Bytes>(), options));
}

Output call_predictor_time(const Input& in) {
  return predictor_in(in["self"])
      .time(in["collective"].as<Collective>(), in["size"].as<Bytes>(), in["algorithm"].as<NcclAlgorithm>(),
            in["protocol"].as<NcclProtocol>());
}

Output call_predictor_nodes(const Input& in) { return predictor_in(in["predictor"]).node_count(); }
Output call_predictor_fitted(const Input& in) { return predictor_in(in["predictor"]).fitted(); }
Output call_predictor_warnings(const Input& in) { return predictor_in(in["predictor"]).warnings(); }

Output call_bus_factor(const Input& in) {
  const auto ranks = in["ranks"].as<std::size_t>();
  if (ranks == 0) {
    in["ranks"].refuse_value("at least 1");
  }
  return bus_factor(in["collective"].as<Collective>(), ranks);
}

}  // namespace

Predictor predictor_in(const Input& input) {
  input.require_instance("Predictor");
  return nb::cast<const Predictor&>(input["_held"].object());
}

Output prediction_output(const Prediction& prediction) {
  return record("Prediction", {{"seconds", prediction.time},
                               {"low", prediction.low},
                               {"high", prediction.high},
                               {"algbw", prediction.algbw},
                               {"busbw", prediction.busbw},
                               {"algorithm", prediction.algorithm},
                               {"protocol", prediction.protocol},
                               {"limit", prediction.limit}});
}

void bind_predict(nb::module_& module) {
  const nb::class_<Predictor> held(module, "HeldPredictor", nb::is_final());
  define(module, {{"make_predictor", call_make_predictor},
                  {"predict", call_predict},
                  {"predictor_time", call_predictor_time},
                  {"predictor_nodes", call_predictor_nodes},
                  {"predictor_fitted", call_predictor_fitted},
                  {"predictor_warnings", call_predictor_warnings},
                  {"bus_factor", call_bus_factor}});
}

}  // namespace topoplan::python
