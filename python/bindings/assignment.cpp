#include "topoplan/assignment.hpp"

#include "arrays.hpp"
#include "module.hpp"

namespace topoplan::python {
namespace {

SquareMatrix matrix_in(const Input& rows) { return rows.each(items_in<double>); }

Output call_quadratic_assignment(const Input& in) {
  const SquareMatrix a = matrix_in(in["A"]);
  const SquareMatrix b = matrix_in(in["B"]);
  const AssignmentOptions options{.seconds = in["seconds"].as<double>(), .seed = in["seed"].as<std::uint64_t>()};
  const Assignment best = without_gil([&] { return quadratic_assignment(a, b, options); });
  const std::vector<std::int64_t> columns(best.col_ind.begin(), best.col_ind.end());
  return record("Assignment", {{"col_ind", array_of(columns, "INDEX")}, {"fun", best.fun}});
}

}  // namespace

void bind_assignment(nb::module_& module) {
  module.attr("max_assignment_size") = max_assignment_size;
  define(module, {{"quadratic_assignment", call_quadratic_assignment}});
}

}  // namespace topoplan::python
