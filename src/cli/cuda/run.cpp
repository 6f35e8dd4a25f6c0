#include <algorithm>
#include <random>

#include "base/words.hpp"
#include "cli/backend_commands.hpp"
#include "cli/cuda/commands.hpp"
#include "cli/cuda/run_report.hpp"
#include "cli/output.hpp"
#include "cli/shared_arguments.hpp"
#include "cli/topology_arguments.hpp"
#include "cli/traffic_argument.hpp"
#include "model/fields.hpp"
#include "run/cuda/probes.hpp"
#include "topoplan/plan.hpp"
#include "topoplan/select.hpp"

namespace topoplan::cli::cuda {
namespace {

/// Assumed: the time between two dependent nodes of a CUDA graph. It keeps plans from cutting pieces too small.
constexpr Duration graph_node_cost = 2_us;
constexpr std::size_t max_gpu_ranks = 1024;

bool has_switch_step(const Topology& topology, const Schedule& schedule) {
  return std::any_of(schedule.steps.begin(), schedule.steps.end(), [&](const Step& step) {
    const std::vector<NodeIndex>& route = schedule.routes[step.route];
    return topology.nodes()[route.front()].aggregates || topology.nodes()[route.back()].aggregates;
  });
}

Status report_wrong_results(const std::vector<GpuRunRow>& rows) {
  Status status = Status::done;
  for (const GpuRunRow& row : rows) {
    for (const auto& [whose, wrong] : {std::pair("the", row.ours.wrong),
                                       std::pair("NCCL's own", row.nccl.value_or(run::cuda::TrialResult()).wrong)}) {
      if (wrong > 0) {
        print_warning(
            fmt::format("at {}, {} result has {}", to_string(row.size), whose, words::counted(wrong, "wrong element")));
        status = Status::fault_found;
      }
    }
  }
  return status;
}

class GpuRun {
 public:
  explicit GpuRun(const Arguments& arguments) : arguments_(arguments), job_(load_job(arguments)) {
    setting_.element = arguments.find("--dtype", parse_data_type).value_or(setting_.element);
    if (std::ranges::count(run::gpu::kernel_types, setting_.element) == 0) {
      throw Error(fmt::format("--dtype: the kernels take float32, float16, bfloat16 and int32, not {}",
                              to_string(setting_.element)));
    }
    setting_.iterations = iterations_in(arguments).value_or(setting_.iterations);
    setting_.seed = std::random_device()();
    request_ = {.collective = parse_collective(arguments.text("COLLECTIVE")),
                .ranks = job_.ranks,
                .root = root_of(arguments, job_),
                .algorithm = words::lower(arguments.find("--algorithm").value_or("")),
                .message_cost = arguments.find("--message-cost", parse_duration).value_or(graph_node_cost),
                .aggregation = false,
                .ideal = true};  // A graph is no persistent kernel: what it pays for is each node.
    if (has_traffic(arguments, {})) {
      throw Error("--traffic runs only under MPI, and not with --backend cuda");
    }
    sizes_ = sizes_in(arguments);
    if (arguments.has("--schedule")) {
      read_schedule();
    }
    head_ = {request_.collective, to_string(setting_.element), setting_.iterations,
             ids_of(job_.topology, request_.ranks)};
    seat_ranks();
    if (!given_) {
      sizes_ = rounded(sizes_);
    }
  }

  Status run() {
    run::cuda::check_room({request_.collective, sizes_.back(), request_.root, request_.ranks}, setting_);
    std::optional<Planner> planner;
    if (!given_) {
      planner.emplace(job_.topology, request_);
    }
    start_nccl();
    std::vector<GpuRunRow> rows;
    for (const Bytes size : sizes_) {
      if (planner) {
        const Plan plan = planner->plan(size);
        rows.push_back(try_out(plan.schedule(), plan.algorithm, plan.seconds));
      } else if (given_) {
        rows.push_back(try_out(*given_, "file", given_time_.seconds()));
      }
      if (!arguments_.json()) {
        if (rows.size() == 1) {
          print_gpu_head(head_);
        }
        print_gpu_row(head_, rows.back());
      }
    }
    if (arguments_.json()) {
      print_gpu_json(head_, rows);
    }
    finish_output();
    return report_wrong_results(rows);
  }

