#include "run/execute/rehearsal.hpp"

#include <algorithm>
#include <map>
#include <stdexcept>
#include <tuple>

#include "plan/schedule/contract.hpp"
#include "run/execute/agenda.hpp"
#include "run/execute/host_memory.hpp"

namespace topoplan::test {

using namespace run::execution;

namespace {

std::vector<std::uint64_t> output_offsets(const planner::scheduling::Contract& contract, std::size_t rank) {
  std::vector<std::uint64_t> offsets;
  for (auto at = contract.next_output(rank, 0); at < contract.extent(); at = contract.next_output(rank, at + 1)) {
    offsets.push_back(at);
  }
  return offsets;
}

struct Player {
  Program program;
  Agenda agenda;
  Data input;
  Data output;
  Data scratch;
  std::size_t output_bytes = 0;
};

void prepare(Player& player, const Role& role, const planner::scheduling::Contract& contract, const Grain& grain,
             bool in_place) {
  player.program = lower(role, in_place, grain);
  player.scratch.resize(player.program.scratch_bytes);
  player.output_bytes = output_offsets(contract, role.rank).size();
  player.output.resize(player.output_bytes);
  if (in_place || role.collective == Collective::broadcast) {
    const auto start = role.collective == Collective::allgather ? contract.input(role.rank).begin : 0;
    player.output.resize(std::max(player.output_bytes, player.input.size()));
    std::copy(player.input.begin(), player.input.end(), player.output.data() + start);
    player.input = {};
  }
}

class Stage {
 public:
  Stage(std::vector<Player>& players, ElementType type) : players_(players), combine_(combiner(type, Reduction::sum)) {}

  void play(std::mt19937& random) {
    for (std::uint32_t rank = 0; rank < players_.size(); ++rank) {
      start_tasks(rank);
    }
    while (!possible_.empty()) {
      std::swap(possible_[random() % possible_.size()], possible_.back());
      const std::vector<Started> event = std::move(possible_.back());
      possible_.pop_back();
      perform(event);
      for (const Started& started : event) {
        players_[started.rank].agenda.finish(started.index);
        start_tasks(started.rank);
      }
    }
  }

 private:
  struct Started {
    std::uint32_t rank;
    TaskIndex index;
  };

  [[nodiscard]] const Task& task_of(Started started) const {
    return players_[started.rank].program.tasks[started.index];
  }

  HostMemory memory_of(Started started) {
    Player& player = players_[started.rank];
    return {player.input.data(), player.output.data(), player.scratch.data(), combine_};
  }

  void start_tasks(std::uint32_t rank) {
    Agenda& agenda = players_[rank].agenda;
    while (const auto index = agenda.next_local()) {
      possible_.push_back({{rank, *index}});
    }
    while (const auto index = agenda.next_send()) {
      meet(rank, task_of({rank, *index}).peer, {rank, *index});
    }
    while (const auto index = agenda.next_receive()) {
      meet(task_of({rank, *index}).peer, rank, {rank, *index});
    }
  }

  void meet(std::uint32_t from, std::uint32_t to, Started started) {
    const auto [other, is_first] = waiting_.try_emplace({from, to, task_of(started).sequence}, started);
    if (!is_first) {
      possible_.push_back(started.rank == from ? std::vector{started, other->second}
                                               : std::vector{other->second, started});
    }
  }

  /// A local task, or a send and its receive.
  void perform(const std::vector<Started>& event) {
    const Task& first = task_of(event.front());
    const Task& last = task_of(event.back());
    if (event.size() == 1) {
      memory_of(event.front()).work(first);
    } else if (first.bytes == last.bytes) {
      std::copy_n(memory_of(event.front()).source(first), first.bytes, memory_of(event.back()).target(last));
    } else {
      throw std::logic_error("a send and its receive differ in length");
    }
  }

  std::vector<Player>& players_;
  Combine combine_;
  std::vector<std::vector<Started>> possible_;
  std::map<std::tuple<std::uint32_t, std::uint32_t, std::uint32_t>, Started> waiting_;
};

}  // namespace

std::vector<Data> random_inputs(const Schedule& schedule, std::mt19937& random) {
  std::vector<Data> inputs;
  for (std::size_t rank = 0; rank < schedule.ranks.size(); ++rank) {
    const auto [begin, end] = planner::scheduling::Contract(schedule).input(rank);
    std::vector<float> values((end - begin) / sizeof(float) + 1);
    std::generate(values.begin(), values.end(), [&] { return std::uniform_real_distribution<float>(-1, 1)(random); });
    const auto* bytes = reinterpret_cast<const std::byte*>(values.data());
    inputs.emplace_back(bytes, bytes + (end - begin));
  }
  return inputs;
}

std::vector<Data> run_by_definition(const Schedule& schedule, const std::vector<Data>& inputs, ElementType type) {
  const planner::scheduling::Contract contract(schedule);
  std::map<NodeIndex, Data> views;
  for (std::size_t rank = 0; rank < inputs.size(); ++rank) {
    Data& view = views[schedule.ranks[rank]] = Data(contract.extent());
    std::copy(inputs[rank].begin(), inputs[rank].end(), view.data() + contract.input(rank).begin);
  }
  for (auto step = schedule.steps.begin(); step != schedule.steps.end();) {
    const auto end = std::find_if(step + 1, schedule.steps.end(), [](const Step& s) { return !s.with_previous; });
    std::vector<Data> read;
    for (auto reader = step; reader != end; ++reader) {
      const std::byte* source = &views[schedule.routes[reader->route].front()][reader->offset];
      read.emplace_back(source, source + reader->bytes);
    }
    for (const Data& data : read) {
      std::byte* target = &views[schedule.routes[step->route].back()][step->offset];
      if (step->operation == Operation::reduce) {
        combiner(type, Reduction::sum)(target, target, data.data(), data.size());
      } else {
        std::copy(data.begin(), data.end(), target);
      }
      ++step;
    }
  }
  std::vector<Data> outputs(inputs.size());
  for (std::size_t rank = 0; rank < inputs.size(); ++rank) {
    for (const std::uint64_t offset : output_offsets(contract, rank)) {
      outputs[rank].push_back(views[schedule.ranks[rank]][offset]);
    }
  }
  return outputs;
}

std::vector<Data> run_programs(const Schedule& schedule, const std::vector<Data>& inputs, ElementType type,
                               const Grain& grain, std::mt19937& random) {
  std::vector<Player> players(inputs.size());
  for (std::size_t rank = 0; rank < players.size(); ++rank) {
    const bool barred = !schedule.blocks.empty() ||
                        (schedule.collective == Collective::reduce && rank != schedule.root) ||
                        (schedule.collective == Collective::alltoall && schedule.size.count() % players.size() != 0);
    Player& player = players[rank];
    player.input = inputs[rank];
    prepare(player, role_in(schedule, rank), planner::scheduling::Contract(schedule), grain,
            !barred && random() % 2 == 0);
    const std::uint32_t window = random() % 2 == 0 ? 1 : 1 + random() % 16;
    player.agenda.begin(player.program, window, window);
  }
  Stage(players, type).play(random);
  std::vector<Data> outputs;
  for (Player& player : players) {
    if (!player.agenda.done()) {
      throw std::logic_error("deadlock");
    }
    player.output.resize(player.output_bytes);
    outputs.push_back(std::move(player.output));
  }
  return outputs;
}

}  // namespace topoplan::test
