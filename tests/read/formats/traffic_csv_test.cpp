#include "read/formats/traffic_csv.hpp"

#include <gtest/gtest.h>

#include "topoplan/error.hpp"

namespace topoplan {

using namespace read;

namespace {

std::string read(std::string_view text) {
  std::string rows;
  try {
    for (const TrafficRow& row : read_traffic_csv(text)) {
      rows += row.from + ">" + row.to + ":" + std::to_string(row.bytes.count()) + " ";
    }
  } catch (const Error& error) {
    return error.what();
  }
  return rows;
}

TEST(TrafficCsv, EveryWayToSaveATableGivesTheSameRows) {
  std::string utf16 = "\xFF\xFE";
  for (const char letter : std::string_view("from\tto\tbytes\r\n0\t1\t1500000\r\n2\t3\t2000\r\n")) {
    utf16 += {letter, '\0'};
  }
  for (const std::string_view text : std::initializer_list<std::string_view>{
           "from,to,bytes\n0,1,1500000\n2,3,2000\n",
           "0,1,1.5MB\r2,3,2e3",
           "0E+00,1.0,1.5E+06\n#4,5,6\n2.00,3e+00,2000.0",
           "My traffic\n0,1,1.5MB\n# later\n2,3,2e3",
           "\xEF\xBB\xBF\"From\";\"TO\";\"Bytes\"\r\n\"0\";\"1\";\"1,5 MB\"\r\n;;\r\n2;3;2 000\r\n",
           "sep=;\nBytes from task to task;;\n\nbytes;to;from\n1.500.000;1;0\n2000,00;3;2\n",
           "Run 3, March 4, 2024\n,Source GPU,dst,Size (kB),note\n7,0,1,1500,\"a,\n\"\"b\"\"\"\n8, 2, 3, 2,\n",
           "# to,from,bytes\n1,0,\"1,500,000\"\n3,2,\"2,000\",,\n",
           "| from | to | bytes |\n|---|---|---|\n| 0 | 1 | 1500000 |\n| 2 | 3 | 2 kB |\n",
           "from  to  bytes\n   0   1  1.5 MB\n   2   3  2000\n",
           "```csv\nfrom,to,bytes,unit\n0,1,1.5,MB\n2,3,2000,\n```\n",
           "Units;Size;from;to\nkB;1500;0;1\nB;2000;2;3\n",
           "from to size unit\n0 1 1.5 MB\n2 3 2 kB\n",
           "from,to,size,uom,note\n0,1,1.5,MB,a\n2,3,2,kB,b\n",
           "0,1,1.5,MB\n2,3,2,kB\n",
           "0: 0,1,1.5MB\n1: 2,3,2kB\n",
           utf16,
       }) {
    EXPECT_EQ(read(text), "0>1:1500000 2>3:2000 ") << text;
  }
}

TEST(TrafficCsv, ASpreadsheetsErrorIsNoComment) {
  EXPECT_EQ(read("from,to,bytes\n#N/A,1,5\n#REF!,1,5\n####,1,5"), "#N/A>1:5 #REF!>1:5 ####>1:5 ");
}

TEST(TrafficCsv, WhatIsDamagedOrAmbiguousNamesItsLine) {
  for (const std::string_view text : {"from;to;bytes\n0;1;1,500 MB",
                                      "from;to;bytes\n0;1;1.500 MB",
                                      "from,to,bytes\n0,1,1.000",
                                      "from,to,bytes\n0,1,1,000",
                                      "from,to,bytes\r\n0,1",
                                      "from,to,bytes\n,1,5",
                                      "from,to,bytes\n0,1,-5",
                                      "from,to,bytes\n0,1,\"5\n2,3,4",
                                      "from,to,bytes\n0,1,1Gb",
                                      "from,to,bytes\n0,1,12 34",
                                      "\n0,1,lots\n2,3,4",
                                      "\n0,1\n2,3,4",
                                      "\n0;1\n2,3,4",
                                      "\nfrom,to,bytes,size\n0,1,2,3",
                                      "\nfrom,to,size (bits)\n0,1,8",
                                      "0,1,2\n3;4;5",
                                      "0,1,2\nto,from,bytes\n3,4,5",
                                      "from,to,size,unit\n0,1,8,elements",
                                      "from,to,size,unit\n0,1,8,000",
                                      "from,to,size,unit\n0,1,8,",
                                      "from,to,size,unit\n0,1,8MB,GB",
                                      "from,to,Size (MB),unit\n0,1,8,GB"}) {
    EXPECT_EQ(read(text).substr(0, 7), "line 2:") << text;
  }
  EXPECT_THROW(read_traffic_csv("\n"), Error);
}

}  // namespace
}  // namespace topoplan
