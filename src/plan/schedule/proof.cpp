#include "plan/schedule/proof.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/interruption.hpp"
#include "plan/schedule/contract.hpp"
#include "plan/schedule/rank_sets.hpp"
#include "plan/schedule/route_check.hpp"
#include "plan/schedule/view.hpp"

namespace topoplan::planner::scheduling {
namespace {

// A step sends and adds to about two pieces, or five if its stage is cut unlike the last. It keeps log2(ranks / 32)
// subtrees for each new sum, and visits up to ranks / 16 where large sums interleave.
constexpr std::uint64_t spare_pieces = 5'000'000;
constexpr std::uint64_t pieces_per_step = 16;
constexpr std::uint64_t spare_subtrees = 50'000'000;
constexpr std::uint64_t subtrees_per_step = 16;
constexpr std::uint64_t visits_per_subtree = 16;

std::string bytes_text(std::uint64_t begin, std::uint64_t end) {
  return end - begin == 1 ? fmt::format("byte {}", begin) : fmt::format("bytes {} to {}", begin, end - 1);
}

class Proof {
 public:
  Proof(const Topology& topology, const Schedule& schedule)
      : nodes_(topology.nodes()),
        schedule_(schedule),
        contract_(schedule),
        routes_(topology, schedule),
        // Where nothing is summed, a byte has just one possible source, so one symbol serves all ranks.
        sets_(contract_.sums() ? schedule.ranks.size() : 1, schedule.steps.size()),
        views_(nodes_.size()) {
    for (std::size_t rank = 0; rank < schedule.ranks.size(); ++rank) {
      const RankSet own = sets_.only(contract_.sums() ? rank : 0);
      complete_ = sets_.disjoint_union(complete_, own).value_or(complete_);
      if (const auto [begin, end] = contract_.input(rank); begin < end) {
        views_[schedule.ranks[rank]].write({begin, end, own});
      }
    }
  }

  Verdict run() {
    const std::vector<Step>& steps = schedule_.steps;
    for (std::size_t first = 0, end = 0; first < steps.size(); first = end) {
      for (end = first + 1; end < steps.size() && steps[end].with_previous;) {
        ++end;
      }
      if (Verdict verdict = run_group(first, end); verdict.step) {
        return verdict;
      }
    }
    // The simulator lays out every route, so one that no step takes must be sound too.
    for (std::uint32_t route = 0; route < schedule_.routes.size(); ++route) {
      if (const std::string fault = routes_.fault_in(route); !fault.empty()) {
        return {.fault = fmt::format("no step takes route {}, and none could: {}", route, fault)};
      }
    }
    const std::string fault = fault_in_result();
    return {.valid = fault.empty(), .fault = fault};
  }

 private:
  /// The verdict names a step if one is wrong.
  Verdict run_group(std::size_t first, std::size_t end) {
    allow_interruption();
    Verdict verdict;
    sent_.clear();
    sent_ends_.clear();
    for (std::size_t step = first; step < end; ++step) {
      verdict.fault = send(schedule_.steps[step]);
      if (!verdict.fault.empty()) {
        verdict.step = step;
        break;
      }
      sent_ends_.push_back(sent_.size());
    }
    // The steps before one that cannot be sent are still delivered, since one of them may be the first wrong step.
    std::size_t piece = 0;
    for (std::size_t member = 0; member < sent_ends_.size(); ++member) {
      for (; piece < sent_ends_[member]; ++piece) {
        if (std::string fault = deliver(schedule_.steps[first + member], sent_[piece]); !fault.empty()) {
          return {.fault = std::move(fault), .step = first + member};
        }
      }
    }
    return verdict;
  }

  std::string send(const Step& step) {
    if (std::string fault = routes_.fault_in(step.route); !fault.empty()) {
      return fault;
    }
    if (step.bytes == 0) {
      return "it moves no bytes";
    }
    if (step.offset > contract_.extent() || step.bytes > contract_.extent() - step.offset) {
      return fmt::format("its {} bytes at offset {} do not lie inside the {} bytes of data", step.bytes, step.offset,
                         contract_.extent());
    }
    const NodeIndex sender = schedule_.routes[step.route].front();
    const std::size_t first = sent_.size();
    views_[sender].read(step.offset, step.offset + step.bytes, sent_);
    count_pieces(sent_.size() - first);
    for (std::size_t piece = first; piece < sent_.size(); ++piece) {
      if (sent_[piece].sum_of == no_ranks) {
        return fmt::format("'{}' sends {}, which it does not hold", nodes_[sender].id,
                           bytes_text(sent_[piece].begin, sent_[piece].end));
      }
    }
    return {};
  }

