// The fastest value of a knob for a compute capability, where it is not the first candidate. bench/gpu/winners.py writes this.
