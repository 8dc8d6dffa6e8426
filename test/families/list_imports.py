"""For a fresh interpreter: load the model that the argument names, and print every module."""

import sys

import axvlm_ros

axvlm_ros.load(sys.argv[1]).close()
print(*sys.modules)
