// To draw every element of gigabytes would take far longer than the runs. So each block of each rank's input is a
// different window on one random table.
#include "run/gpu/trial_data.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <random>

#include "topoplan/error.hpp"

namespace topoplan::run::gpu {
namespace {

constexpr std::uint64_t block_bytes = std::uint64_t{1} << 20U;
/// A prime, so that no two of this many blocks in a row, counted over all ranks, share a window.
constexpr std::uint64_t window_places = 16381;
constexpr std::uint64_t window_stride = 10125;

/// Up to this, the type has every whole number.
std::int32_t exact_limit(ElementType element) {
  return element == ElementType::bfloat16 ? 1 << 8 : element == ElementType::float16 ? 1 << 11 : 1 << 24;
}

/// The number must be one that the type has.
void encode(ElementType element, std::uint32_t number, std::byte* place) {
  const auto bits = std::bit_cast<std::uint32_t>(static_cast<float>(static_cast<std::int32_t>(number)));
  if (size_of(element) == 4) {
    std::memcpy(place, element == ElementType::int32 ? &number : &bits, 4);
    return;
  }
  auto narrow = static_cast<std::uint16_t>(bits >> 16U);
  if (element == ElementType::float16 && number != 0) {
    constexpr std::uint32_t bias_difference = (127U - 15U) << 10U;
    narrow = static_cast<std::uint16_t>((narrow & 0x8000U) | (((bits & 0x7FFFFFFFU) >> 13U) - bias_difference));
  }
  std::memcpy(place, &narrow, 2);
}

template <typename Visitor>
void for_blocks(Range range, Visitor visit) {
  while (range.begin < range.end) {
    const std::uint64_t end = std::min(range.end, (range.begin / block_bytes + 1) * block_bytes);
    visit(Range{range.begin, end});
    range.begin = end;
  }
}

std::uint64_t count_differences(std::span<const std::byte> a, std::span<const std::byte> b, std::size_t width) {
  if (std::memcmp(a.data(), b.data(), a.size()) == 0) {
    return 0;
  }
  std::uint64_t count = 0;
  for (std::size_t at = 0; at < a.size(); at += width) {
    count += std::memcmp(&a[at], &b[at], std::min(width, a.size() - at)) != 0 ? 1 : 0;
  }
  return count;
}

}  // namespace

TrialData::TrialData(const Schedule& schedule, ElementType element, std::uint32_t seed)
    : element_(element),
      seed_(seed),
      ranks_(static_cast<std::uint32_t>(schedule.ranks.size())),
      sums_(reduces(schedule.collective)),
      buffer_bytes_(ranks_) {
  lay_out(schedule);
  for (const std::vector<Piece>* pieces : {&inputs_, &outputs_}) {
    for (const auto& [range, sites] : *pieces) {
      if (sums_ && range.end % size_of(element) != 0) {
        throw Error(fmt::format("{} bytes cannot be shared out in whole elements of {} bytes", schedule.size.count(),
                                size_of(element)));
      }
      for (const auto& [rank, place] : sites) {
        std::uint64_t& bytes = buffer_bytes_[rank][static_cast<std::size_t>(place.buffer)];
        bytes = std::max(bytes, place.offset + range.end - range.begin);
      }
    }
  }
  if (sums_ && static_cast<std::int32_t>(ranks_) > exact_limit(element)) {
    throw Error(fmt::format("in this type, a sum can be checked over {} ranks at most", exact_limit(element)));
  }
  draw_tables();
}

void TrialData::lay_out(const Schedule& schedule) {
  const Collective collective = schedule.collective;
  const std::uint64_t size = schedule.size.count();
  Piece whole{Range{0, size}, {}};
  for (std::uint32_t rank = 0; rank < ranks_; ++rank) {
    const Site input{rank, {execution::Buffer::input}};
    const Site output{rank, {execution::Buffer::output}};
    const Range shard{shard_start(size, ranks_, rank), shard_start(size, ranks_, rank + 1)};
    if (collective == Collective::alltoall) {
      inputs_.push_back({{rank * size, (rank + 1) * size}, {input}});
      for (std::uint64_t from = 0; from < ranks_; ++from) {
        outputs_.push_back(
            {{from * size + shard.begin, from * size + shard.end}, {output + from * (shard.end - shard.begin)}});
      }
      continue;
    }
    if (collective != Collective::broadcast) {
      inputs_.push_back({collective == Collective::allgather ? shard : Range{0, size}, {input}});
    } else if (rank == schedule.root) {
      inputs_.push_back({Range{0, size}, {output}});
    }
    if (collective == Collective::reducescatter) {
      outputs_.push_back({shard, {output}});
    } else if (collective != Collective::reduce || rank == schedule.root) {
      whole.sites.push_back(output);
    }
  }
  if (!whole.sites.empty()) {
    outputs_.push_back(std::move(whole));
  }
}

void TrialData::draw_tables() {
  std::uint64_t longest = 0;
  for (const Piece& piece : inputs_) {
    longest = std::max(longest, std::min(piece.range.end, block_bytes));
  }
  const std::size_t width = size_of(element_);
  numbers_.resize(longest / width + 1 + window_places);
  encoded_.resize(numbers_.size() * width);
  std::mt19937 random(seed_);
  const std::int32_t most = exact_limit(element_) / static_cast<std::int32_t>(ranks_);
  std::uniform_int_distribution<std::int32_t> summand(-most, most);
  for (std::size_t place = 0; place < numbers_.size(); ++place) {
    if (sums_ && element_ != ElementType::int32) {
      numbers_[place] = summand(random);
      encode(element_, numbers_[place], &encoded_[place * width]);
    } else {
      numbers_[place] = static_cast<std::uint32_t>(random());
      std::memcpy(&encoded_[place * width], &numbers_[place], width);
    }
  }
}

std::size_t TrialData::table_offset(std::uint32_t rank, std::uint64_t offset) const {
  const std::uint64_t window = (seed_ + (offset / block_bytes * ranks_ + rank) * window_stride) % window_places;
  return window * size_of(element_) + offset % block_bytes;
}

std::span<const std::byte> TrialData::input(std::uint32_t rank, Range block) const {
  // What is only copied depends on its place in the vector alone, so that the result need not know whose it was.
  return std::span(encoded_).subspan(table_offset(sums_ ? rank : 0, block.begin), block.end - block.begin);
}

void TrialData::compute_result(Range block, std::vector<std::byte>& result) const {
  const std::span<const std::byte> first = input(0, block);
  result.assign(first.begin(), first.end());
  if (!sums_) {
    return;
  }
  const std::size_t width = size_of(element_);
  std::vector<std::uint32_t> sums(result.size() / width);
  for (std::uint32_t rank = 0; rank < ranks_; ++rank) {
    const std::uint32_t* summands = &numbers_[table_offset(rank, block.begin) / width];
    std::transform(sums.begin(), sums.end(), summands, sums.begin(), std::plus());
  }
  for (std::size_t place = 0; place < sums.size(); ++place) {
    encode(element_, sums[place], &result[place * width]);
  }
}

std::uint64_t TrialData::buffer_bytes(std::uint32_t rank, execution::Buffer buffer) const {
  return buffer_bytes_[rank][static_cast<std::size_t>(buffer)];
}

void TrialData::write_inputs(const Write& write) const {
  for (const Piece& piece : inputs_) {
    const Site site = piece.sites.front();
    for_blocks(piece.range,
               [&](Range block) { write(site + (block.begin - piece.range.begin), input(site.rank, block)); });
  }
}

std::uint64_t TrialData::count_wrong(const Read& read) const {
  std::uint64_t wrong = 0;
  std::vector<std::byte> right;
  std::vector<std::byte> found;
  for (const Piece& piece : outputs_) {
    for_blocks(piece.range, [&](Range block) {
      compute_result(block, right);
      found.resize(right.size());
      for (const Site& site : piece.sites) {
        read(site + (block.begin - piece.range.begin), found);
        wrong += count_differences(found, right, size_of(element_));
      }
    });
  }
  return wrong;
}

}  // namespace topoplan::run::gpu
