#include "read/formats/named_gpus.hpp"

#include <algorithm>
#include <set>
#include <span>

#include "base/letters.hpp"
#include "read/formats/pasted_text.hpp"

namespace topoplan::read {
namespace {

bool begins_with_any(std::string_view word, std::initializer_list<std::string_view> starts) {
  return std::any_of(starts.begin(), starts.end(), [&](std::string_view start) { return begins_with(word, start); });
}

/// Without the count of "8xH100", or the maker of a label such as "NVIDIA-H100-80GB-HBM3".
std::string_view model_part(std::string_view word) {
  const std::size_t digits = word.find_first_not_of("0123456789");
  if (digits != 0 && digits != std::string_view::npos && to_lower(word[digits]) == 'x') {
    return word.substr(digits + 1);
  }
  return begins_with_any(word, {"NVIDIA-", "NVIDIA_"}) ? word.substr(7) : word;
}

/// A name goes on for as long as its words tell variants apart.
std::string name_at(std::span<const std::string_view> words) {
  constexpr std::size_t most_words = 5;
  std::string name(model_part(words.front()));
  for (const std::string_view word : words.first(std::min(words.size(), most_words)).subspan(1)) {
    const bool is_variant = begins_with_any(word, {"PCIe", "NVL", "SXM", "HBM"}) || same_word(word, "Ada") ||
                            same_word(word, "Ti") || (is_digit(word[0]) && mentions(word, "GB"));
    const bool is_series = same_word(name, "RTX") || same_word(name, "RTX PRO");
    if ((!is_variant && !is_series) || begins_with(word, "NVLink")) {
      break;
    }
    name.append(" ").append(word);
  }
  return name;
}

/// Hosts (h100-3), addresses (A2) and hashes hold models' names too, so a bare name needs capitals and some length.
bool could_be_model(std::string_view word, bool branded) {
  const std::string_view head = word.substr(0, word.find_first_of("-_"));
  const bool has_number = head.size() <= 8 && std::any_of(head.begin(), head.end(), is_digit);
  if (head.empty() || !is_letter(head[0]) || !(has_number || same_word(head, "RTX"))) {
    return false;
  }
  return branded || (head[0] != to_lower(head[0]) && head.size() >= (head[0] == 'A' ? 4U : 3U) &&
                     !begins_with_any(head, {"GPU", "NIC", "NV", "CPU"}));
}

}  // namespace

std::vector<NamedGpu> gpus_named_in(std::string_view text, NodeKind kind) {
  constexpr std::size_t most_spellings = 10'000;
  std::vector<NamedGpu> named;
  std::set<std::pair<std::string, bool>> seen;
  for (PastedText lines(text); lines.next() && seen.size() < most_spellings;) {
    const std::span<const std::string_view> words = lines.words();
    for (std::size_t at = 0; at < words.size(); ++at) {
      const std::string_view before = at > 0 ? words[at - 1] : "";
      const bool branded = begins_with(words[at], "NVIDIA") ||
                           begins_with_any(before, {"NVIDIA", "Tesla", "GeForce", "Quadro", "AMD", "Instinct"});
      if (same_word(before, "RTX") || !could_be_model(model_part(words[at]), branded)) {
        continue;
      }
      std::string name = name_at(words.subspan(at));
      const auto model = seen.emplace(name, branded).second ? hardware::find_gpu_model(name) : std::nullopt;
      if (model && model->kind == kind) {
        named.push_back({*model, std::move(name), lines.number(), branded});
      }
    }
  }
  return named;
}

std::optional<NamedGpu> agreed_gpu(std::vector<NamedGpu> named) {
  if (std::ranges::any_of(named, &NamedGpu::branded)) {
    std::erase_if(named, [](const NamedGpu& gpu) { return !gpu.branded; });
  }
  const auto differs = [&](const NamedGpu& gpu) { return gpu.model.name != named.front().model.name; };
  return named.empty() || std::ranges::any_of(named, differs) ? std::nullopt : std::optional(named.front());
}

}  // namespace topoplan::read
