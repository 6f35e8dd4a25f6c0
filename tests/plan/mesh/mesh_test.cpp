#include "topoplan/mesh.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include "support/run.hpp"
#include "support/scratch.hpp"

namespace topoplan::test {
namespace {

/// An axis that is not wired ends in "!".
std::string shape(std::string_view instance, std::string_view cores, const MeshOptions& options = {.lnc = 1}) {
  const Mesh result = mesh(instance, parse_cores(cores), options);
  std::string text = result.inter_chip;
  for (const MeshAxis& axis : result.axes) {
    text += fmt::format(" {}:{}:{}{}", axis.fabric, axis.size, axis.geometry, axis.wired ? "" : "!");
  }
  return text;
}

TEST(Mesh, FollowsTheTableAndTheRealLinks) {
  EXPECT_EQ(shape("inf1.xlarge", "2"), "none core:1:point_to_point");
  EXPECT_EQ(shape("inf1.6xlarge", "0-15"), "linear(4) chip_x:4:linear_ring core:4:point_to_point");
  EXPECT_EQ(shape("inf1.24xlarge", "0,4,8,16"), "linear(4) chip_x:4:linear_ring!");
  EXPECT_EQ(shape("inf1.24xlarge", "0-63"), "ring(16) chip_x:16:closed_ring! core:4:point_to_point");
  EXPECT_EQ(shape("inf2.24xlarge", "0-11"), "torus2d(3x2) chip_x:3:torus! chip_y:2:torus core:2:point_to_point");
  EXPECT_EQ(shape("inf2e.48xlarge", "0-23"), "torus2d(4x3) chip_x:4:torus! chip_y:3:torus! core:2:point_to_point");
  EXPECT_EQ(shape("inf2.48xlarge", "0,2,4,6"), "ring(4) chip_x:4:closed_ring!");
  EXPECT_EQ(shape("inf2.48xlarge", "0,22"), "ring(2) chip_x:2:closed_ring");
  EXPECT_EQ(shape("ml.TRN1n.32xlarge", "0-31"), "torus2d(4x4) chip_x:4:torus chip_y:4:torus core:2:point_to_point");
  EXPECT_EQ(shape("trn1.32xlarge", "0,8,16,24"), "ring(4) chip_x:4:closed_ring");
  EXPECT_EQ(shape("trn2p.48xlarge", "0-63", {.lnc = 2}),
            "torus2d(4x4) chip_x:4:torus chip_y:4:torus core:4:point_to_point");
  EXPECT_EQ(shape("trn2u.48xlarge", "0-511"),
            "torus2d_ring(4x4x4) chip_x:4:torus chip_y:4:torus chip_z:4:closed_ring core:8:point_to_point");
  EXPECT_EQ(shape("trn3en.24xlarge", "0,8,800"), shape("trn3pds98", "0,8,800"));
  EXPECT_EQ(shape("trn3n.48xlarge", "0,8,504"), shape("trn3pds98", "0,8,800"));
  EXPECT_EQ(shape("trn3pds98", "0,8,800"), "point_to_point(3) chip_x:3:point_to_point");
  EXPECT_EQ(shape("trn9.1xlarge", "0,3,6", {.lnc = 1, .cores_per_chip = 3}), "ring(3) chip_x:3:closed_ring!");
}

/// Runs `mesh` with none of the runtime's variables but those given.
Outcome run_mesh(const std::vector<std::string>& arguments, const std::vector<std::string>& variables = {},
                 std::string_view input = {}) {
  std::vector<std::string> words = {"env", "-uNEURON_RT_VISIBLE_CORES", "-uNEURON_LOGICAL_NC_CONFIG",
                                    "-uNEURON_RT_VIRTUAL_CORE_SIZE"};
  words.insert(words.end(), variables.begin(), variables.end());
  words.insert(words.end(), {TOPOPLAN_COMMAND, "mesh", "--json"});
  words.insert(words.end(), arguments.begin(), arguments.end());
  return run_program(words, input);
}

std::string compact(const Outcome& outcome) {
  std::string text = outcome.out;
  std::erase(text, ' ');
  return text + outcome.err;
}

TEST(Mesh, SortsThePlacementsAndKeepsTheirIndices) {
  const std::string json = compact(run_mesh({"trn1.32xlarge", "--cores", "7,2"}));
  EXPECT_TRUE(mentions(json, R"({"family":"trn1","size":"32xlarge","chips":2,"cores_per_chip":1,)"));
  EXPECT_TRUE(mentions(json, R"("placements":[{"input_index":1,"nc_id":2,"chip":1,"core":0},)"
                             R"({"input_index":0,"nc_id":7,"chip":3,"core":1}])"));
}

TEST(Mesh, SaysWhatIsWrong) {
  for (const auto& [cores, cause] : {std::pair{"", "no cores"},
                                     {"0-3,2", "core 2 is repeated"},
                                     {"32", "core 32 is past the end of trn1.32xlarge"},
                                     {"0-2", "chip 0 has 2, but chip 1 has 1"},
                                     {"3-1", "'3-1' is neither"},
                                     {"0-999999999", "at most 65536 cores"}}) {
    EXPECT_TRUE(refused(run_mesh({"trn1.32xlarge", "--cores", cores}), cause));
  }
  EXPECT_TRUE(refused(run_mesh({"trn1.32xlarge"}), "give --cores (0-31 for all)"));
  EXPECT_TRUE(refused(run_mesh({"trn1.32xlarge", "--cores", "0", "--lnc", "2"}), "--lnc 2 does not fit"));
  EXPECT_TRUE(refused(run_mesh({"trn2.48xlarge", "--cores", "64", "--lnc", "2"}), "last logical core is 63"));
  EXPECT_TRUE(refused(run_mesh({"p5.48xlarge", "--cores", "0"}), "--cores-per-chip"));
}

TEST(Mesh, TakesTheRuntimesVariables) {
  const std::string cores = "NEURON_RT_VISIBLE_CORES=0-15";
  const std::string logical = "NEURON_LOGICAL_NC_CONFIG=2";
  EXPECT_TRUE(mentions(compact(run_mesh({"trn2.48xlarge"}, {cores})), R"("chips":2,"cores_per_chip":8,"lnc":1)"));
  EXPECT_TRUE(
      mentions(compact(run_mesh({"trn2.48xlarge"}, {cores, logical})), R"("chips":4,"cores_per_chip":4,"lnc":2)"));
  EXPECT_TRUE(mentions(compact(run_mesh({"trn2.48xlarge", "--lnc", "1", "--cores", "0-7"}, {cores, logical})),
                       R"("chips":1,"cores_per_chip":8)"));
}

TEST(Mesh, TakesAListingOrRunsTheTool) {
  const std::string listing = R"(instance-type: trn2.48xlarge
| NEURON | NEURON |  NEURON  | NEURON | CONNECTED |   PCI   |
| DEVICE | CORES  | CORE IDS | MEMORY |  DEVICES  |   BDF   |
| 4      | 4      | 0-3      | 96 GB  | 0, 7, 5   | 31:00.0 |
| 5      | 4      | 4-7      | 96 GB  | 1, 4, 6   | 32:00.0 |
)";
  const Outcome piped = run_mesh({"-"}, {}, listing);
  EXPECT_TRUE(mentions(compact(piped), R"("chips":2,"cores_per_chip":4,"lnc":2)"));
  EXPECT_TRUE(mentions(compact(piped), R"("geometry":"closed_ring","wired":true)"));
  EXPECT_TRUE(refused(run_mesh({"-", "--cores", "8"}, {}, listing), "past the end of the listing"));

  Scratch tools;
  const auto run_with_tool = [&](const std::string& script) {
    chmod(tools.write("neuron-ls", "#!/bin/sh\n" + script).c_str(), S_IRWXU);
    return run_mesh({"local"}, {"PATH=" + tools.path("") + ":/usr/bin:/bin"});
  };
  EXPECT_EQ(run_with_tool("echo '" + listing + "'").out, piped.out);
  EXPECT_TRUE(refused(run_with_tool("echo no driver; exit 1"), "neuron-ls failed: no driver"));
}

}  // namespace
}  // namespace topoplan::test
