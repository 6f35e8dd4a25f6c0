#include "run/mpi/prober.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <deque>
#include <memory>
#include <thread>

namespace topoplan::run::mpi {
namespace {

constexpr int in_flight = 8;
constexpr int smallest_message = 8 << 10;
constexpr int largest_message = 1 << 20;

// Shares of the window. The lead-in spends the credit of token buckets and lets TCP speed up. The lead-out covers ranks
// that started late.
constexpr double lead_in = 0.3;
constexpr double lead_out = 0.05;

/// MPI's own waits spin, which would take the processor from ranks that are being timed.
void wait_quietly(MPI_Request& request) {
  int done = 0;
  while (MPI_Test(&request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && done == 0) {
    std::this_thread::sleep_for(std::chrono::microseconds(500));
  }
}

/// One end of a flow. It keeps several messages under way, and an empty one ends each slot's series.
class Stream {
 public:
  Stream(MPI_Comm communicator, int peer, int tag, bool sends, double window)
      : communicator_(communicator), peer_(peer), tag_(tag), sends_(sends), window_(window) {
    requests_.fill(MPI_REQUEST_NULL);
  }

  void start() {
    for (int slot = 0; slot < in_flight; ++slot) {
      post(slot, 0);
    }
  }

  /// Returns whether the stream is still open.
  bool advance(double now) {
    int count = 0;
    std::array<int, in_flight> slots{};
    std::array<MPI_Status, in_flight> statuses{};
    MPI_Testsome(in_flight, requests_.data(), &count, slots.data(), statuses.data());
    for (int place = 0; place < count; ++place) {
      const int slot = slots[place];
      if (!sends_) {
        MPI_Get_count(&statuses[place], MPI_BYTE, &sizes_[slot]);
      }
      bytes_ += sizes_[slot];
      if (sizes_[slot] > 0) {
        post(slot, now);
      }
    }
    if (now < lead_in * window_) {
      first_ = {now, bytes_};
    } else if (last_.time < (lead_in + 1) * window_) {
      last_ = {now, bytes_};
    }
    return count != MPI_UNDEFINED;
  }

  [[nodiscard]] double received_rate() const {
    return sends_ || last_.time <= first_.time ? 0 : (last_.bytes - first_.bytes) / (last_.time - first_.time);
  }
  [[nodiscard]] int tag() const { return tag_; }

 private:
  struct Reading {
    double time = 0;
    double bytes = 0;
  };

  void post(int slot, double now) {
    if (!sends_) {
      MPI_Irecv(&buffer_->at(slot), largest_message, MPI_BYTE, peer_, tag_, communicator_, &requests_[slot]);
      return;
    }
    // Small enough to count finely on a slow link, and large enough to fill a fast one.
    const double fitting = bytes_ / std::max(now, lead_in * window_ / 2) * window_ / 64;
    sizes_[slot] = now < (lead_in + 1 + lead_out) * window_
                       ? static_cast<int>(std::clamp<double>(fitting, smallest_message, largest_message))
                       : 0;
    // A synchronous send cannot run ahead into socket buffers, which would take long to drain.
    MPI_Issend(zeros().data(), sizes_[slot], MPI_BYTE, peer_, tag_, communicator_, &requests_[slot]);
  }

  using Message = std::array<char, largest_message>;
  using Buffer = std::array<Message, in_flight>;

  static const Message& zeros() {
    static Message message{};
    return message;
  }

  MPI_Comm communicator_;
  int peer_;
  int tag_;
  bool sends_;
  double window_;
  std::unique_ptr<Buffer> buffer_ = sends_ ? nullptr : std::make_unique_for_overwrite<Buffer>();
  std::array<MPI_Request, in_flight> requests_{};
  std::array<int, in_flight> sizes_{};
  double bytes_ = 0;
  Reading first_;
  Reading last_;
};

}  // namespace

MpiProber::MpiProber(const Team& team, std::vector<std::vector<int>> ranks, Duration window)
    : team_(team), ranks_(std::move(ranks)), window_(window.seconds()) {}

std::vector<double> MpiProber::rates(const std::vector<read::discovery::HostFlow>& flows) {
  Order order{Task::stream};
  std::vector<std::size_t> turns(ranks_.size());
  for (const read::discovery::HostFlow flow : flows) {
    for (const std::size_t host : {flow.from, flow.to}) {
      order.ends.push_back(ranks_[host][turns[host]++ % ranks_[host].size()]);
    }
  }
  return carry_out(share(order));
}

Duration MpiProber::latency(read::discovery::HostFlow flow) {
  return Duration(carry_out(share({Task::echo, {ranks_[flow.from].front(), ranks_[flow.to].front()}})).front());
}

void MpiProber::dismiss() { static_cast<void>(share({Task::stop})); }

void MpiProber::follow() {
  for (Order order = share({}); order.task != Task::stop; order = share({})) {
    carry_out(order);
  }
}

MpiProber::Order MpiProber::share(Order order) const {
  std::array head{static_cast<int>(order.task), static_cast<int>(order.ends.size())};
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Ibcast(head.data(), head.size(), MPI_INT, 0, team_.communicator(), &request);
  wait_quietly(request);
  order.task = static_cast<Task>(head[0]);
  order.ends.resize(head[1]);
  MPI_Bcast(order.ends.data(), head[1], MPI_INT, 0, team_.communicator());
  return order;
}

std::vector<double> MpiProber::carry_out(const Order& order) {
  std::vector<double> figures =
      order.task == Task::stream ? stream(order.ends) : std::vector{echo(order.ends[0], order.ends[1])};
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Iallreduce(MPI_IN_PLACE, figures.data(), static_cast<int>(figures.size()), MPI_DOUBLE, MPI_MAX,
                 team_.communicator(), &request);
  wait_quietly(request);
  return figures;
}

std::vector<double> MpiProber::stream(const std::vector<int>& ends) const {
  std::deque<Stream> streams;
  for (std::size_t end = 0; end < ends.size(); ++end) {
    if (ends[end] == team_.rank()) {
      const int peer = ends[end ^ 1U];
      const int tag = static_cast<int>(end / 2);
      streams.emplace_back(team_.communicator(), peer, tag, end % 2 == 0, window_);
      // Libraries connect on first use, which must not fall into the window.
      MPI_Sendrecv(nullptr, 0, MPI_BYTE, peer, tag, nullptr, 0, MPI_BYTE, peer, tag, team_.communicator(),
                   MPI_STATUS_IGNORE);
    }
  }
  MPI_Barrier(team_.communicator());
  const double start = MPI_Wtime();
  for (Stream& each : streams) {
    each.start();
  }
  for (bool open = true; open;) {
    open = false;
    for (Stream& each : streams) {
      open = each.advance(MPI_Wtime() - start) || open;
    }
  }
  std::vector<double> rates(ends.size() / 2);
  for (const Stream& each : streams) {
    rates[each.tag()] = each.received_rate();
  }
  return rates;
}

/// Half the shortest round trip.
double MpiProber::echo(int caller, int answerer) const {
  constexpr int trips = 16;
  std::array<double, trips> seconds{};
  for (double& half_trip : seconds) {
    if (team_.rank() == caller) {
      const double start = MPI_Wtime();
      MPI_Sendrecv(nullptr, 0, MPI_BYTE, answerer, 0, nullptr, 0, MPI_BYTE, answerer, 0, team_.communicator(),
                   MPI_STATUS_IGNORE);
      half_trip = (MPI_Wtime() - start) / 2;
    } else if (team_.rank() == answerer) {
      MPI_Recv(nullptr, 0, MPI_BYTE, caller, 0, team_.communicator(), MPI_STATUS_IGNORE);
      MPI_Send(nullptr, 0, MPI_BYTE, caller, 0, team_.communicator());
    }
  }
  return *std::min_element(seconds.begin(), seconds.end());
}

}  // namespace topoplan::run::mpi