  std::string deliver(const Step& step, const Piece& arriving) {
    const NodeIndex receiver = schedule_.routes[step.route].back();
    View& view = views_[receiver];
    if (step.operation == Operation::copy) {
      view.write(arriving);
      return {};
    }
    held_.clear();
    view.read(arriving.begin, arriving.end, held_);
    for (const Piece& held : held_) {
      if (held.sum_of == no_ranks && !nodes_[receiver].aggregates) {
        return fmt::format("it reduces into {} of '{}', which holds nothing there", bytes_text(held.begin, held.end),
                           nodes_[receiver].id);
      }
      const auto sum = sets_.disjoint_union(held.sum_of, arriving.sum_of);
      if (!sum) {
        return counted_twice(receiver, held, arriving.sum_of);
      }
      view.write({held.begin, held.end, *sum});
      count_pieces(1);
    }
    return {};
  }

  [[nodiscard]] std::string counted_twice(NodeIndex receiver, const Piece& held, RankSet arriving) const {
    const std::string place = fmt::format("{} of '{}'", bytes_text(held.begin, held.end), nodes_[receiver].id);
    if (!contract_.sums()) {
      return fmt::format("it reduces into {}, but {} sums nothing", place, to_string(schedule_.collective));
    }
    std::size_t rank = 0;
    while (!sets_.contains(held.sum_of, rank) || !sets_.contains(arriving, rank)) {
      ++rank;
    }
    return fmt::format("it counts the input of '{}' twice in {}", id_of_rank(rank), place);
  }

  std::string fault_in_result() {
    for (std::size_t rank = 0; rank < schedule_.ranks.size(); ++rank) {
      held_.clear();
      views_[schedule_.ranks[rank]].read(0, contract_.extent(), held_);
      for (const Piece& held : held_) {
        const std::uint64_t byte = contract_.next_output(rank, held.begin);
        if (held.sum_of != complete_ && byte < held.end) {
          return unfinished(rank, byte, held.sum_of);
        }
      }
    }
    return {};
  }

  [[nodiscard]] std::string unfinished(std::size_t rank, std::uint64_t byte, RankSet held) const {
    if (held == no_ranks) {
      return fmt::format("'{}' never receives byte {}", id_of_rank(rank), byte);
    }
    std::size_t missing = 0;
    while (sets_.contains(held, missing)) {
      ++missing;
    }
    return fmt::format("'{}' ends without the input of '{}' in byte {}", id_of_rank(rank), id_of_rank(missing), byte);
  }

  void count_pieces(std::size_t count) {
    pieces_ += count;
    const std::uint64_t most_pieces = spare_pieces + pieces_per_step * schedule_.steps.size();
    const std::uint64_t most_subtrees = spare_subtrees + subtrees_per_step * schedule_.steps.size();
    if (pieces_ > most_pieces) {
      throw Error(fmt::format("the schedule is too fragmented to verify: its steps span more than {} partial sums",
                              most_pieces));
    }
    if (sets_.size() > most_subtrees || sets_.work() > visits_per_subtree * most_subtrees) {
      throw Error(fmt::format("the schedule is too irregular to verify: its sums need more than {} set operations",
                              sets_.size() > most_subtrees ? most_subtrees : visits_per_subtree * most_subtrees));
    }
  }

  [[nodiscard]] const std::string& id_of_rank(std::size_t rank) const { return nodes_[schedule_.ranks[rank]].id; }

  const std::vector<Node>& nodes_;
  const Schedule& schedule_;
  Contract contract_;
  RouteCheck routes_;
  RankSets sets_;
  RankSet complete_ = no_ranks;  ///< What every byte of the result must be.
  std::vector<View> views_;
  std::vector<Piece> sent_;             ///< By the present group.
  std::vector<std::size_t> sent_ends_;  ///< Where each of its steps' pieces end.
  std::vector<Piece> held_;
  std::uint64_t pieces_ = 0;
};

}  // namespace

Verdict prove(const Topology& topology, const Schedule& schedule) {
  if (schedule.steps.size() > Schedule::max_steps) {
    throw Error(
        fmt::format("a schedule can have at most {} steps, not {}", Schedule::max_steps, schedule.steps.size()));
  }
  if (std::string fault = fault_in_ranks(topology, schedule); !fault.empty()) {
    return {.fault = std::move(fault)};
  }
  return Proof(topology, schedule).run();
}

}  // namespace topoplan::planner::scheduling
