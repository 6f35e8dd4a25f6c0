#include "write/mscclpp/tasks.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <span>

namespace topoplan::write::msccl {
namespace {

/// Something that a node holds at some time: its input, a copy of another's value, or a sum.
struct Value {
  std::uint32_t rank = 0;               ///< Past the last for a switch.
  std::vector<std::size_t> operands{};  ///< None, one, or several of which the first is on the same node.
  std::size_t terms = 1;                ///< How many inputs it sums.
  bool sent = false;
  bool result = false;
  std::vector<std::size_t> users{};  ///< Only those that a result needs.
};

/// A flow's values, and which is made from which.
class Dataflow {
 public:
  Dataflow(const Schedule& schedule, const Flow& flow) : schedule_(schedule), ranks_(count_of(schedule.ranks)) {
    const Collective collective = schedule.collective;
    const bool sums = reduces(collective);
    const bool spreads = collective == Collective::allreduce || collective == Collective::allgather;
    const std::uint32_t origin = collective == Collective::alltoall ? flow.segment / ranks_ : flow.segment;
    for (std::uint32_t rank = 0; rank < ranks_; ++rank) {
      if (sums || rank == origin) {
        hold(schedule.ranks[rank], {rank});
      }
    }
    for (auto first = flow.steps.begin(); first != flow.steps.end();) {
      const auto end = std::find_if(first + 1, flow.steps.end(), [](const Step& step) { return !step.with_previous; });
      run_group({first, end});
      first = end;
    }
    for (std::uint32_t rank = 0; rank < ranks_; ++rank) {
      if (spreads || rank == flow.segment % ranks_) {
        values_[held_.at(schedule.ranks[rank])].result = true;
        need(held_.at(schedule.ranks[rank]));
      }
    }
    whole_terms_ = sums ? ranks_ : 1;
  }

  [[nodiscard]] const Value& operator[](std::size_t value) const { return values_[value]; }
  /// Those that the results need, each after its operands.
  [[nodiscard]] const std::vector<std::size_t>& order() const { return order_; }
  [[nodiscard]] bool partial(std::size_t value) const { return values_[value].terms < whole_terms_; }
  /// Whether the sum is made only once. Every result then comes after every read of an input or a partial sum.
  [[nodiscard]] bool is_tree() const {
    return std::all_of(order_.begin(), order_.end(),
                       [&](std::size_t value) { return !partial(value) || values_[value].users.size() == 1; });
  }

 private:
  void hold(NodeIndex node, Value value) {
    held_[node] = values_.size();
    values_.push_back(std::move(value));
  }

  void run_group(std::span<const Step> group) {
    std::vector<std::size_t> sent;
    for (const Step& step : group) {
      sent.push_back(held_.at(schedule_.routes[step.route].front()));
      values_[sent.back()].sent = true;
    }
    for (std::size_t place = 0; place < group.size(); ++place) {
      const NodeIndex node = schedule_.routes[group[place].route].back();
      const auto rank = static_cast<std::uint32_t>(std::find(schedule_.ranks.begin(), schedule_.ranks.end(), node) -
                                                   schedule_.ranks.begin());
      const std::size_t terms = values_[sent[place]].terms;
      const auto own = held_.find(node);
      if (group[place].operation == Operation::copy || own == held_.end()) {
        hold(node, {rank, {sent[place]}, terms});
      } else if (Value& sum = values_[own->second]; !sum.sent && (sum.operands.size() > 1 || rank == ranks_)) {
        sum.operands.push_back(sent[place]);
        sum.terms += terms;
      } else {
        hold(node, {rank, {own->second, sent[place]}, sum.terms + terms});
      }
    }
  }

  void need(std::size_t result) {
    seen_.resize(values_.size());
    for (std::vector<std::size_t> path{result}; !path.empty() && !seen_[result];) {
      const std::size_t value = path.back();
      const std::vector<std::size_t>& operands = values_[value].operands;
      const auto unseen = std::find_if(operands.begin(), operands.end(), [&](std::size_t one) { return !seen_[one]; });
      if (unseen != operands.end()) {
        path.push_back(*unseen);
        continue;
      }
      for (const std::size_t operand : operands) {
        values_[operand].users.push_back(value);
      }
      seen_[value] = true;
      order_.push_back(value);
      path.pop_back();
    }
  }

  const Schedule& schedule_;
  std::uint32_t ranks_;
  std::size_t whole_terms_ = 1;
  std::vector<Value> values_;
  std::map<NodeIndex, std::size_t> held_;
  std::vector<bool> seen_;
  std::vector<std::size_t> order_;
};

class TaskBuilder {
 public:
  TaskBuilder(const Schedule& schedule, std::uint32_t segment, const Dataflow& values, bool in_place, bool staged)
      : collective_(schedule.collective),
        ranks_(count_of(schedule.ranks)),
        segment_(segment),
        values_(values),
        in_place_(in_place),
        staged_(staged),
        output_free_(ranks_, collective_ == Collective::allreduce && !staged && values.is_tree()),
        temporaries_(ranks_) {}

