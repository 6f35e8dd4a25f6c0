#include "write/mscclpp/trial_run.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <nlohmann/json.hpp>
#include <random>

namespace topoplan::test {
namespace {

using Document = nlohmann::json;

/// A chunk is three words and a pipeline's unit is two, so that some last turns are short.
constexpr std::size_t chunk_words = 3;
constexpr std::size_t unit_words = 2;
constexpr std::size_t trial_calls = 3;

class TrialRun {
 public:
  explicit TrialRun(const std::string& json)
      : plan_(Document::parse(json)), collective_(plan_.at("collective")), ranks_(plan_.at("gpus").size()) {
    for (std::size_t rank = 0; rank < ranks_.size(); ++rank) {
      const Document& gpu = plan_.at("gpus").at(rank);
      for (const Document& block : gpu.at("threadblocks")) {
        ranks_[rank].threads.push_back({rank, &gpu, &block, turns_of(block)});
      }
      for (const char* buffer : {"input", "output", "scratch"}) {
        ranks_[rank].memory[*buffer].resize(chunk_words * gpu.at(std::string(buffer) + "_chunks").get<std::size_t>());
      }
      fill_input(rank);
    }
  }

  testing::AssertionResult run(unsigned seed) {
    std::mt19937 random(seed);
    std::vector<Thread*> threads;
    for (Rank& rank : ranks_) {
      for (Thread& thread : rank.threads) {
        threads.push_back(&thread);
      }
    }
    for (bool moved = true; moved;) {
      moved = false;
      std::shuffle(threads.begin(), threads.end(), random);
      for (Thread* thread : threads) {
        for (auto burst = (thread->rank + seed) % 2 == 0 ? 1 : 1 + random() % 40; burst > 0 && step(*thread); --burst) {
          moved = true;
        }
      }
    }
    if (std::any_of(ranks_.begin(), ranks_.end(), [](const Rank& rank) { return rank.call != trial_calls; })) {
      return testing::AssertionFailure() << "it hangs";
    }
    return wrong_words_ == 0 ? testing::AssertionSuccess() : testing::AssertionFailure() << wrong_words_ << " wrong";
  }

 private:
  struct Turn {
    const Document* op;
    std::size_t first_word;
    std::size_t words;
  };
  struct Thread {
    std::size_t rank;
    const Document* gpu;
    const Document* block;
    std::vector<Turn> turns;
    std::size_t next = 0;
    std::size_t barriers = 0;
  };
  struct Rank {
    std::vector<Thread> threads;
    std::map<char, std::vector<std::uint64_t>> memory;
    std::size_t call = 0;
    std::size_t finished = 0;
    std::size_t arrivals = 0;
  };

  static std::vector<Turn> turns_of(const Document& block) {
    std::vector<Turn> turns;
    for (const Document& op : block.at("ops")) {
      if (!op.contains("iter_context")) {
        turns.push_back({&op, 0, SIZE_MAX});
        continue;
      }
      const auto chunks = op.at("iter_context").at("num_chunks").get<std::size_t>();
      for (std::size_t word = 0; word < chunks * chunk_words; word += unit_words) {
        for (const Document& inner : op.at("ops")) {
          turns.push_back({&inner, word, unit_words});
        }
      }
    }
    return turns;
  }

