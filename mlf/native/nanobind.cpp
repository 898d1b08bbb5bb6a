// nanobind's own code, found on the include path so that no source lies outside the project.
#include <nb_combined.cpp>