  std::vector<Task> build() {
    const std::vector<std::size_t>& order = values_.order();
    const auto in_switch = [&](std::size_t value) { return values_[value].rank == ranks_; };
    if (const auto sum = std::find_if(order.begin(), order.end(), in_switch); sum != order.end()) {
      const Value& value = values_[*sum];
      if (value.operands.size() != ranks_ || value.users.size() != ranks_ || order.size() != 2 * ranks_ + 1) {
        throw SwitchMisuse("the runtime can have a switch sum only over all ranks, for all ranks");
      }
      return {{.sources = {input_of(0)}, .destinations = {result_of(0)}, .in_switch = true}};
    }
    for (const std::size_t value : order) {
      places_[value] = choose_place(value);
    }
    for (const std::size_t value : order) {
      push_copies(value, make(value));
    }
    return std::move(tasks_);
  }

 private:
  // In place, only the larger buffer is named: the smaller is at another offset on each rank.
  [[nodiscard]] Place input_of(std::uint32_t rank) const {
    if (collective_ == Collective::allgather) {
      return in_place_ ? Place{rank, Buffer::output, segment_} : Place{rank, Buffer::input};
    }
    return {rank, Buffer::input, segment_ % ranks_};
  }

  [[nodiscard]] Place result_of(std::uint32_t rank) const {
    if (collective_ == Collective::reducescatter && (staged_ || !in_place_)) {
      return {rank, staged_ ? Buffer::scratch : Buffer::output};
    }
    const std::uint32_t number = collective_ == Collective::alltoall ? segment_ / ranks_ : segment_;
    if (staged_) {
      return {rank, Buffer::scratch, number};
    }
    return {rank, in_place_ && collective_ != Collective::allgather ? Buffer::input : Buffer::output, number};
  }

  Place choose_place(std::size_t number) {
    const Value& value = values_[number];
    if (value.operands.empty()) {
      return input_of(value.rank);
    }
    if (value.result) {
      return result_of(value.rank);
    }
    // The first sum on a rank can wait where the result will go.
    if (output_free_[value.rank] && values_.partial(number) && value.operands.size() > 1 &&
        values_[value.operands.front()].operands.empty()) {
      output_free_[value.rank] = false;
      return result_of(value.rank);
    }
    return {value.rank, Buffer::scratch, temporaries_[value.rank]++, true};
  }

  void add_source(Task& task, std::size_t value) {
    task.sources.push_back(places_.at(value));
    if (const auto writer = writers_.find(value); writer != writers_.end()) {
      task.after.push_back(writer->second);
    }
  }

  /// Returns whether it added a task, which can push the value as it makes it.
  bool make(std::size_t number) {
    const Value& value = values_[number];
    if (value.operands.empty() && value.result && places_.at(number) != result_of(value.rank)) {
      tasks_.push_back({value.rank, {places_.at(number)}, {result_of(value.rank)}});
      return true;
    }
    for (std::size_t next = 1; next < value.operands.size();) {
      Task task{.rank = value.rank, .destinations = {places_.at(number)}};
      add_source(task, next == 1 ? value.operands.front() : number);
      while (next < value.operands.size() && task.sources.size() <= channels_per_operation) {
        add_source(task, value.operands[next++]);
      }
      writers_[number] = tasks_.size();
      tasks_.push_back(std::move(task));
    }
    return value.operands.size() > 1;
  }

  void push_copies(std::size_t number, bool last_task_can) {
    std::size_t room = last_task_can ? channels_per_operation : 0;
    for (const std::size_t user : values_[number].users) {
      if (values_[user].operands.size() != 1) {
        continue;
      }
      if (room == 0) {
        add_source(tasks_.emplace_back(Task{values_[number].rank}), number);
        room = channels_per_operation;
      }
      --room;
      tasks_.back().destinations.push_back(places_.at(user));
      writers_[user] = tasks_.size() - 1;
    }
  }

  Collective collective_;
  std::uint32_t ranks_;
  std::uint32_t segment_;
  const Dataflow& values_;
  bool in_place_;
  bool staged_;
  std::vector<bool> output_free_;
  std::vector<std::uint32_t> temporaries_;
  std::map<std::size_t, Place> places_;
  std::map<std::size_t, std::size_t> writers_;
  std::vector<Task> tasks_;
};

}  // namespace

Lowered lower(const Schedule& schedule, const std::vector<Flow>& flows, bool in_place) {
  std::vector<Dataflow> dataflows;
  dataflows.reserve(flows.size());
  Lowered lowered;
  for (const Flow& flow : flows) {
    const bool safe = dataflows.emplace_back(schedule, flow).is_tree() && schedule.collective != Collective::alltoall;
    lowered.staged = lowered.staged || (in_place && !safe);
  }
  for (std::size_t flow = 0; flow < flows.size(); ++flow) {
    lowered.tasks.push_back(
        TaskBuilder(schedule, flows[flow].segment, dataflows[flow], in_place, lowered.staged).build());
  }
  return lowered;
}

}  // namespace topoplan::write::msccl