  static std::uint64_t input_word(std::size_t call, std::size_t rank, std::size_t word) {
    const std::uint64_t mixed = (call * 1'000'003 + rank * 10'007 + word + 1) * 0x9e37'79b9'7f4a'7c15;
    return mixed * (mixed >> 29U);
  }

  std::uint64_t& word_at(std::size_t rank, char buffer, std::size_t word) {
    auto& memory = ranks_.at(rank).memory;
    const char whole = collective_ == "allgather" ? 'o' : 'i';
    if (buffer == 's' || buffer == whole || plan_.at("inplace") == false) {
      return memory.at(buffer).at(word);
    }
    return memory.at(whole).at(word + rank * memory.at(buffer).size() % memory.at(whole).size());
  }

  void fill_input(std::size_t rank) {
    for (std::size_t word = 0; word < ranks_[rank].memory['i'].size(); ++word) {
      word_at(rank, 'i', word) = input_word(ranks_[rank].call, rank, word);
    }
  }

  void check_output(std::size_t rank) {
    const std::size_t words = ranks_[rank].memory['o'].size();
    const std::size_t call = ranks_[rank].call;
    const std::size_t part = words / ranks_.size();
    for (std::size_t word = 0; word < words; ++word) {
      std::uint64_t expected = 0;
      if (collective_ == "allgather" || collective_ == "alltoall") {
        expected = input_word(call, word / part, word % part + (collective_ == "alltoall" ? rank * part : 0));
      } else {
        for (std::size_t term = 0; term < ranks_.size(); ++term) {
          expected += input_word(call, term, word + (collective_ == "allreduce" ? 0 : rank * words));
        }
      }
      wrong_words_ += word_at(rank, 'o', word) == expected ? 0 : 1;
    }
  }

  /// Several if it is behind a switch.
  std::vector<std::uint64_t*> starts_of(const Thread& thread, const Document& buffer) {
    std::vector<std::size_t> owners{thread.rank};
    std::string type = buffer.value("type", "");
    if (buffer.contains("buffer_id")) {
      const Document& ids = thread.block->at("remote_buffer_refs").at(0).at("remote_buffer_ids");
      const Document& remote =
          thread.gpu->at("remote_buffers").at(ids.at(buffer.value("buffer_id", 0U)).get<unsigned>());
      owners = {remote.at("rank").get<std::size_t>()};
      type = remote.at("type");
    } else if (buffer.contains("switch_channel_id")) {
      const Document& ids = thread.block->at("channels").at(1).at("channel_ids");
      const Document& channel =
          thread.gpu->at("channels").at(1 + ids.at(buffer.value("switch_channel_id", 0U)).get<unsigned>());
      channel.at("rank_groups").at(0).at("ranks").get_to(owners);
      type = channel.at("buffer_type");
    }
    std::vector<std::uint64_t*> starts;
    starts.reserve(owners.size());
    for (const std::size_t owner : owners) {
      starts.push_back(&word_at(owner, type.front(), buffer.value("index", 0U) * chunk_words));
    }
    return starts;
  }

  void move_words(const Thread& thread, const Turn& turn, const Document& sources, const Document& destinations) {
    std::vector<std::uint64_t> sums(
        std::min(sources.at(0).value("size", 0U) * chunk_words - turn.first_word, turn.words));
    for (const Document& source : sources) {
      for (const std::uint64_t* start : starts_of(thread, source)) {
        std::transform(sums.begin(), sums.end(), start + turn.first_word, sums.begin(), std::plus());
      }
    }
    for (const Document& destination : destinations) {
      for (std::uint64_t* start : starts_of(thread, destination)) {
        std::copy(sums.begin(), sums.end(), start + turn.first_word);
      }
    }
  }

  std::vector<int*> counters_of(const Thread& thread, const Document& op) {
    std::vector<int*> counters;
    for (const auto id : op.value("semaphore_ids", std::vector<std::size_t>())) {
      counters.push_back(&counters_[{thread.rank, thread.rank, id}]);
    }
    for (const auto id : op.value("channel_ids", std::vector<std::size_t>())) {
      const Document& peers = thread.gpu->at("channels").at(0).at("connected_to");
      const auto channel = peers.begin() + thread.block->at("channels").at(0).at("channel_ids").at(id).get<int>();
      const auto tag = static_cast<std::size_t>(std::count(peers.begin(), channel, *channel));
      const auto peer = channel->get<std::size_t>();
      counters.push_back(op.at("name") == "signal" ? &counters_[{thread.rank, peer, tag}]
                                                   : &counters_[{peer, thread.rank, tag}]);
    }
    return counters;
  }

  bool perform(Thread& thread, const Turn& turn) {
    const Document& op = *turn.op;
    const auto& name = op.at("name").get_ref<const std::string&>();
    if (name == "barrier") {
      // Odd while it waits there.
      Rank& rank = ranks_[thread.rank];
      rank.arrivals += 1 - thread.barriers % 2;
      thread.barriers |= 1U;
      thread.barriers += rank.arrivals >= (thread.barriers + 1) / 2 * op.value("num_threadblocks", 0U) ? 1 : 0;
      return thread.barriers % 2 == 0;
    }
    if (name == "put") {
      for (std::size_t pair = 0; pair < op.at("dst_buff").size(); ++pair) {
        move_words(thread, turn, Document::array({op.at("src_buff").at(pair)}),
                   Document::array({op.at("dst_buff").at(pair)}));
      }
    } else if (op.contains("src_buff")) {
      move_words(thread, turn, op.at("src_buff"), op.at("dst_buff"));
    }
    const bool takes = name == "wait" || name == "sem_acquire";
    const std::vector<int*> counters = counters_of(thread, op);
    if (takes && std::any_of(counters.begin(), counters.end(), [](const int* count) { return *count == 0; })) {
      return false;
    }
    for (int* count : counters) {
      *count += takes ? -1 : 1;
    }
    return true;
  }

  bool step(Thread& thread) {
    Rank& rank = ranks_[thread.rank];
    const std::size_t arrivals = rank.arrivals;
    if (rank.call == trial_calls || thread.next == thread.turns.size()) {
      return false;
    }
    if (!perform(thread, thread.turns[thread.next])) {
      return rank.arrivals != arrivals;
    }
    if (++thread.next == thread.turns.size() && ++rank.finished == rank.threads.size()) {
      check_output(thread.rank);
      ++rank.call;
      fill_input(thread.rank);
      rank.finished = 0;
      for (Thread& each : rank.threads) {
        each.next = 0;
      }
    }
    return true;
  }

  Document plan_;
  std::string collective_;
  std::vector<Rank> ranks_;
  std::map<std::array<std::size_t, 3>, int> counters_;
  std::size_t wrong_words_ = 0;
};

}  // namespace

testing::AssertionResult computes_its_collective(const std::string& json, unsigned seed) {
  return TrialRun(json).run(seed);
}

}  // namespace topoplan::test