 private:
  [[nodiscard]] std::vector<Bytes> rounded(const std::vector<Bytes>& sizes) const {
    return usable_sizes(sizes, request_.collective, request_.ranks.size(), size_of(setting_.element));
  }

  void read_schedule() {
    for (const char* option : {"--algorithm", "--root", "--devices", "--devices-per-node"}) {
      if (arguments_.has(option)) {
        throw Error(fmt::format("{} cannot go with --schedule, whose file already gives that", option));
      }
    }
    Schedule schedule = load_schedule(job_.topology, arguments_.text("--schedule"));
    if (!schedule.blocks.empty()) {
      throw Error("--schedule: the file is for an uneven alltoall, which runs only under MPI");
    }
    if (schedule.collective != request_.collective || sizes_ != std::vector{schedule.size}) {
      throw Error(fmt::format("--schedule: the file is for {} of {} bytes, so COLLECTIVE and SIZE must say that",
                              to_string(schedule.collective), schedule.size.count()));
    }
    const Verdict verdict = verify(job_.topology, schedule, request_.message_cost);
    if (!verdict.valid) {
      throw Error("--schedule: the file is wrong, as 'topoplan verify' shows: " + verdict.fault);
    }
    request_.ranks = schedule.ranks;
    request_.root = schedule.root;
    if (has_switch_step(job_.topology, schedule)) {
      print_note(
          "the schedule uses in-switch reduction or multicast, which a CUDA graph cannot; planning again without it");
      return;
    }
    given_ = std::move(schedule);
    given_time_ = verdict.time;
  }

  void seat_ranks() {
    const std::size_t ranks = request_.ranks.size();
    if (ranks > max_gpu_ranks) {
      throw Error(fmt::format("--backend cuda takes up to {} ranks, not {}", max_gpu_ranks, ranks));
    }
    head_.gpus = run::cuda::find_gpus();
    head_.seating = run::gpu::seat_on_gpus(job_.topology, request_.ranks, head_.gpus);
    setting_.gpus = head_.seating.gpus;
    if (head_.seating.shared && !arguments_.has("--oversubscribe")) {
      throw Error(
          fmt::format("there are {} ranks, and this machine has {}; choose some with --devices, or let them "
                      "share with --oversubscribe",
                      ranks, words::counted(head_.gpus.size(), "GPU")));
    }
    if (head_.seating.shared && arguments_.json()) {
      print_note("ranks share GPUs, so these times are not link times");
    }
  }

  /// NCCL takes one rank to a GPU, and equal shards.
  void start_nccl() {
    if (head_.seating.shared || setting_.gpus.size() < 2 || rounded(sizes_) != sizes_) {
      return;
    }
    try {
      nccl_.emplace(setting_.gpus);
      head_.nccl_version = run::cuda::Nccl::version();
    } catch (const Error& error) {
      nccl_.reset();
      print_note(fmt::format("there is no comparison with NCCL: {}", error.what()));
    }
  }

  GpuRunRow try_out(const Schedule& schedule, const std::string& algorithm, double predicted_seconds) {
    GpuRunRow row{schedule.size, algorithm, predicted_seconds, run::cuda::run_schedule(schedule, setting_)};
    if (nccl_) {
      row.nccl = run::cuda::run_nccl(*nccl_, schedule, setting_);
    }
    if (head_.is_on_one_gpu() && schedule.size > Bytes()) {
      row.copy_rate = run::cuda::probe_memory(0, schedule.size, setting_.iterations);
    }
    return row;
  }

  const Arguments& arguments_;
  Job job_;
  PlanRequest request_;
  std::vector<Bytes> sizes_;
  std::optional<Schedule> given_;
  Duration given_time_;
  run::cuda::TrialSetting setting_;
  GpuRunHead head_;
  std::optional<run::cuda::Nccl> nccl_;
};

}  // namespace

Status run_on_gpus(const Arguments& arguments) { return GpuRun(arguments).run(); }

}  // namespace topoplan::cli::cuda
