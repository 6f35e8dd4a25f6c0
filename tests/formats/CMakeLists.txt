topoplan_add_tests(formats-tests
  domains_test.cpp
  fabric_test.cpp
  files_test.cpp
  hwloc_test.cpp
  nics_test.cpp
  json_reader_test.cpp
  neuron_ls_test.cpp
  nvidia_smi_graph_test.cpp
  nvidia_smi_samples_test.cpp
  nvidia_smi_status_test.cpp
  nvidia_smi_text_test.cpp
  topology_json_test.cpp
  traffic_csv_test.cpp
  way_in_test.cpp
)
target_link_libraries(formats-tests PRIVATE nlohmann_json::nlohmann_json ZLIB::ZLIB)

topoplan_add_tests(vendor-formats-tests
  nccl_test.cpp
  vendor_samples_test.cpp
  vendor_tools_test.cpp
)
