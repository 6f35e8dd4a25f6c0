#include <fmt/format.h>

#include <array>
#include <deque>
#include <set>
#include <utility>

#include "base/letters.hpp"
#include "base/lines.hpp"
#include "base/messages.hpp"
#include "base/words.hpp"
#include "model/hardware.hpp"
#include "read/formats/fabric/readers.hpp"
#include "read/formats/fabric/subnet.hpp"
#include "read/formats/fabric/take_word.hpp"

namespace topoplan::read::fabric {
namespace {

constexpr std::size_t npos = std::string_view::npos;

/// Of "4x" and "HDR". Nothing for a width or a speed that the tool could not name.
std::optional<Bandwidth> rate_of(std::string_view width, std::string_view speed) {
  using namespace hardware;
  constexpr std::array<std::pair<std::string_view, Bandwidth>, 9> speeds = {{{"SDR", infiniband_sdr},
                                                                             {"DDR", infiniband_ddr},
                                                                             {"QDR", infiniband_qdr},
                                                                             {"FDR10", infiniband_fdr10},
                                                                             {"FDR", infiniband_fdr},
                                                                             {"EDR", infiniband_edr},
                                                                             {"HDR", infiniband_hdr},
                                                                             {"NDR", infiniband_ndr},
                                                                             {"XDR", infiniband_xdr}}};
  const auto lanes = words::whole_number(width.substr(0, width.find_first_of("xX"))).value_or(0);
  for (const auto& [name, rate] : speeds) {
    if (same_word(name, speed) && lanes >= 1 && lanes <= 12) {
      return rate * (static_cast<double>(lanes) / 4);
    }
  }
  return std::nullopt;
}

/// The rate among the words after the last quote, as in `"leaf1" lid 7 4xHDR s=4`.
std::optional<Bandwidth> rate_in(std::string_view comment) {
  comment.remove_prefix(comment.rfind('"') + 1);
  for (std::string_view word = take_word(comment); !word.empty(); word = take_word(comment)) {
    if (const auto rate = rate_of(word, word.substr(word.find_first_of("xX") + 1))) {
      return rate;
    }
  }
  return std::nullopt;
}

/// What stands between the next two marks, which is removed from the text with all before it.
std::optional<std::string_view> take_between(std::string_view& text, char open, char close) {
  const std::size_t start = text.find(open);
  const std::size_t end = start == npos ? npos : text.find(close, start + 1);
  if (end == npos) {
    return std::nullopt;
  }
  const std::string_view inside = text.substr(start + 1, end - start - 1);
  text.remove_prefix(end + 1);
  return inside;
}

/// For the first line of a record, such as `Switch 36 "S-..."`: whether it is an adapter's.
std::optional<bool> starts_record(std::string_view line) {
  const std::string_view type = take_word(line);
  const bool is_adapter = same_word(type, "Ca") || same_word(type, "Hca");
  if ((is_adapter || same_word(type, "Switch") || same_word(type, "Rt")) && words::whole_number(take_word(line)) &&
      take_word(line).starts_with('"')) {
    return is_adapter;
  }
  return std::nullopt;
}

/// One end in the --ports form: `CA 134 1 0x7cfe9003003b4bde`, which is the type, LID, port and GUID.
struct PortWords {
  bool is_adapter = false;
  std::size_t port = 0;
  std::string_view guid;
};

std::optional<PortWords> take_port(std::string_view& line) {
  const std::string_view type = take_word(line);
  if (!same_word(type, "CA") && !same_word(type, "SW") && !same_word(type, "RT")) {
    return std::nullopt;
  }
  const auto lid = words::whole_number(take_word(line));
  const auto port = words::whole_number(take_word(line));
  const std::string_view guid = take_word(line);
  return lid && port && begins_with(guid, "0x") ? std::optional(PortWords{same_word(type, "CA"), *port, guid})
                                                : std::nullopt;
}

class ListingReader {
 public:
  void read(std::string_view line, std::size_t number) {
    std::string_view rest = line;
    const bool follows_entry = std::exchange(last_entry_, number) == number - 1;
    if (const auto is_adapter = starts_record(line)) {
      read_header(line, *is_adapter, number);
    } else if (line.size() > 1 && line[0] == '[' && is_digit(line[1]) && (record_ || line.find("\"[") != npos)) {
      read_port(line, number);
    } else if (const auto port = take_port(rest)) {
      read_row(*port, rest, number);
    } else {
      last_entry_.reset();
      if (follows_entry) {
        refuse_rest_of_entry(line, number);
      }
      read_other(line);
    }
  }

  [[nodiscard]] Cabling cabling() {
    for (const auto& [peer, line] : untyped_) {
      if (!subnet_[peer].is_listed) {
        fail_at(line, fmt::format("'{}' has no record", excerpt(subnet_[peer].id)));
      }
    }
    return subnet_.cabling();
  }

