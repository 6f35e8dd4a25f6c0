#include "run/tuner/displaced.hpp"

#include <dlfcn.h>

#include <cstdlib>
#include <cstring>
#include <string>
#include <vector>

#include "base/words.hpp"

namespace topoplan::run::tuner {
namespace {

using Library = Displaced::Library;

Library open_library(const std::string& name, int flags) {
  const char* file = words::lower(name) == "static_plugin" ? nullptr : name.c_str();
  return {dlopen(file, RTLD_LAZY | RTLD_LOCAL | flags), dlclose};
}

Library open_network_plugin(std::string_view name, int flags) {
  Library library = open_library(std::string(name), flags);
  return library ? std::move(library) : open_library("libnccl-net-" + std::string(name) + ".so", flags);
}

/// NCCL goes down its list until a plugin works, and looks for a tuner in the last that it opened.
Library network_plugin() {
  const char* setting = std::getenv("NCCL_NET_PLUGIN");
  std::vector<std::string_view> names = words::split(setting != nullptr ? setting : "libnccl-net.so", ',');
  std::erase_if(names, [](std::string_view name) { return name.empty() || words::lower(name) == "none"; });
  Library library(nullptr, dlclose);
  for (auto name = names.rbegin(); name != names.rend() && !library; ++name) {
    library = open_network_plugin(*name, RTLD_NOLOAD);
  }
  // Older releases open it for its tuner even if they have no use for its network.
  for (auto name = names.begin(); name != names.end() && !library; ++name) {
    library = open_network_plugin(*name, 0);
  }
  return library;
}

std::unique_ptr<Displaced> tuner_in(Library library, int newest) {
  for (int version = newest; library && version >= 2; --version) {
    if (const void* symbol = dlsym(library.get(), ("ncclTunerPlugin_v" + std::to_string(version)).c_str())) {
      auto tuner = std::make_unique<Displaced>(std::move(library), symbol, version);
      // Ours may be installed under the default name, and must not call itself.
      return std::strcmp(tuner->name(), own_name) == 0 ? nullptr : std::move(tuner);
    }
  }
  return nullptr;
}

}  // namespace

std::unique_ptr<Displaced> Displaced::find(int version) {
  auto tuner = tuner_in(open_library("libnccl-tuner.so", 0), version);
  return tuner ? std::move(tuner) : tuner_in(network_plugin(), version);
}

int Displaced::init(const Opening& opening) {
  return version_ >= 5 ? as<InterfaceV5>().init(&context_, opening.communicator, opening.ranks, opening.nodes,
                                                opening.logger, opening.domains, opening.constants)
                       : as<InterfaceV2>().init(opening.ranks, opening.nodes, opening.logger, &context_);
}

int Displaced::choose(const Question& question) const {
  const auto& [collective, bytes, operations, costs, algorithms, protocols, registered, channels] = question;
  if (version_ == 2) {
    return choose_by_v2(question);
  }
  return version_ == 3
             ? as<InterfaceV3>().choose(context_, collective, bytes, operations, costs, algorithms, protocols, channels)
             : as<InterfaceV4>().choose(context_, collective, bytes, operations, costs, algorithms, protocols,
                                        registered, channels);
}

/// It names its choice, and knows nothing of costs.
int Displaced::choose_by_v2(const Question& question) const {
  const auto cost = [&](int algorithm, int protocol) -> float* {
    if (algorithm < 0 || algorithm >= question.algorithms || protocol < 0 || protocol >= question.protocols) {
      return nullptr;
    }
    float* cell = question.costs + std::ptrdiff_t{algorithm} * question.protocols + protocol;
    return *cell >= 0 ? cell : nullptr;
  };
  constexpr int collnet_chain = 3;
  constexpr int nvls = 4;
  constexpr int nvls_tree = 5;
  constexpr int simple = 2;
  const auto offered = [&](int algorithm) { return cost(algorithm, simple) != nullptr ? 1 : 0; };
  int algorithm = -1;
  int protocol = -1;
  const int result =
      choose_v2(question.collective, question.bytes, offered(collnet_chain), offered(nvls) | offered(nvls_tree),
                question.operations, &algorithm, &protocol, question.channels);
  if (float* chosen = cost(algorithm, protocol)) {
    *chosen = 0;
  }
  return result;
}

int Displaced::choose_v2(int collective, std::size_t bytes, int collnet, int nvls, int operations, int* algorithm,
                         int* protocol, int* channels) const {
  return as<InterfaceV2>().choose(context_, collective, bytes, collnet, nvls, operations, algorithm, protocol,
                                  channels);
}

int Displaced::chunk_size(int collective, std::size_t bytes, int algorithm, int protocol, int channels,
                          std::size_t* chunk) const {
  return version_ >= 6 && as<InterfaceV6>().chunk_size != nullptr
             ? as<InterfaceV6>().chunk_size(context_, collective, bytes, algorithm, protocol, channels, chunk)
             : success;
}

int Displaced::destroy() const { return as<InterfaceV2>().destroy(context_); }

}  // namespace topoplan::run::tuner
