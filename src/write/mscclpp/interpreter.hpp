// Proves a plan for every order of its threads by running it in one.
//
// That is enough because nothing in an accepted plan depends on the order: the signals of a channel are ordered among
// themselves, as are its waits, so the k-th wait always meets the k-th signal; a barrier always joins the same blocks;
// and a slot gets one value a call from packets. What happens before what is therefore the same in every run, and
// vector clocks find it. Each call must leave the channels as it found them, so a few calls stand for any number.
#pragma once

#include "write/mscclpp/program.hpp"

namespace topoplan::write::msccl {

struct Proof {
  std::vector<Bytes> sizes;
  bool input_overwritten = false;  ///< Though the plan is not in place.
};

/// At its smallest size and, if it has pipelines or shared scratch, at one that makes them repeat and wrap around.
/// The program must have passed check_form. Throws Fault, or Error if it is too large to check.
Proof prove_program(const Program& program);

}  // namespace topoplan::write::msccl