 private:
  static void refuse_rest_of_entry(std::string_view line, std::size_t number) {
    if (!line.starts_with('#') && (std::ranges::count(line, '"') % 2 == 1 || mentions(line, "lid ") || rate_in(line))) {
      fail_at(number, "this is the rest of the line before; give the listing without wrapped lines");
    }
  }

  void read_other(std::string_view line) {
    if (begins_with(line, "sysimgguid=")) {
      system_ = line.substr(line.find('=') + 1);
      system_ = take_word(system_);
      system_ = system_.find_first_not_of("0xX") == npos ? "" : system_;
    } else if (begins_with(line, "vendid=")) {
      record_.reset();
    }
  }

  void read_header(std::string_view line, bool is_adapter, std::size_t number) {
    const auto id = take_between(line, '"', '"');
    if (!id || id->empty()) {
      fail_at(number, "expected the node's id in quotes");
    }
    record_ = subnet_.device(*id);
    subnet_[*record_] = {.id = *id,
                         .description = take_between(line, '"', '"').value_or(*id),
                         .system = std::exchange(system_, {}),
                         .is_adapter = is_adapter,
                         .is_listed = true};
  }

  void read_port(std::string_view line, std::size_t number) {
    const auto port = words::whole_number(take_between(line, '[', ']').value_or(""));
    const auto id = take_between(line, '"', '"');
    const auto peer_port = words::whole_number(take_between(line, '[', ']').value_or(""));
    if (!record_) {
      fail_at(number, "this port follows no Switch or Ca line");
    }
    if (!port || !id || id->empty() || !peer_port) {
      fail_at(number, "expected a cable, as in [1] \"peer\"[2]");
    }
    const std::size_t peer = subnet_.device(*id);
    const auto rate = rate_in(line);
    if (Subnet::Device& device = subnet_[peer]; !device.is_listed) {
      device.description = take_between(line, '"', '"').value_or(*id);
      device.is_adapter = begins_with(*id, "H-");
      if (!device.is_adapter && !begins_with(*id, "S-") && !begins_with(*id, "R-")) {
        untyped_.emplace_back(peer, number);
      }
    }
    subnet_.connect({*record_, *port}, {peer, *peer_port}, rate, number);
  }

  void read_row(const PortWords& own, std::string_view rest, std::size_t number) {
    const std::string_view width = take_word(rest);
    const auto rate = rate_of(width, take_word(rest));
    if (const std::string_view next = take_word(rest); next.starts_with('\'')) {
      return;  // Nothing is plugged in.
    }
    const auto peer = take_port(rest);
    const auto own_name = take_between(rest, '\'', '\'');
    const auto peer_name = take_between(rest, '\'', '\'');
    if (!peer || !own_name || !peer_name) {
      fail_at(number, "expected the peer's type, LID, port and GUID, then both descriptions in quotes");
    }
    const std::size_t from = device_of(own, *own_name);
    subnet_[from].is_listed = true;
    subnet_.connect({from, own.port}, {device_of(*peer, *peer_name), peer->port}, rate, number);
  }

  /// An adapter has a GUID for each port here, so only the description tells that two ports are one adapter's.
  std::size_t device_of(const PortWords& end, std::string_view description) {
    const auto [known, is_new] = by_guid_.try_emplace(end.guid);
    if (is_new) {
      std::string_view rest = description;
      take_word(rest);
      const bool names_device = end.is_adapter && !take_word(rest).empty() && rest.empty();
      const auto sibling = by_description_.find(description);
      const bool is_same =
          names_device && sibling != by_description_.end() && !ports_.contains({sibling->second, end.port});
      known->second = is_same ? sibling->second : subnet_.device(end.guid);
      subnet_[known->second].description = description;
      subnet_[known->second].is_adapter = end.is_adapter;
      by_description_[description] = known->second;
      ports_.emplace(known->second, end.port);
    }
    return known->second;
  }

  Subnet subnet_;
  std::optional<std::size_t> record_;
  std::optional<std::size_t> last_entry_;  ///< The line before, if it was a record or a port.
  std::string_view system_;
  std::vector<std::pair<std::size_t, std::size_t>>
      untyped_;  ///< Peers whose id does not tell their type, and the line.
  std::unordered_map<std::string_view, std::size_t> by_guid_;
  std::unordered_map<std::string_view, std::size_t> by_description_;
  std::set<Subnet::Port> ports_;
};

}  // namespace

bool is_ibnetdiscover(std::string_view text) {
  for (Lines lines(text); lines.next();) {
    if (std::string_view line = lines.text(); starts_record(line).has_value() || take_port(line)) {
      return true;
    }
  }
  return false;
}

Cabling read_ibnetdiscover(std::string_view text) {
  std::deque<std::string> kept;  // The reader holds views of them.
  ListingReader reader;
  for (Lines lines(text); lines.next();) {
    if (!lines.text().empty()) {
      reader.read(kept.emplace_back(lines.text()), lines.number());
    }
  }
  return reader.cabling();
}

}  // namespace topoplan::read::fabric
