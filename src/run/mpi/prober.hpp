// Tries flows on the real network. Rank 0 decides on each trial, and the other ranks follow its orders.
#pragma once

#include <cstdint>
#include <vector>

#include "read/discover/survey.hpp"
#include "run/mpi/team.hpp"

namespace topoplan::run::mpi {

class MpiProber : public read::discovery::Prober {
 public:
  /// `ranks` lists those of each host. A host's flows take turns among them.
  MpiProber(const Team& team, std::vector<std::vector<int>> ranks, Duration window);

  /// For rank 0, which must end with dismiss().
  std::vector<double> rates(const std::vector<read::discovery::HostFlow>& flows) override;
  Duration latency(read::discovery::HostFlow flow) override;
  void dismiss();

  /// For the other ranks. Returns when they are dismissed.
  void follow();

 private:
  enum class Task : std::uint8_t { stop, stream, echo };

  struct Order {
    Task task = Task::stop;
    std::vector<int> ends{};  ///< The sending and the receiving rank of each flow.
  };

  [[nodiscard]] Order share(Order order) const;
  /// Gives rank 0 a figure for each flow.
  std::vector<double> carry_out(const Order& order);
  [[nodiscard]] std::vector<double> stream(const std::vector<int>& ends) const;
  [[nodiscard]] double echo(int caller, int answerer) const;

  const Team& team_;
  std::vector<std::vector<int>> ranks_;
  double window_;
};

}  // namespace topoplan::run::mpi
