target_sources(topoplan PRIVATE
  data_type.cpp
  default_plans.cpp
  execution_plans.cpp
  mscclpp_explain.cpp
  mscclpp_rules.cpp
  mscclpp_setup.cpp
  nccl_choice.cpp
  recommend.cpp
  tuner_table.cpp
)
