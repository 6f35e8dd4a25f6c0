// A second opinion that shares no code with the interpreter: runs an exported plan's JSON on numbers.
#pragma once

#include <gtest/gtest.h>

#include <string>

namespace topoplan::test {

/// Three calls in a row, with the blocks taking turns at random and some ranks far slower than others.
testing::AssertionResult computes_its_collective(const std::string& json, unsigned seed);

}  // namespace topoplan::test
