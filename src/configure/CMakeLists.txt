target_sources(topoplan PRIVATE
  gpu_links.cpp
  nccl_cpu.cpp
  nccl_environment.cpp
  nccl_host.cpp
  nccl_topology.cpp
  pci_attributes.cpp
  slurm.cpp
)
