#!/bin/sh
# A stand-in for a simulator: it reads an input file, and logs how far a damped spring is from ringing at 5 Hz
# with a damping ratio of 0.2. From this folder:
#
#   infogeo nes minimize --parameters spring.csv --run './spring.sh spring.in' --template spring.in.template \
#     --value-regex 'misfit = (\S+)' --workers 4 --eval-timeout 10s --target 1e-10 -o spring.h5
set -eu

LC_ALL=C awk -F ' *= *' '
  { input[$1] = $2 }
  END {
    frequency = sqrt(input["stiffness"] / input["mass"]) / (8 * atan2(1, 1))
    ratio = input["damping"] / (2 * sqrt(input["stiffness"] * input["mass"]))
    printf "frequency = %g Hz, damping ratio = %g\n", frequency, ratio
    printf "misfit = %.17g\n", log(frequency / 5) ^ 2 + (ratio - 0.2) ^ 2
    print "done"
  }' "$1"
