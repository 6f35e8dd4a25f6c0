#include "read/formats/nccl/system.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <map>
#include <pugixml.hpp>

#include "base/messages.hpp"
#include "base/numbers.hpp"
#include "base/words.hpp"
#include "model/runtime_names.hpp"
#include "read/formats/pasted_text.hpp"
#include "read/formats/wrapped_xml.hpp"
#include "topoplan/error.hpp"

namespace topoplan::read::nccl {
namespace {

constexpr std::size_t max_cpus = 1024;
constexpr std::size_t max_devices = 65'536;
constexpr std::size_t absent = std::string_view::npos;

/// "0f,000000ff" gives "0-7,32-35". Empty unless it is a mask.
std::string cores_in(std::string_view mask) {
  std::vector<bool> set;
  for (const char digit : std::string(mask.rbegin(), mask.rend())) {
    if (digit == ',') {
      continue;
    }
    const auto value = hexadecimal({&digit, 1});
    if (!value) {
      return {};
    }
    for (unsigned bit = 0; bit < 4; ++bit) {
      set.push_back((*value >> bit & 1U) != 0);
    }
  }
  return number_list(set);
}

/// From "16 GT/s" or "16.0 GT/s PCIe". Nothing for "" or "Unknown".
std::optional<int> generation_of(std::string_view speed) {
  constexpr std::array gigatransfers = {2.5, 5.0, 8.0, 16.0, 32.0, 64.0};
  double rate = 0;
  std::from_chars(speed.data(), speed.data() + speed.size(), rate);
  const auto reached = std::count_if(gigatransfers.begin(), gigatransfers.end(), [&](double at) { return rate >= at; });
  return reached > 0 ? std::optional(static_cast<int>(reached)) : std::nullopt;
}

class Parser {
 public:
  explicit Parser(std::string_view text) : text_(text), start_(find_element(text, "system")) {
    for (std::size_t at = 0; at < text.size(); ++at) {
      if (text[at] == '\n') {
        line_ends_.push_back(at);
      }
    }
  }

  System run() {
    pugi::xml_document document;
    load(document);
    const pugi::xml_node root = document.child("system");
    system_.from_rccl = text_of(root, "version") == "2";
    for (const pugi::xml_node child : root.children()) {
      if (child.type() == pugi::node_element) {
        add_cpu(child);
      }
    }
    if (system_.cpus.empty()) {
      fail_at(line_of(root), "the <system> is empty; NCCL_TOPO_DUMP_FILE=topo.xml makes NCCL write a whole one");
    }
    system_.hosts = hosts_.size();
    return std::move(system_);
  }

 private:
  void load(pugi::xml_document& document) const {
    constexpr std::string_view closing = "</system>";
    const std::size_t end = text_.find(closing, start_);
    if (const std::size_t second = find_element(text_, "system", start_ + 1); second != absent) {
      fail_at(line_at(second), "a second <system> starts here; keep one machine's, and give --nodes for several");
    }
    const std::string_view xml = text_.substr(start_, end == absent ? absent : end + closing.size() - start_);
    const auto result = document.load_buffer(xml.data(), xml.size(), pugi::parse_default, pugi::encoding_utf8);
    if (!result) {
      fail_at(line_at(start_ + static_cast<std::size_t>(result.offset)),
              end == absent ? "the XML is cut short: it has no </system>"
                            : fmt::format("not valid XML: {}", words::lower(result.description())));
    }
    refuse_wrapped_values(text_, start_, start_ + xml.size());
  }

  [[nodiscard]] std::size_t line_at(std::size_t offset) const {
    return std::lower_bound(line_ends_.begin(), line_ends_.end(), offset) - line_ends_.begin() + 1;
  }
  [[nodiscard]] std::size_t line_of(pugi::xml_node node) const {
    return line_at(start_ + static_cast<std::size_t>(node.offset_debug()));
  }

  static std::string text_of(pugi::xml_node node, const char* key) {
    return words::lower(words::trim(node.attribute(key).value()));
  }

  /// Decimal, or hexadecimal after 0x. Nothing if the attribute is absent or empty.
  std::optional<int> number(pugi::xml_node node, const char* key, int least, int most) const {
    const std::string text = text_of(node, key);
    if (text.empty()) {
      return std::nullopt;
    }
    const auto value = text.starts_with("0x") ? parse_number<int>(text.substr(2), 16) : parse_number<int>(text);
    if (!value || *value < least || *value > most) {
      fail_at(line_of(node), fmt::format("the {} of a <{}> must be a whole number from {} to {}, not '{}'", key,
                                         node.name(), least, most, excerpt(text)));
    }
    return value;
  }

