target_sources(topoplan PRIVATE
  nccl_environment.cpp
  nccl_topology.cpp
  pci_attributes.cpp
  slurm.cpp
)
