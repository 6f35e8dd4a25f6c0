topoplan_add_tests(configure-tests nccl_environment_test.cpp nccl_topology_test.cpp slurm_test.cpp strict_xml.cpp)
add_dependencies(configure-tests topoplan-cli)
