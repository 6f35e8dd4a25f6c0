target_sources(topoplan PRIVATE
  doctor.cpp
)
