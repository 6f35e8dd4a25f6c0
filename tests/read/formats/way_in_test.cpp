// What all inputs share: gzip, encodings, launchers' prefixes and wrapped lines.
#include <fmt/format.h>
#include <zlib.h>

#include "base/files.hpp"
#include "base/lines.hpp"
#include "read/formats/helpers.hpp"
#include "support/scratch.hpp"
#include "topoplan/benchmark_log.hpp"

namespace topoplan::test {
namespace {

constexpr std::string_view aligned_matrix =
    "        GPU0    GPU1    GPU2    NIC0    NIC1    CPU Affinity    NUMA Affinity   GPU NUMA ID\n"
    "GPU0     X      NV18    NV18    PIX     NODE    0-47,96-143     0               N/A\n"
    "GPU1    NV18     X      NV18    NODE    NODE    0-47,96-143     0               N/A\n"
    "GPU2    NV18    NV18     X      SYS     SYS     48-95,144-191   1               N/A\n"
    "NIC0    PIX     NODE    SYS      X      NODE\n"
    "NIC1    NODE    NODE    SYS     NODE     X \n";

const std::vector<std::string> one_of_each_format = {
    std::string(aligned_matrix),
    // NOLINTNEXTLINE(bugprone-suspicious-missing-comma): long texts are in pieces.
    "== Weight between two GPUs ==\n     GPU0 GPU1\nGPU0 0 15\nGPU1 15 0\n"
    "== Link Type between two GPUs ==\n     GPU0 GPU1\nGPU0 0 XGMI\nGPU1 XGMI 0\n",
    "{\"system\": {\n \"(Topology) Weight between DRM devices 0 and 1\": \"15\",\n"
    " \"(Topology) Link type between DRM devices 0 and 1\": \"XGMI\"}}\n",
    "<system version=\"1\">\n <cpu numaid=\"0\">\n  <pci busid=\"0000:01:00.0\"\n    class=\"0x030200\"/>\n "
    "</cpu>\n</system>\n",
    "SwitchName=a Nodes=n[1-2]\nSwitchName=b Nodes=n[3-4]\nSwitchName=top Switches=a,b\n",
    "- topology: t\n  tree:\n    switches:\n    - switch: a\n      nodes: n1, n2\n    - switch: b\n      nodes: n3, "
    "n4\n",
    "Switch 8 \"S-1\" # \"leaf\"\n[1] \"H-1\"[1] # \"n1 mlx5_0\" lid 2 4xHDR\n[2] \"H-2\"[1] # \"n2 mlx5_0\" lid 3 "
    "4xHDR\n",
    "[\n {\"neuron_device\": 0, \"bdf\": \"31:00.0\", \"connected_to\": null,\n \"nc_count\": 2, \"memory_size\": "
    "34359738368}\n]\n",
    "{\"format\": \"topoplan-topology\", \"version\": 1,\n \"nodes\": [{\"id\": \"a\", \"kind\": \"cuda\"}],\n "
    "\"links\": []}\n",
};

std::string gzipped(Scratch& folder, std::string_view bytes) {
  const std::string path = folder.path("packed");
  gzFile file = gzopen(path.c_str(), "wb");
  gzfwrite(bytes.data(), 1, bytes.size(), file);
  gzclose(file);
  return path;
}

std::string in_utf16(std::string_view ascii, bool big_endian) {
  std::string bytes = big_endian ? "\xFE\xFF" : "\xFF\xFE";
  for (const char letter : ascii) {
    bytes += big_endian ? std::string{'\0', letter} : std::string{letter, '\0'};
  }
  return bytes;
}

std::string wrapped_at(std::string_view text, std::size_t width) {
  std::string broken;
  std::size_t column = 0;
  for (const char letter : text) {
    if (letter != '\n' && column == width) {
      broken += '\n';
      column = 0;
    }
    broken += letter;
    column = letter == '\n' ? 0 : column + 1;
  }
  return broken;
}

std::string split_up(std::string_view text) {
  std::string all;
  for (topoplan::Lines lines(text); lines.next();) {
    all += fmt::format("{}({}){}|", lines.number(), lines.label(), lines.whole());
  }
  return all;
}

TEST(WayIn, GzipAndUtf16GiveThePlainText) {
  Scratch folder;
  const std::string text = replaced(std::string(50'000, '.'), ".", "a line\r\n");
  for (const std::string& bytes : {text, "\xEF\xBB\xBF" + text, in_utf16(text, false), in_utf16(text, true)}) {
    EXPECT_TRUE(read_file(folder.write("plain", bytes)) == text);
    EXPECT_TRUE(read_file(gzipped(folder, bytes)) == text);
  }
  EXPECT_EQ(read_file(folder.write("micro", std::string("\xFF\xFE\xB5\0", 4))), "\u00b5");
  EXPECT_EQ(parse_topology(in_utf16(aligned_matrix, false)), parse_topology(aligned_matrix));
  EXPECT_LT(InputFile(gzipped(folder, text)).take_lines().size(), text.size() / 2);
}

TEST(WayIn, DamageAndExcessAreRefused) {
  Scratch folder;
  const std::string text(200'000, 'a');
  const std::string packed = gzipped(folder, text);
  EXPECT_THROW(read_file(packed, text.size() - 1), Error);
  std::filesystem::resize_file(packed, std::filesystem::file_size(packed) - 4);
  EXPECT_THROW(read_file(packed), Error);
  EXPECT_THROW(read_file(folder.write("odd", in_utf16("text", false) + 'x')), Error);
}

TEST(WayIn, NoFormatMindsAPrefix) {
  for (const std::string& text : one_of_each_format) {
    const Topology expected = parse_topology(text);
    for (const std::string prefix :
         {"gpu01: ", "alpha.site: ", " 3: ", "[1,0]<stdout>:", "Thu May  7 10:39:20 2020[1,1]<stdout>:",
          "[1,0][n1:77]<stdout>: ", "[default0]:", "x1c0s1 12: ", "(Worker pid=7) ", "2025-01-02T03:04:05.6Z 0: "}) {
      SCOPED_TRACE(prefix + text);
      EXPECT_EQ(parse_topology(replaced('\n' + text, "\n", '\n' + prefix).substr(1)), expected);
    }
  }
}

TEST(WayIn, PrefixesComeOffInMidRow) {
  EXPECT_EQ(split_up("[1,0]<stdout>:8 -1[1,0]<stdout>: 4.0[1,3]<stderr>:oh\r\n[1,0]<stdout>: 0"),
            "1(1,0)8 -1 4.0|1(1,3)oh|2(1,0) 0|");
  EXPECT_EQ(split_up("[0] 8 -1[0]   4.0\n[0] 7[7] -> 0[0] via"), "1(0)8 -1  4.0|2(0)7[7] -> 0[0] via|");
  EXPECT_EQ(split_up("NIC0: mlx5_0\nNIC0: mlx5_0\nGPU 0: a b\nGPU 0: c d"),
            "1()NIC0: mlx5_0|2()NIC0: mlx5_0|3()GPU 0: a b|4()GPU 0: c d|");
}

TEST(WayIn, AMatrixMayBeWrappedAtAnyWidth) {
  const Topology expected = parse_topology(aligned_matrix);
  for (std::size_t width = 46; width < 95; ++width) {
    SCOPED_TRACE(width);
    EXPECT_EQ(parse_topology(wrapped_at(aligned_matrix, width)), expected);
  }
  EXPECT_TRUE(refuses(replaced(aligned_matrix, "144-191   1", "144-19\n1   1"),
                      "line 4: the row of GPU2 is cut short or wrapped"));
}

TEST(WayIn, ALogMayBeWrappedAtAnyWidth) {
  std::string log = "# nThread 1 nGpus 2\n";
  for (const int rank : {0, 1}) {
    log += fmt::format("#  Rank  {0} Group  0 Pid   4100 on   host01 device  {0} [0x10] NVIDIA H100 80GB HBM3\n", rank);
  }
  log += "#\n";
  for (const int scale : {1, 2, 4, 8}) {
    log += fmt::format(
        "{:12}  {:12}     float     sum      -1  {:7.1f}  100.00  100.00      0  {:7.1f}   50.00   50.00     12\n",
        scale * 100'000'000, scale * 25'000'000, scale * 1000.0, scale * 2000.0);
  }
  const std::string tag = "[1,0]<stdout>:";
  const std::string tagged = tag + replaced(replaced(log, "\n", "\n" + tag), "-1 ", "-1" + tag + " ");
  for (const std::string& text : {log, "0: " + replaced(log, "\n", "\n0: "), tagged}) {
    for (std::size_t width = 64; width < 150; ++width) {
      SCOPED_TRACE(wrapped_at(text, width));
      if (text == tagged && width == 72) {  // A row fills two lines exactly, so nothing shows where it ends.
        EXPECT_THROW(parse_benchmark_log(wrapped_at(text, width)), Error);
        continue;
      }
      const BenchmarkRun run = parse_benchmark_log(wrapped_at(text, width)).at(0);
      ASSERT_EQ(run.rows.size(), 4U);
      ASSERT_EQ(run.ranks.at(1).model, "NVIDIA H100 80GB HBM3");
      ASSERT_EQ(run.rows[3].in_place_time, 16_ms);
      ASSERT_TRUE(run.rows[3].wrong);
    }
  }
}

TEST(WayIn, SlurmsLinesMayBeWrapped) {
  const std::string conf =
      "SwitchName=leaf1 Nodes=alpha001,alpha003,alpha005,alpha007 LinkSpeed=1\n"
      "SwitchName=leaf2 Nodes=alpha002,alpha004,alpha006,alpha008 LinkSpeed=1\nSwitchName=top Switches=leaf[1-2]\n";
  for (std::size_t width = 40; width < 70; ++width) {
    SCOPED_TRACE(width);
    EXPECT_EQ(parse_topology(wrapped_at(conf, width)), parse_topology(conf));
  }
}

TEST(WayIn, NoColumnIsLostToWrapping) {
  const std::string grace =
      "        GPU0    GPU1    CPU Affinity    NUMA Affinity   GPU NUMA ID\n"
      "GPU0     X      NV6     0-71    0   4\nGPU1    NV6      X      72-143  1   12\n";
  const std::string border = "+--------+--------+--------+-----------+--------------+----------+------+\n";
  const std::string neuron = border + "| NEURON | NEURON | NEURON | CONNECTED |     PCI      |   CPU    | NUMA |\n" +
                             border +
                             "| 0      | 2      | 32 GB  | 1         | 0000:31:00.0 | 0-7      | 0    |\n"
                             "| 1      | 2      | 32 GB  | 0         | 0000:b1:00.0 | 8-15     | 1    |\n" +
                             border;
  for (const std::string& text : {grace, neuron}) {
    for (std::size_t width = 58; width < 67; ++width) {
      SCOPED_TRACE(wrapped_at(text, width));
      try {
        EXPECT_EQ(parse_topology(wrapped_at(text, width)), parse_topology(text));
      } catch (const Error& error) {
        EXPECT_TRUE(text == neuron && refuses(wrapped_at(text, width), "is wrapped")) << error.what();
      }
    }
  }
  EXPECT_TRUE(refuses(replaced(one_of_each_format[3], "0x0302", "0x03\n02"), "line 4: a value goes on"));
  EXPECT_EQ(parse_topology(wrapped_at(one_of_each_format[6], 40)), parse_topology(one_of_each_format[6]));
}

TEST(WayIn, NicsFarFromEveryGpuServeStorage) {
  const Topology box = parse_topology("GPU0 X PIX SYS\nNIC0 PIX X SYS\nNIC1 SYS SYS X\n");
  EXPECT_EQ(first_link(box, "nic1", "network").status, LinkStatus::unsupported);
}

TEST(WayIn, TheGpuMayBeNamedAnywhere) {
  const auto gpu_of = [](const std::string& text) { return parse_topology(text).nodes().front().name; };
  const std::string matrix(aligned_matrix);
  for (const std::string line :
       {"GPU 0,1,2: NVIDIA B200", "    Product Name   : NVIDIA B200", "NVIDIA B200, 183359 MiB",
        "nvidia.com/gpu.product=NVIDIA-B200", "It worked on H100.\n{'gpu': 'NVIDIA B200'}"}) {
    EXPECT_EQ(gpu_of(fmt::format("{}\n{}", line, matrix)), "B200") << line;
    EXPECT_EQ(gpu_of(matrix + line), "B200") << line;
  }
  // Prose gives the rates, but only as an assumption. An A100 cannot have NV18.
  const Topology box = parse_topology("Our 8xB200 is slower than our A100.\n" + matrix);
  EXPECT_EQ(box.nodes().front().name, "");
  EXPECT_EQ(first_link(box, "gpu0", "nvs0").bandwidth, 900_GBps);
  EXPECT_EQ(first_link(box, "gpu0", "nvs0").bandwidth_origin, Origin::assumed);
  EXPECT_EQ(parse_topology("b200-3 at 0000:A2:00.0\n" + matrix), parse_topology(matrix));
  EXPECT_EQ(gpu_of("GPU[0] : Card Series: AMD Instinct MI325X\n" + one_of_each_format[1]), "MI325X");
}

TEST(WayIn, RowsThatDifferGiveThePoorerLink) {
  const Topology box = parse_topology(replaced(aligned_matrix, "GPU1    NV18     X      NV18", "GPU1 NV15 X NV15"));
  EXPECT_EQ(first_link(box, "gpu0", "nvs0").count, 18);
  EXPECT_EQ(first_link(box, "gpu1", "nvs0").count, 15);
  EXPECT_TRUE(warns(box, "GPU1 to GPU0 is NV15 on line 3, and NV18 the way back"));
}

}  // namespace
}  // namespace topoplan::test
