"""Check the E-step's sweep over rows in a disassembly for sm_90.

Usage: cuobjdump -sass -arch sm_90 fit_in_tiles.cu.o | dense_sweep.py
"""

import re
import sys

INSTRUCTION = re.compile(r"^\s+/\*([0-9a-f]+)\*/\s+(?:@!?U?P\w+\s+)?([A-Z][\w.]*)([^;]*);", re.MULTILINE)


def innermost_loops(listing: str) -> list[list[str]]:
    """The operations from each backward branch's target to the branch, if no other loop lies between."""
    code = [(int(address, 16), name, operands) for address, name, operands in INSTRUCTION.findall(listing)]
    jumps = [
        (int(operands.split()[-1], 16), address) for address, name, operands in code if name.startswith("BRA")
    ]
    spans = [(first, last) for first, last in jumps if first < last]
    return [
        [name for address, name, _ in code if first <= address <= last]
        for first, last in spans
        if not any(first <= start and end < last for start, end in spans)
    ]


def main() -> None:
    listing = sys.stdin.read()
    if re.search(r"\b(LDL|STL)\b", listing):
        sys.exit("The tiled E-step spills registers.")
    # A lane has 32 weights, and multiplies each once for the norm and once for the gains.
    sweeps = [
        loop for loop in innermost_loops(listing) if "LDG.E.128.CONSTANT" in loop and loop.count("FFMA") > 60
    ]
    if len(sweeps) != 2:
        sys.exit(
            f"Expected a sweep for teams within a warp and one for larger teams, and found {len(sweeps)}."
        )
    for loop in sweeps:
        products, loads = loop.count("FFMA"), loop.count("LDG.E.128.CONSTANT")
        print(f"{len(loop)} instructions, {products} multiply-adds, {loads} loads of 16 bytes")
        if len(loop) > 2 * products or loads != 8:
            sys.exit("The sweep needs 8 such loads, and at most 2 instructions for each multiply-add.")


if __name__ == "__main__":
    main()