  std::optional<std::uint32_t> code(pugi::xml_node node, const char* key) const {
    return number(node, key, 0, 0xffffff);
  }

  std::string bus_id(pugi::xml_node node, const char* key) const {
    const std::string id = text_of(node, key);
    if (id.empty() || id.size() > 20 || id.find_first_not_of("0123456789abcdef:.") != absent) {
      fail_at(line_of(node), fmt::format("the {} of a <{}> must be a PCI address such as 0000:3b:00.0, not '{}'", key,
                                         node.name(), excerpt(id)));
    }
    // NVML writes the domain with eight digits.
    return id.size() == 16 && id.starts_with("0000") ? id.substr(4) : id;
  }

  void add_cpu(pugi::xml_node node) {
    if (std::string_view(node.name()) != "cpu") {
      fail_at(line_of(node), fmt::format("a <system> holds only <cpu>, not <{}>", excerpt(node.name())));
    }
    // A file that NCCL has completed gives the hash on only some of its CPUs.
    const std::string hash = text_of(node, "host_hash");
    const std::size_t host = hash.empty() ? 0 : hosts_.try_emplace(hash, hosts_.size()).first->second;
    const int numa_node = std::max(0, number(node, "numaid", -1, 65'535).value_or(0));
    const auto [place, added] = cpus_.try_emplace({host, numa_node}, system_.cpus.size());
    if (added) {
      system_.cpus.push_back({host, numa_node, cores_in(text_of(node, "affinity"))});
    }
    if (Cpu& cpu = system_.cpus[place->second]; !cpu.processor) {
      cpu.processor = processor_of(node);
    }
    if (system_.cpus.size() > max_cpus) {
      fail_at(line_of(node), fmt::format("a file can have at most {} CPUs", max_cpus));
    }
    add_tree(node, place->second);
  }

  void add_tree(pugi::xml_node cpu_node, std::size_t cpu) {
    std::vector<std::pair<pugi::xml_node, std::optional<std::size_t>>> waiting{{cpu_node.first_child(), std::nullopt}};
    while (!waiting.empty()) {
      const auto [node, parent] = waiting.back();
      waiting.pop_back();
      if (node.empty()) {
        continue;
      }
      waiting.emplace_back(node.next_sibling(), parent);
      const std::string_view name = node.name();
      if (name == "pci") {
        waiting.emplace_back(node.first_child(), add_device(pci_of(node, cpu, parent)));
      } else if (name == "nic") {
        add_ports(node, system_.devices[parent ? *parent
                                               : add_device({.cpu = cpu,
                                                             .label = excerpt(node.attribute("label").value()),
                                                             .line = line_of(node)})]);
      } else if (name == "gpu" && parent) {
        add_gpu(node, system_.devices[*parent]);
      } else if (name == "gpu") {
        fail_at(line_of(node), "a <gpu> must be inside a <pci>");
      }
      system_.links_switches = system_.links_switches || name == "pcilink";
    }
  }

  std::size_t add_device(Device device) {
    if (system_.devices.size() == max_devices) {
      fail_at(device.line, fmt::format("a file can have at most {} devices", max_devices));
    }
    if (device.parent) {
      system_.devices[*device.parent].has_children = true;
    }
    system_.devices.push_back(std::move(device));
    return system_.devices.size() - 1;
  }

  [[nodiscard]] Device pci_of(pugi::xml_node node, std::size_t cpu, std::optional<std::size_t> parent) const {
    // Linux reports 0, or 63 or 255 with every bit set, for a width that it cannot read.
    const int lanes = number(node, "link_width", 0, 255).value_or(0);
    return {.cpu = cpu,
            .parent = parent,
            .bus_id = bus_id(node, "busid"),
            .pci_class = code(node, "class"),
            .vendor = code(node, "vendor").value_or(0),
            .product = code(node, "device").value_or(0),
            .generation = generation_of(text_of(node, "link_speed")),
            .lanes = lanes > 0 && lanes <= 32 ? std::optional(lanes) : std::nullopt,
            .label = excerpt(node.attribute("label").value()),
            .line = line_of(node)};
  }

  /// NCCL names the ports that it has fused "mlx5_0+mlx5_1", and a port's Data Direct path "mlx5_0_dma". A dump may
  /// list a port both so and by its own name, and once more with net="0" for GIN or CollNet.
  void add_ports(pugi::xml_node nic, Device& device) {
    std::vector<Port>& ports = device.nic ? *device.nic : device.nic.emplace();
    for (const pugi::xml_node net : nic.children("net")) {
      const double megabits = number(net, "speed", -1, 2'000'000'000).value_or(0);
      const std::string_view whole = net.attribute(net.attribute("name").empty() ? "label" : "name").value();
      const bool is_rdma = is_verbs_name(whole) && text_of(net, "port") != "0";
      const auto names = is_rdma ? words::split(whole, '+') : std::vector{whole};
      for (std::string_view name : names) {
        name.remove_suffix(is_rdma && name.ends_with("_dma") ? 4 : 0);
        if (text_of(net, "net") == "0" || (is_rdma && is_listed_already(device, name, name != whole))) {
          device.has_other_nets = true;
        } else {
          ports.push_back({excerpt(name), megabits / static_cast<double>(names.size()), is_rdma});
        }
      }
    }
  }

  /// A plain name that repeats is taken at its word, as in a file that was written by hand.
  bool is_listed_already(const Device& device, std::string_view port, bool is_derived) {
    const auto [earlier, is_new] = ports_.try_emplace({system_.cpus[device.cpu].host, std::string(port)}, is_derived);
    return !is_new && (is_derived || earlier->second);
  }

  [[nodiscard]] std::optional<Processor> processor_of(pugi::xml_node cpu) const {
    const Processor make{excerpt(text_of(cpu, "arch")), excerpt(cpu.attribute("vendor").value()),
                         number(cpu, "familyid", -1, 65'535), number(cpu, "modelid", -1, 65'535)};
    if (make.family.value_or(0) < 0 || make.model.value_or(0) < 0) {
      return Processor{make.arch, make.vendor};
    }
    return make.arch.empty() ? std::nullopt : std::optional(make);
  }

  [[nodiscard]] std::vector<Peer> peers(pugi::xml_node gpu, const char* element) const {
    std::vector<Peer> found;
    for (const pugi::xml_node link : gpu.children(element)) {
      found.push_back(
          {bus_id(link, "target"), code(link, "tclass"), number(link, "count", 0, 1000).value_or(1), line_of(link)});
    }
    std::erase_if(found, [](const Peer& peer) { return peer.count == 0; });
    return found;
  }

  void add_gpu(pugi::xml_node node, Device& device) const {
    if (device.gpu) {
      device.gpu->partitioned = true;
      return;
    }
    Gpu& gpu = device.gpu.emplace();
    const int dev = number(node, "dev", -1, 2'000'000'000).value_or(-1);
    gpu.number = dev >= 0 ? std::optional(dev) : std::nullopt;
    gpu.compute_capability = number(node, "sm", 0, 10'000).value_or(0);
    gpu.gcn = text_of(node, "gcn");
    gpu.nvlinks = peers(node, "nvlink");
    gpu.xgmi = peers(node, "xgmi");
    for (const pugi::xml_node link : node.children("c2c")) {
      gpu.c2c_megabytes +=
          1.0 * number(link, "bw", 0, 10'000'000).value_or(0) * number(link, "count", 0, 1000).value_or(1);
    }
  }

  std::string_view text_;
  std::size_t start_;
  std::vector<std::size_t> line_ends_;
  std::map<std::string, std::size_t> hosts_;
  std::map<std::pair<std::size_t, int>, std::size_t> cpus_;
  std::map<std::pair<std::size_t, std::string>, bool> ports_;  ///< By host and name: whether that was derived.
  System system_;
};

}  // namespace

std::size_t find_element(std::string_view text, std::string_view name, std::size_t from) {
  for (std::size_t at = text.find('<', from); at != absent; at = text.find('<', at + 1)) {
    const std::string_view tag = text.substr(at + 1);
    if (tag.starts_with("!--")) {
      at = text.find("-->", at);
      if (at == absent) {
        break;
      }
    } else if (tag.starts_with(name) && tag.substr(name.size(), 1).find_first_of(" \t\r\n>") == 0) {
      return at;
    }
  }
  return absent;
}

System parse_system(std::string_view text) {
  if (text.size() > PastedText::max_bytes) {
    throw Error(fmt::format("an NCCL topology file can be at most {} MiB long", PastedText::max_bytes >> 20U));
  }
  return Parser(text).run();
}

}  // namespace topoplan::read::nccl
