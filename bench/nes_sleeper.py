"""An objective for --command that sleeps 0 to 20 ms."""

import random
import sys
import time

for line in sys.stdin:
    time.sleep(random.Random(line).uniform(0, 0.02))
    print(sum(float(word) ** 2 for word in line.split()), flush=True)
