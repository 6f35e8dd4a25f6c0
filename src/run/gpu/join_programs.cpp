// Runs the ranks' programs on paper, and notes each piece of work as it becomes possible.
#include <deque>
#include <map>
#include <tuple>

#include "run/gpu/passes.hpp"
#include "topoplan/error.hpp"

namespace topoplan::run::gpu {
namespace {

class Joiner {
 public:
  explicit Joiner(std::span<const execution::Program> programs) : programs_(programs), obstacles_(programs.size()) {
    for (std::uint32_t rank = 0; rank < programs.size(); ++rank) {
      for (const execution::Task& task : programs[rank].tasks) {
        if (task.prerequisites == 0) {
          ready_.push_back({rank, static_cast<execution::TaskIndex>(obstacles_[rank].size())});
        }
        obstacles_[rank].push_back(task.prerequisites);
      }
    }
  }

  std::vector<Work> run() {
    for (; !ready_.empty(); ready_.pop_front()) {
      const Job job = ready_.front();
      const execution::Task& task = task_of(job);
      if (task.kind == execution::Task::Kind::send || task.kind == execution::Task::Kind::receive) {
        meet(job);
        continue;
      }
      works_.push_back({{job.rank, task.target}, {{job.rank, task.source}}, task.bytes});
      if (task.kind == execution::Task::Kind::combine) {
        works_.back().sources.push_back({job.rank, task.operand});
      }
      finish(job);
    }
    if (!waiting_.empty()) {
      throw Error("the ranks' programs do not fit together: a message has only one end");
    }
    return std::move(works_);
  }

 private:
  struct Job {
    std::uint32_t rank;
    execution::TaskIndex task;
  };
  /// The sender, the receiver and the sequence number.
  using MessageKey = std::tuple<std::uint32_t, std::uint32_t, std::uint32_t>;

  [[nodiscard]] const execution::Task& task_of(Job job) const { return programs_[job.rank].tasks[job.task]; }

  /// The end of a message that is ready first waits for the other.
  void meet(Job job) {
    const execution::Task& task = task_of(job);
    const bool sends = task.kind == execution::Task::Kind::send;
    const auto [other, is_first] =
        waiting_.try_emplace({sends ? job.rank : task.peer, sends ? task.peer : job.rank, task.sequence}, job);
    if (is_first) {
      return;
    }
    const Job send = sends ? job : other->second;
    const Job receive = sends ? other->second : job;
    waiting_.erase(other);
    works_.push_back({{receive.rank, task_of(receive).target}, {{send.rank, task_of(send).source}}, task.bytes});
    finish(receive);
    finish(send);
  }

  void finish(Job job) {
    for (const execution::TaskIndex dependent : task_of(job).dependents) {
      if (--obstacles_[job.rank][dependent] == 0) {
        ready_.push_back({job.rank, dependent});
      }
    }
  }

  std::span<const execution::Program> programs_;
  std::vector<std::vector<std::uint32_t>> obstacles_;
  std::deque<Job> ready_;
  std::map<MessageKey, Job> waiting_;
  std::vector<Work> works_;
};

}  // namespace

std::vector<Work> join_programs(std::span<const execution::Program> programs) { return Joiner(programs).run(); }

}  // namespace topoplan::run::gpu
