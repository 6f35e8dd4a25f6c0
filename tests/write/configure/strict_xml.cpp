#include "write/configure/strict_xml.hpp"

#include <map>
#include <set>
#include <stdexcept>
#include <vector>

namespace topoplan::test {
namespace {

using Attributes = std::map<std::string, std::string>;

void demand(bool holds, const std::string& objection) {
  if (!holds) {
    throw std::invalid_argument(objection);
  }
}

class StrictParser {
 public:
  explicit StrictParser(std::string_view text) : rest_(text) {}

  void parse_children(const std::string& parent) {
    static const std::map<std::string, std::set<std::string>> allowed = {
        {"", {"system"}}, {"system", {"cpu"}},        {"cpu", {"pci", "nic"}},
        {"nic", {"net"}}, {"gpu", {"nvlink", "c2c"}}, {"pci", {"pci", "gpu", "nic", "pcilink"}}};
    for (int children = 1;; ++children) {
      skip_blanks_and_comments();
      if (parent.empty() ? rest_.empty() : take("</" + parent + '>')) {
        return;
      }
      demand(take("<"), "expected <");
      const std::string name = take_until(" >/");
      demand(allowed.contains(parent) && allowed.at(parent).contains(name), "no place for " + name);
      demand(children <= 128 && ++elements_ < 256, "too many elements");
      check(name, take_attributes());
      if (!take("/>")) {
        demand(take(">"), "expected >");
        parse_children(name);
      }
    }
  }

 private:
  bool take(const std::string& start) {
    const bool found = rest_.starts_with(start);
    rest_.remove_prefix(found ? start.size() : 0);
    return found;
  }

  std::string take_until(std::string_view ends) {
    const std::size_t length = rest_.find_first_of(ends);
    demand(length < 254, "too long or unfinished");
    const std::string_view taken = rest_.substr(0, length);
    rest_.remove_prefix(length);
    return std::string(taken);
  }

  void skip_blanks_and_comments() {
    while (take(" ") || take("\n") || take("\r") || rest_.starts_with("<!--")) {
      if (take("<!--")) {
        demand(rest_.find("-->") != std::string_view::npos, "unfinished comment");
        rest_.remove_prefix(rest_.find("-->") + 3);
      }
    }
  }

  Attributes take_attributes() {
    Attributes attributes;
    while (take(" ")) {
      const std::string key = take_until("= >/\n");
      demand(take("=\""), "expected a quoted value");
      attributes[key] = take_until("\"");
      take("\"");
    }
    // NCCL adds up to four ids of its own to a device.
    demand(attributes.size() <= 12, "too many attributes");
    return attributes;
  }

  void check(const std::string& name, Attributes attributes) {
    static const std::map<std::string, std::vector<std::string>> needed = {{"cpu", {"numaid", "arch"}},
                                                                           {"pci", {"busid", "class"}},
                                                                           {"nvlink", {"target", "count", "tclass"}},
                                                                           {"c2c", {"bw", "count"}}};
    static const std::set<std::string> speeds = {"2.5 GT/s", "5 GT/s",  "8 GT/s",
                                                 "16 GT/s",  "32 GT/s", "64.0 GT/s PCIe"};
    for (const std::string& key : needed.contains(name) ? needed.at(name) : std::vector<std::string>()) {
      demand(attributes.contains(key), "missing " + key);
    }
    demand(name != "system" || attributes["version"] == "1", "wrong version");
    demand(name != "pci" || addresses_.insert(attributes["busid"]).second, "repeated address");
    demand(!attributes.contains("link_speed") || speeds.contains(attributes["link_speed"]), "read as Gen3");
    for (const std::string key : {"vendor", "familyid", "modelid"}) {
      demand(attributes["arch"] != "x86_64" || attributes.contains(key), "missing " + key);
    }
    demand(name != "net" || !attributes.contains("name"), "a named net overrides what NCCL detects");
  }

  std::string_view rest_;
  int elements_ = 0;
  std::set<std::string> addresses_;
};

}  // namespace

std::string nccl_objection(std::string_view text) {
  try {
    StrictParser(text).parse_children("");
  } catch (const std::invalid_argument& objection) {
    return objection.what();
  }
  return {};
}

}  // namespace topoplan::test
