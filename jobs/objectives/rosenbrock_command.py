"""Rosenbrock's function as a program that stays running. From the top folder:

infogeo nes minimize --command 'python3 jobs/objectives/rosenbrock_command.py' --dim 10 --workers 2
"""

import sys
from itertools import pairwise

for line in sys.stdin:
    x = [float(word) for word in line.split()]
    value = sum(100 * (b - a * a) ** 2 + (1 - a) ** 2 for a, b in pairwise(x))
    print(value, flush=True)  # without the flush, the answer would wait in a buffer for ever
