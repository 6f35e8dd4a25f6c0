#include "model/neuron_families.hpp"

#include <array>

#include "base/words.hpp"

namespace topoplan::inline model {
namespace {

// clang-format off
constexpr auto families = std::to_array<NeuronFamily>({
    {"inf1",      "inf1", &hardware::inferentia,  4, "inf1.24xlarge"},
    {"inf2",      "inf2", &hardware::inferentia2, 2, "inf2.48xlarge"},
    {"inf2e",     "inf2", &hardware::inferentia2, 2, "inf2.48xlarge"},
    {"trn1",      "trn1", &hardware::trainium,    2, "trn1.32xlarge"},
    {"trn1n",     "trn1", &hardware::trainium_n,  2, "trn1n.32xlarge"},
    {"trn2",      "trn2", &hardware::trainium2,   8, "trn2-ultraserver"},
    {"trn2n",     "trn2", &hardware::trainium2,   8, "trn2-ultraserver"},
    {"trn2p",     "trn2", &hardware::trainium2,   8, "trn2-ultraserver"},
    {"trn2u",     "trn2", &hardware::trainium2,   8, "trn2-ultraserver"},
    {"trn2e",     "trn2", &hardware::trainium2,   8, "trn2-ultraserver"},
    {"trn2eu",    "trn2", &hardware::trainium2,   8, "trn2-ultraserver"},
    {"trn2ac",    "trn2", &hardware::trainium2,   8, "trn2-ultraserver"},
    {"trn2uac",   "trn2", &hardware::trainium2,   8, "trn2-ultraserver"},
    {"trn3",      "trn3", &hardware::trainium3,   8, "trn3-ultraserver"},
    {"trn3n",     "trn3", &hardware::trainium3,   8, "trn3-gen1-ultraserver"},
    {"trn3s",     "trn3", &hardware::trainium3,   8, "trn3-gen1-ultraserver"},
    {"trn3e",     "trn3", &hardware::trainium3,   8, "trn3-ultraserver"},
    {"trn3en",    "trn3", &hardware::trainium3,   8, "trn3-ultraserver"},
    {"trn3pd98",  "trn3", &hardware::trainium3,   8, "trn3-ultraserver"},
    {"trn3pds98", "trn3", &hardware::trainium3,   8, "trn3-ultraserver"},
});
// clang-format on

}  // namespace

InstanceType split_instance_type(std::string_view name) {
  const std::string lower = words::lower(words::trim(name));
  const std::string bare = lower.starts_with("ml.") ? lower.substr(3) : lower;
  const std::size_t end = bare.find_first_of(".-");
  return {bare.substr(0, end), end == std::string::npos ? "" : bare.substr(end + 1)};
}

const NeuronFamily* find_neuron_family(std::string_view family) {
  const auto* found =
      std::find_if(families.begin(), families.end(), [&](const NeuronFamily& known) { return known.name == family; });
  return found == families.end() ? nullptr : found;
}

}  // namespace topoplan::inline model
